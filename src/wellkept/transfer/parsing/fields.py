"""Checks on the fields of other programs' records, which are looser than ours."""

import re
from collections.abc import Mapping
from typing import Any

from wellkept import limits
from wellkept.common import unicode, values
from wellkept.common.values import JsonObject
from wellkept.storage.digests import digest


def an_object(value: object, field: str) -> JsonObject:
    """Check that the value is an object, without copying it. None counts as an empty one."""
    if not isinstance(value, dict | None):
        raise values.wrong_type(field, "an object", value)
    return value or {}


def a_list(value: object, field: str) -> list[Any]:
    return [] if value is None else values.sequence(value, field)


def as_identifier(value: object, field: str) -> str | None:
    """Turn a source's id or name into an identifier. A long one is cut and ends in a digest."""
    if value is None or value == "":
        return None
    text = str(value) if type(value) in (int, float) else values.string(value, field)
    fitting = values.printable(text).encode()[: limits.IDENTIFIER_BYTES].decode(errors="ignore")
    return text if fitting == text else f"{fitting[:100]}#{digest(text)}"


def plain_name(name: str) -> str:
    """A column's or field's name without its case and punctuation: Sent At and sentAt are one."""
    return re.sub(r"[\W_]+", "", name).casefold()


def keyword(value: object) -> str:
    """Normalise a fixed word, such as a role, so that its case and width don't matter."""
    return unicode.normalize("NFKC", str(value)).strip().rstrip(".").casefold()


def present(fields: Mapping[str, Any]) -> JsonObject:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
