"""Recognise and copy messages several times faster than they can be serialized and loaded.

Nodes edit messages in place, so an object's identity says nothing: only its fields do.
"""

from typing import Any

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
_KINDS = {(kind.__module__, name): kind for kind, name in _NAMES.items()}
# The serializer makes an object a MessagePack extension, whose first byte tells its header's size.
_EXTENSION_HEADER_BYTES = {0xC7: 3, 0xC8: 4, 0xC9: 6}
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
    """Serialize a message's fields quickly. Returns None unless they are all plain data."""
    name = _NAMES.get(type(value))
    if name is None:
        return None
    try:
        return ormsgpack.packb([name, value.__dict__, value.__pydantic_extra__], None, _ONLY_PLAIN)
    except ormsgpack.MsgpackEncodeError:
        return None


def load(serialized: bytes) -> Any:
    """Load and validate a message, without the serializer's imports and the chain of constructors.

    Returns None for all that is better left to the serializer, such as a message that holds
    objects, which an allow-list may bar.
    """
    if (start := _EXTENSION_HEADER_BYTES.get(serialized[0])) is None:
        return None
    try:
        module, name, fields, _ = ormsgpack.unpackb(serialized[start:])
        kind = _KINDS[module, name]
        return kind.__pydantic_validator__.validate_python(fields, self_instance=kind.__new__(kind))
    except Exception:  # noqa: BLE001 - validators raise anything, and the serializer copes.
        return None


class Template:
    """A frozen copy of a message whose fields are plain data."""

    __slots__ = ("_fields", "_given", "_kind", "_mutable")

    def __init__(self, message: BaseModel) -> None:
        fields = message.__dict__
        mutable = {name: held for name, held in fields.items() if isinstance(held, list | dict)}
        self._kind = type(message)
        self._fields = fields | dict.fromkeys(mutable)
        self._mutable = ormsgpack.packb([mutable, message.__pydantic_extra__])
        self._given = message.__pydantic_fields_set__.copy()

    def fresh(self) -> BaseModel:
        """Build an equal message that shares nothing mutable with any other."""
        message = object.__new__(self._kind)
        mutable, extra = ormsgpack.unpackb(self._mutable)
        _set_fields(message, self._fields | mutable)
        _set_given(message, self._given.copy())
        _set_extra(message, extra)
        _set_private(message, None)
        return message
