"""Recognise and copy messages several times faster than they can be serialized and loaded.

Nodes edit messages in place, so an object's identity says nothing: only its fields do.
"""

from typing import Any, NamedTuple

import ormsgpack
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    ChatMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)
from pydantic import BaseModel

# Exactly these, which every allow-list admits. A subclass may serialize in a way of its own.
_NAMES = {
    kind: kind.__name__
    for kind in (AIMessage, AIMessageChunk, ChatMessage, HumanMessage, SystemMessage, ToolMessage)
}
# With no `default` to pass them to, all these are refused, and what is left comes back exactly.
_ONLY_PLAIN = (
    ormsgpack.OPT_PASSTHROUGH_BIG_INT
    | ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)
_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in (
        "__dict__",
        "__pydantic_fields_set__",
        "__pydantic_extra__",
        "__pydantic_private__",
    )
)


def is_message(value: object) -> bool:
    return type(value) in _NAMES


def fingerprint(value: Any) -> bytes | None:
    """All that a message holds. None for anything else, or a message that holds other objects."""
    name = _NAMES.get(type(value))
    if name is None:
        return None
    try:
        return ormsgpack.packb([name, value.__dict__, value.__pydantic_extra__], None, _ONLY_PLAIN)
    except ormsgpack.MsgpackEncodeError:
        return None


class Template(NamedTuple):
    """A message as the serializer once loaded it."""

    kind: type
    fingerprint: bytes
    given: frozenset[str]

    def fresh(self) -> Any:
        """An equal message that shares nothing with any other."""
        kind, packed, given = self
        message: Any = object.__new__(kind)
        _, fields, extra = ormsgpack.unpackb(packed)
        _set_fields(message, fields)
        _set_given(message, set(given))
        _set_extra(message, extra)
        _set_private(message, None)
        return message
