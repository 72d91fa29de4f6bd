"""A stored value as JSON, for people to read. Nothing is unpickled, imported or decrypted."""

import json
import math
from typing import Any

import ormsgpack

from wellkept import limits
from wellkept.threads.protocol import Value

ENCRYPTED = "<encrypted>"
_TOO_DEEP = "<nested too deeply>"

# The MessagePack extensions of LangGraph's serializer. Below these, each is an object given as
# its module, its class and what to build it from.
_ARRAY, _SNAPSHOT = 6, 7


class _Extension:
    def __init__(self, code: int, data: bytes) -> None:
        self.code = code
        self.data = data


def view(value: Value) -> Any:
    """An object shows as its fields and a "$type". What can't be shown is named, in <brackets>."""
    if value.encrypted or "+" in value.format:
        return ENCRYPTED
    data = b"".join([value.head, *value.pieces])
    try:
        match value.format:
            case "null":
                return None
            case "bytes" | "bytearray":
                return _plain(data, 0)
            case "msgpack":
                return _plain(_unpack(data), 0)
            case "json":
                return _plain(json.loads(data), 0)
    except (ValueError, TypeError, RecursionError):
        pass  # Another serializer has used the same name for a format of its own.
    return f"<{value.format}, {len(data):,} bytes>"


def _unpack(data: bytes) -> Any:
    return ormsgpack.unpackb(data, ext_hook=_Extension, option=ormsgpack.OPT_NON_STR_KEYS)


def _plain(value: Any, depth: int) -> Any:
    if isinstance(value, bytes):
        return f"<{len(value):,} bytes>"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, list | tuple | dict | _Extension):
        return value
    if depth >= limits.JSON_DEPTH:
        return _TOO_DEEP
    if isinstance(value, dict):
        return {str(_plain(key, depth + 1)): _plain(v, depth + 1) for key, v in value.items()}
    if isinstance(value, _Extension):
        return _plain(_fields(value), depth + 1)
    return [_plain(member, depth + 1) for member in value]


def _fields(extension: _Extension) -> Any:
    content = _unpack(extension.data)
    if extension.code == _ARRAY:
        return f"<array of {content[0]}, shape {tuple(content[1])}>"
    if extension.code >= _SNAPSHOT:
        return content
    module, name, fields, *_ = content
    if str(name).startswith("Secret") and str(module).startswith("pydantic"):
        return "<secret>"
    return {"$type": name} | (fields if isinstance(fields, dict) else {"value": fields})
