"""Messages in OpenAI's shape, as JSON or JSON Lines: alone, in arrays or under `messages`."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.storage.digests import digest
from wellkept.transfer.entries import Entry, Remark, attempt
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import an_object, as_identifier, keyword, present
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times
from wellkept.transfer.readers.chats import ROLES, keyed_messages, named_after, turn
from wellkept.transfer.readers.users import LogUsers, Turn, user_of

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


def users(source: Source) -> Iterator[str | None]:
    return (one.user for one in _every_turn(source))


def read(source: Source, options: Options) -> Iterator[Entry]:
    default = named_after(source)
    times = Times(options.date_order, lambda: _every_time(source))
    numbered = (default if number == 1 else f"{default}-{number}" for number in itertools.count(1))
    left_out: set[str] = set()
    log_users = LogUsers(() if options.user else _every_turn(source))

    @functools.lru_cache(maxsize=1)
    def conversation_of(array: int) -> str:
        """Each array of messages is a conversation, and its messages come one after another."""
        return next(numbered) if array else default

    def message(
        given: object, conversation: str, shared: JsonObject, around: Turn
    ) -> Iterator[Entry]:
        """`shared` is what its list of messages says of them all."""
        fields = _fields(given)
        user = log_users.whose(_turn(fields, around))
        if role := ROLES.get(keyword(fields.get("role"))):
            fields["role"] = role
        named = _take(fields, _CONVERSATION)
        name = as_identifier(conversation if named is None else named, "conversation")
        at = times.read(_take(fields, _TIME)) or shared.get("at")
        if metadata := shared.get("metadata"):
            fields["metadata"] = metadata | an_object(fields.get("metadata"), "metadata")
        id = fields.get("id") if fields.get("key") is None else fields["key"]
        yield from messages.add(user, str(name), fields, id, at)

    def message_or_list(record: Record) -> Iterator[Entry]:
        fields = _fields(_unlisted(record.value))
        around = _around(record, fields)
        if _is_message(fields):
            yield from message(fields, conversation_of(record.array), {}, around)
            return
        unnamed = next(numbered)
        name = as_identifier(_take(fields, (*_CONVERSATION, "id")), "conversation") or unnamed
        title = present({"title": fields.pop("title", None)})
        metadata = title | an_object(fields.pop("metadata", None), "metadata")
        shared = {"at": times.read(_take(fields, _TIME)), "metadata": metadata}
        for index, given in enumerate(values.sequence(fields.pop("messages"), "messages"), 1):
            where = f"{record.where}, message {index:,}"
            yield from attempt(where, message, given, name, shared, around)
        unused = [name for name, value in present(fields).items() if not user_of({name: value})]
        left_out.update(unused[: _FIELDS_NAMED - len(left_out)])

    with keyed_messages(options) as messages:
        yield from json_records.each(source, message_or_list)
    if left_out:
        yield Remark(f"these fields beside its messages were left out: {sorted(left_out)}")


def _is_message(fields: JsonObject) -> bool:
    return "role" in fields or "messages" not in fields


def _around(record: Record, fields: JsonObject) -> Turn:
    """The conversation and the user of a record's messages, unless they name their own."""
    if _is_message(fields):
        return Turn(f"array {record.array}" if record.array else None, None, "")
    # A whole file may be on one line, so a list without a name is known by its content.
    name = _take(dict(fields), (*_CONVERSATION, "id")) or digest(repr(fields))
    return Turn(str(name), user_of(fields), "")


def _turn(fields: JsonObject, around: Turn) -> Turn:
    named = _take(dict(fields), _CONVERSATION)
    conversation = around.conversation if named is None else str(named)
    return turn(conversation, user_of(fields) or around.user, fields.get("role"))


def _every_turn(source: Source) -> Iterator[Turn]:
    for record in json_records.records(source):
        if isinstance(record, Record) and isinstance(given := _unlisted(record.value), dict):
            fields = _fields(given)
            around = _around(record, fields)
            within = [fields] if _is_message(fields) else fields["messages"]
            for one in within if isinstance(within, list) else ():
                if isinstance(one, dict):
                    yield _turn(_fields(one), around)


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
