"""Messages in OpenAI's shape, as JSON or JSON Lines: each on its own, or under `messages`."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from wellkept import values
from wellkept.transfer import json_records
from wellkept.transfer.chats import ROLES, keyed_messages, named_after
from wellkept.transfer.entries import Entry, Options, attempt
from wellkept.transfer.fields import as_identifier, keyword
from wellkept.transfer.sources import Source
from wellkept.transfer.times import Times
from wellkept.values import JsonObject

_TIME = ("at", "timestamp", "created_at")
_CONVERSATION = ("conversation", "conversation_id")
_FIELDS = re.compile(
    "|".join(("role|content|name|id|key|metadata|messages|title", *_TIME, *_CONVERSATION)), re.I
)


def recognises(record: JsonObject) -> bool:
    record = _fields(record)
    return "role" in record or isinstance(record.get("messages"), list)


def read(source: Source, options: Options) -> Iterator[Entry]:
    default = named_after(source)
    times = Times(options.date_order, lambda: _every_time(source))
    threads = itertools.count(1)

    def message(given: object, conversation: str) -> Iterator[Entry]:
        fields = _fields(given)
        if (role := keyword(fields.get("role"))) in ROLES:
            fields["role"] = role
        named = as_identifier(_take(fields, _CONVERSATION), "conversation")
        at = times.read(_take(fields, _TIME))
        yield messages.add(named or conversation, fields, fields.get("key", fields.get("id")), at)

    def record(value: object, where: str) -> Iterator[Entry]:
        fields = {"messages": value} if isinstance(value, list) else _fields(value)
        if "role" in fields or "messages" not in fields:
            yield from message(fields, default)
            return
        number = next(threads)
        named = as_identifier(_take(fields, (*_CONVERSATION, "id")), "conversation")
        name = named or as_identifier(default if number == 1 else f"{default}-{number}", "name")
        for index, given in enumerate(values.sequence(fields["messages"], "messages"), 1):
            yield from attempt(f"{where}, message {index:,}", message, given, name)

    with keyed_messages(options.place()) as messages:
        yield from json_records.each(source, record)


def _fields(given: object) -> JsonObject:
    """A copy in which the names that we know are in lower case."""
    if not isinstance(given, dict):
        raise values.wrong_type("a message", "an object with a role and content", given)
    return {(k.lower() if _FIELDS.fullmatch(k) else k): value for k, value in given.items()}


def _take(fields: JsonObject, names: tuple[str, ...]) -> Any:
    return next((fields.pop(name) for name in names if name in fields), None)


def _every_time(source: Source) -> Iterator[object]:
    for fields in map(_fields, json_records.objects(source)):
        within = fields.get("messages")
        for message in within if isinstance(within, list) else [fields]:
            if isinstance(message, dict):
                yield _take(_fields(message), _TIME)
