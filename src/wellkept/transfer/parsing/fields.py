"""Checks on the fields of other programs' records, which are looser than ours."""

import re
from collections.abc import Mapping
from typing import Any

from wellkept import limits
from wellkept.common import unicode, values
from wellkept.common.values import JsonObject
from wellkept.storage.digests import digest


def an_object(value: object, field: str) -> JsonObject:
    """None is the empty object. Nothing is copied, or looked at within."""
    if not isinstance(value, dict | None):
        raise values.wrong_type(field, "an object", value)
    return value or {}


def a_list(value: object, field: str) -> list[Any]:
    return [] if value is None else values.sequence(value, field)


def as_identifier(value: object, field: str) -> str | None:
    """A source's id or name as one of ours. One that won't fit is cut, and stays distinct."""
    if value is None or value == "":
        return None
    text = str(value) if type(value) in (int, float) else values.string(value, field)
    fitting = values.printable(text).encode()[: limits.IDENTIFIER_BYTES].decode(errors="ignore")
    return text if fitting == text else f"{fitting[:100]}#{digest(text)}"


def plain_name(name: str) -> str:
    """A column's or field's name without its case and punctuation: Sent At and sentAt are one."""
    return re.sub(r"[\W_]+", "", name).casefold()


def keyword(value: object) -> str:
    """One of a few fixed words, such as a role, however it was typed."""
    return unicode.normalize("NFKC", str(value)).strip().rstrip(".").casefold()


def present(fields: Mapping[str, Any]) -> JsonObject:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
