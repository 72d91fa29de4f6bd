"""A chat log in JSON or JSON Lines: messages or exchanges, alone or in lists at any depth."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.memory.conversations import shapes
from wellkept.memory.conversations.messages import content_text
from wellkept.transfer.entries import Broken
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import an_object, as_identifier, keyword, present
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import is_a_time
from wellkept.transfer.readers import chats
from wellkept.transfer.readers.field_names import USER_SENSES, means, named, spelled
from wellkept.transfer.readers.logs.columns import can_be_a_log
from wellkept.transfer.readers.logs.records import Defaults, LogRecord
from wellkept.transfer.readers.roles import ASSISTANT, PLAIN, USER, role_of
from wellkept.transfer.readers.users import user_id, user_of

ASSISTANTS = "OpenAI Assistants"

_OURS = re.compile("role|content|name|id|key|metadata|messages|title", re.IGNORECASE)
# A list under any other key, such as a session's id, is named by that key.
_GENERIC_KEY = re.compile(
    r"(chat|conversation|message|session)?_?(messages|history|histories|log|logs|list)"
    r"|(chat|conversation|session|thread|content|turn|item|record|exchange|interaction)s?"
    r"|data|input|output|dialog(ue)?|entries|memory|transcript",
    re.IGNORECASE,
)
_USERS_KEY = re.compile("users|customers|clients|patients|students|accounts", re.IGNORECASE)
# What the report and --column call the key that a list of messages stands under.
_KEY = "(key)"
_OF_LANGCHAIN = {"data", "kwargs", "additional_kwargs", "tool_calls", "tool_call_id"}
_PAGING = ("object", "first_id", "last_id", "has_more")
_DEEPEST = 5
_LOOKED_AT = 10
_MOST_FIELDS = 200


class JsonLog:
    format = "JSON"

    def __init__(self, source: Source, given: Mapping[str, str]) -> None:
        self._source, self._given = source, given
        self._names_a_message = lru_cache(maxsize=100)(lambda names: can_be_a_log([*names], given))

    def recognises(self, value: object) -> bool:
        return self._holds_messages(value, _DEEPEST)

    def records(self) -> Iterator[LogRecord | Broken]:
        file = Defaults(chats.named_after(self._source))
        others = (f"{file.conversation}-{number}" for number in itertools.count(2))
        names = itertools.chain([file.conversation], others)
        array, defaults = 0, file
        for record in json_records.records(self._source):
            if isinstance(record, Broken):
                yield record
            elif self._is_a_holder(record.value):
                yield from self._within(record.where, record.value, file, names, _DEEPEST)
            else:
                if record.array != array:  # Each array of messages is a conversation.
                    array = record.array
                    defaults = Defaults(next(names), is_distinct=True) if array else file
                yield from read_message(record.where, record.value, defaults)

    def metadata_name(self, column: str) -> str:
        return column

    def _is_a_message(self, value: object) -> bool:
        if not isinstance(value, dict):
            return False
        fields = _fields(value)
        if "role" in fields or shapes.shape_of(fields):
            return True
        if "messages" in fields or len(fields) > _MOST_FIELDS:
            return False
        scalars = tuple(name for name, one in fields.items() if not isinstance(one, list))
        if not self._names_a_message(scalars):  # The role's field may be called anything.
            words = (keyword(one[:20]) for one in fields.values() if isinstance(one, str))
            has_a_role = any(PLAIN.get(word) in (USER, ASSISTANT) for word in words)
            return has_a_role and bool(named(scalars, "text"))
        telling = tuple(name for name in scalars if not _is_a_false_lead(name, fields[name]))
        return self._names_a_message(telling)

    def _is_a_holder(self, value: object) -> bool:
        return isinstance(value, list) or (not self._is_a_message(value) and self.recognises(value))

    def _holds_messages(self, value: object, depth: int) -> bool:
        if self._is_a_message(value):
            return True
        if isinstance(value, dict):
            if isinstance(_fields(value).get("messages"), list):
                return True
            value = list(value.values())
        elif isinstance(value, list):
            value = value[:_LOOKED_AT]
        else:
            return False
        return depth > 0 and any(self._holds_messages(one, depth - 1) for one in value)

    def _within(
        self, where: str, value: object, defaults: Defaults, names: Iterator[str], depth: int
    ) -> Iterator[LogRecord | Broken]:
        """The messages of a list, or of an object that holds lists."""
        if isinstance(value, list):
            own = None
            for number, member in enumerate(value, 1):
                if depth > 0 and self._is_a_holder(member):
                    unnamed = replace(defaults, is_distinct=False)
                    yield from self._within(where, member, unnamed, names, depth - 1)
                    continue
                if own is None:
                    name = next(names)
                    own = defaults if defaults.is_distinct else _named(defaults, name)
                yield from read_message(f"{where}, message {number:,}", member, own)
            return
        fields = _fields(an_object(value, "a record"))
        held = [
            key
            for key, one in fields.items()
            if (key == "messages" and isinstance(one, list)) or self._holds_messages(one, depth - 1)
        ]
        lists = {key: fields.pop(key) for key in held}
        try:
            defaults = _beside(fields, defaults, self._given)
        except InvalidInput as error:
            yield Broken(where, error)
            return
        singles = [one for one in lists.values() if self._is_a_message(one)]
        if singles:  # Messages by their ids, or a request and its response.
            yield from self._within(where, singles, defaults, names, 0)
        for key, one in lists.items():
            if not self._is_a_message(one):
                yield from self._within(where, one, self._under(key, defaults), names, depth - 1)

    def _under(self, key: str, defaults: Defaults) -> Defaults:
        """What a key says of the messages under it. It may name their user or conversation."""
        if _GENERIC_KEY.fullmatch(key):
            return defaults
        if _USERS_KEY.fullmatch(key):
            return replace(defaults, lists_users="user" not in self._given)
        if defaults.user is None and (defaults.lists_users or self._given.get("user") == _KEY):
            used = {**defaults.used, "user": _KEY}
            return replace(defaults, user=user_id(key), lists_users=False, used=used)
        used = {**defaults.used, "conversation": _KEY}
        return replace(_named(defaults, as_identifier(key, "a key")), used=used)


def _is_a_false_lead(name: str, value: object) -> bool:
    """Whether a field has the name of a message's field, but a value that rules that out."""
    if name == "name" or means(name, "kind"):
        return not role_of(value)
    return means(name, "machine") and role_of(value) is not None


