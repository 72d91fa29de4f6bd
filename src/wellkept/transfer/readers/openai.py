"""Messages in OpenAI's shape, as JSON or JSON Lines: alone, in arrays or under `messages`."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from wellkept import values
from wellkept.transfer import json_records
from wellkept.transfer.chats import ROLES, keyed_messages, named_after
from wellkept.transfer.entries import Entry, Remark, attempt
from wellkept.transfer.fields import an_object, as_identifier, keyword, present
from wellkept.transfer.json_records import Record
from wellkept.transfer.options import Options
from wellkept.transfer.sources import Source
from wellkept.transfer.times import Times
from wellkept.values import JsonObject

_TIME = (
    *("at", "timestamp", "created_at", "createdat", "sent_at", "sentat"),
    *("datetime", "created", "create_time", "ts", "date"),
)
_CONVERSATION = (
    "conversation",
    *(
        f"{word}{end}"
        for word in ("conversation", "chat", "thread", "session")
        for end in ("_id", "id")
    ),
)
_FIELDS_NAMED = 10
_FIELDS = re.compile(
    "|".join(("role|content|name|id|key|metadata|messages|title", *_TIME, *_CONVERSATION)), re.I
)


def recognises(record: JsonObject) -> bool:
    record = _fields(record)
    return "role" in record or isinstance(record.get("messages"), list)


def read(source: Source, options: Options) -> Iterator[Entry]:
    default = named_after(source)
    times = Times(options.date_order, lambda: _every_time(source))
    numbered = (default if number == 1 else f"{default}-{number}" for number in itertools.count(1))
    left_out: set[str] = set()

    @functools.lru_cache(maxsize=1)
    def conversation_of(array: int) -> str:
        """Each array of messages is a conversation, and its messages come one after another."""
        return next(numbered) if array else default

    def message(given: object, conversation: str, shared: JsonObject) -> Iterator[Entry]:
        """`shared` is what its list of messages says of them all."""
        fields = _fields(given)
        if role := ROLES.get(keyword(fields.get("role"))):
            fields["role"] = role
        named = _take(fields, _CONVERSATION)
        name = as_identifier(conversation if named is None else named, "conversation")
        at = times.read(_take(fields, _TIME)) or shared.get("at")
        if metadata := shared.get("metadata"):
            fields["metadata"] = metadata | an_object(fields.get("metadata"), "metadata")
        id = fields.get("id") if fields.get("key") is None else fields["key"]
        yield from messages.add(str(name), fields, id, at)

    def message_or_list(record: Record) -> Iterator[Entry]:
        fields = _fields(_unlisted(record.value))
        if "role" in fields or "messages" not in fields:
            yield from message(fields, conversation_of(record.array), {})
            return
        unnamed = next(numbered)
        name = as_identifier(_take(fields, (*_CONVERSATION, "id")), "conversation") or unnamed
        title = present({"title": fields.pop("title", None)})
        metadata = title | an_object(fields.pop("metadata", None), "metadata")
        shared = {"at": times.read(_take(fields, _TIME)), "metadata": metadata}
        for index, given in enumerate(values.sequence(fields.pop("messages"), "messages"), 1):
            yield from attempt(f"{record.where}, message {index:,}", message, given, name, shared)
        left_out.update(list(present(fields))[: _FIELDS_NAMED - len(left_out)])

    with keyed_messages(options.place()) as messages:
        yield from json_records.each(source, message_or_list)
    if left_out:
        yield Remark(f"these fields beside its messages were left out: {sorted(left_out)}")


def _unlisted(value: object) -> object:
    return {"messages": value} if isinstance(value, list) else value


def _fields(given: object) -> JsonObject:
    """A copy in which the names that we know are in lower case."""
    if not isinstance(given, dict):
        raise values.wrong_type("a message", "an object with a role and content", given)
    return {(k.lower() if _FIELDS.fullmatch(k) else k): value for k, value in given.items()}


def _take(fields: JsonObject, names: tuple[str, ...]) -> Any:
    """Remove the first of these fields that has a value, and the empty ones before it."""
    taken = (fields.pop(name, None) for name in names)
    return next((value for value in taken if value not in (None, "")), None)


def _every_time(source: Source) -> Iterator[object]:
    for record in json_records.records(source):
        if isinstance(record, Record) and isinstance(given := _unlisted(record.value), dict):
            within = _fields(given).get("messages")
            for one in [given, *within] if isinstance(within, list) else [given]:
                if isinstance(one, dict):
                    yield _take(_fields(one), _TIME)