def _named(defaults: Defaults, name: str | None) -> Defaults:
    return replace(defaults, conversation=name, is_distinct=True) if name else defaults


def _beside(fields: JsonObject, defaults: Defaults, chosen: Mapping[str, str]) -> Defaults:
    """Read the fields beside a list, which hold for all its messages."""
    given = present({name: one for name, one in fields.items() if name not in _PAGING})
    labels = [name for name, one in given.items() if type(one) in (str, int, float)]
    senses = {
        "conversation": named(labels, "conversation", "id"),
        "time": named(labels, "time", "date", "start") or _times(given),
        "title": named(labels, "title"),
        "user": [name for name in named(given, *USER_SENSES) if user_id(given[name])],
    }
    if defaults.lists_users and defaults.user is None:
        senses["user"] += named(labels, "id", "name")
        senses["conversation"] = named(labels, "conversation")
    senses |= {sense: spelled(given, chosen[sense]) for sense in senses.keys() & chosen}
    used = {sense: names[0] for sense, names in senses.items() if names}
    found = {sense: given[name] for sense, name in used.items()}
    metadata = an_object(given.get("metadata"), "metadata")
    if "user" not in (*used, *chosen) and (user := user_of(metadata)):
        used["user"], found["user"] = "metadata", user
    return replace(
        _named(defaults, as_identifier(found.get("conversation"), "conversation")),
        user=user_id(found.get("user")) or defaults.user,
        at=found.get("time", defaults.at),
        metadata=defaults.metadata | present({"title": found.get("title")}) | metadata,
        used={**defaults.used, **used},
        left_out=(*defaults.left_out, *given.keys() - {*used.values(), "metadata"}),
    )


def read_message(where: str, value: object, defaults: Defaults) -> Iterator[LogRecord | Broken]:
    try:
        if not isinstance(value, dict):
            raise values.wrong_type("a message", "an object with a role and content", value)
        fields = _fields(value)
        if "message" in value and "message" not in fields:
            dropped = value.keys() - fields.keys() - {"message"}
            defaults = replace(defaults, left_out=(*defaults.left_out, *dropped))
        shape = _shape_of(fields)
        if fields.get("object") == "thread.message":
            found, shape = [_from_assistants(fields)], ASSISTANTS
        elif shape == "OpenAI Responses":
            # A log's own fields go beside the item, where they can be read.
            beside = {name: fields.pop(name) for name in _of_the_log(fields)}
            found = [one | beside for one in shapes.as_messages(fields)]
        elif shape is None:
            is_whole = "role" in fields and not fields.keys().isdisjoint(shapes.SAYING)
            found, shape = [fields], "role and content" if is_whole else None
        else:
            found = shapes.as_messages(fields)
    except InvalidInput as error:
        yield Broken(where, error.with_traceback(None))
    else:
        yield from (LogRecord(where, one, defaults, shape) for one in found)


def _shape_of(fields: JsonObject) -> str | None:
    """Returns the API whose message it is, or None if it is to be read by its columns."""
    shape = shapes.shape_of(fields)
    is_plain = shape == "text" or (shape == "LangChain" and _OF_LANGCHAIN.isdisjoint(fields))
    return None if is_plain else shape


def _from_assistants(fields: JsonObject) -> JsonObject:
    """Make a plain message of an Assistants message, which no API accepts as input."""
    kept = {
        name: fields.get(name) for name in ("id", "role", "created_at", "thread_id", "metadata")
    }
    content = fields.get("content")
    return kept | {"content": content_text(content) if isinstance(content, list) else content}


def _fields(given: JsonObject) -> JsonObject:
    """A copy in which our own names are in lower case, and a wrapped message is unwrapped."""
    fields = {(k.lower() if _OURS.fullmatch(k) else k): value for k, value in given.items()}
    inner = fields.get("message")
    if (
        "role" not in fields
        and isinstance(inner, dict)
        and ("role" in inner or shapes.shape_of(inner))
    ):
        return {name: fields[name] for name in _of_the_log(fields)} | inner
    return fields


def _of_the_log(fields: JsonObject) -> list[str]:
    """The fields that a log added to a message, to say when, where and whose it is."""
    return list(dict.fromkeys(named(fields, "time", "conversation", *USER_SENSES) + _times(fields)))


def _times(fields: JsonObject) -> list[str]:
    """The fields that hold a time, under a name that alone would not settle that."""
    return [one for one in named(fields, "date", "possible time") if is_a_time(str(fields[one]))]
