"""Checks on what callers pass in, and the exact JSON and time forms in which it is stored.

Each check takes the value and the name of its field, and returns the value in its normal form.
"""

import json
import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta, timezone
from typing import Any, TypeAlias

from wellkept import limits
from wellkept.common.sizes import Allowance
from wellkept.errors import InvalidInput, LimitExceeded, Unavailable

JsonObject: TypeAlias = dict[str, Any]
When: TypeAlias = datetime | date | str
#: The keys and indexes that lead to a part of a value.
_Path: TypeAlias = tuple[str | int, ...]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LARGEST_INTEGER = 10**limits.INTEGER_DIGITS
_LARGEST_NUMBER = 1e300
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), allow_nan=False)


def wrong_type(field: str, expected: str, value: object) -> InvalidInput:
    found = "None" if value is None else type(value).__name__
    return InvalidInput(f"{field} must be {expected}, not {found}")


def string(value: object, field: str) -> str:
    """Check a string, which may be empty."""
    if not isinstance(value, str):
        raise wrong_type(field, "text", value)
    if len(value) > limits.ITEM_BYTES:
        raise LimitExceeded(f"{field} is longer than the limit of {limits.ITEM_BYTES:,} bytes")
    return value


def optional_string(value: object, field: str) -> str | None:
    return None if value is None else string(value, field)


def text(value: object, field: str, most: int | None = None) -> str:
    """Check a string that isn't blank, and has at most `most` characters."""
    if most is not None and isinstance(value, str) and len(value) > most:
        raise LimitExceeded(f"{field} is longer than the limit of {most:,} characters")
    checked = string(value, field)
    if not checked or checked.isspace():
        raise InvalidInput(f"{field} must not be empty")
    return checked


def sequence(
    value: object, field: str, most: int | None = None, *, size: int | None = None
) -> list[Any]:
    """Read an iterable into a list of at most `most` members and `size` bytes.

    The limits also stop an endless iterator. Strings and dicts are refused as likely mistakes.
    """
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise wrong_type(field, "a list", value)
    most = most or limits.LIST_MEMBERS
    members: list[Any] = []
    allowance = Allowance(field, size or limits.LIST_BYTES, limits.LIST_VALUE_BYTES)
    for member in value:
        if len(members) == most:
            raise LimitExceeded(f"{field} has more than the limit of {most:,} members")
        allowance.spend(member)
        members.append(member)
    return members


def texts(value: object, field: str) -> list[str]:
    """Check a list of strings that aren't blank. None becomes the empty list."""
    members = [] if value is None else sequence(value, field, size=limits.ITEM_BYTES)
    return [text(member, f"each of {field}") for member in members]


def identifier(value: object, field: str) -> str:
    """Check a string that will be part of a database key."""
    checked = string(value, field)
    if not checked:
        raise InvalidInput(f"{field} must not be empty")
    encoded = checked[: limits.IDENTIFIER_BYTES + 1].encode(errors="surrogatepass")
    if len(encoded) > limits.IDENTIFIER_BYTES:
        raise LimitExceeded(f"{field} is longer than the limit of {limits.IDENTIFIER_BYTES} bytes")
    if printable(checked) != checked:
        raise InvalidInput(f"{field} must not contain NUL or a lone surrogate")
    return checked


def optional_identifier(value: object, field: str) -> str | None:
    return None if value is None else identifier(value, field)


def printable(value: str) -> str:
    """Replace each NUL and lone surrogate with one safe character."""
    if not value.isascii():
        value = value.encode(errors="replace").decode()
    return value.replace("\0", " ")


def flag(value: object, field: str) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(field, "true or false", value)
    return value


def integer(value: object, field: str, low: int = 0, high: int = 2**53) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise wrong_type(field, "a whole number", value)
    if int(value) < low:
        raise InvalidInput(f"{field} must be at least {low:,}")
    if int(value) > high:
        raise LimitExceeded(f"{field} must be at most {high:,}")
    return int(value)


def optional_integer(value: object, field: str, low: int = 0) -> int | None:
    return None if value is None else integer(value, field, low)


def number(
    value: object, field: str, low: float = -_LARGEST_NUMBER, high: float = _LARGEST_NUMBER
) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise wrong_type(field, "a number", value)
    # numpy's narrower floats overflow if they are compared with the bounds as they are.
    given = value if isinstance(value, numbers.Rational) else float(value)
    if given < low and high == _LARGEST_NUMBER:
        raise InvalidInput(f"{field} must be at least {low:g}")
    if given < low or not given <= high:
        raise InvalidInput(f"{field} must be a number from {low:g} to {high:g}")
    return value if isinstance(value, int) else float(value)


def lifetime(value: object, field: str = "ttl", unit_seconds: int = 1) -> float:
    """Check a time to live, and return it in seconds."""
    if (seconds := number(value, field, 0) * unit_seconds) > limits.TTL_SECONDS:
        raise LimitExceeded(f"{field} is longer than the limit of {limits.TTL_SECONDS:,} seconds")
    return seconds


def now() -> datetime:
    return datetime.now(UTC)


def moment(value: object, field: str) -> datetime:
    """Convert a datetime, date or ISO text to UTC. A naive time is read as UTC."""
    return local_moment(value, field).astimezone(UTC)


def local_moment(value: object, field: str) -> datetime:
    """Like `moment`, but keep the UTC offset, so that the date is the speaker's."""
    given = string(value, field).strip() if isinstance(value, str) else value
    try:
        given = datetime.fromisoformat(given) if isinstance(given, str) else given
        if isinstance(given, datetime):
            aware = given.replace(tzinfo=UTC) if given.utcoffset() is None else given
            return from_microseconds(to_microseconds(aware), utc_offset(aware))
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"{field} must be an ISO time such as 2026-05-03T14:30:00Z, not {reprlib.repr(value)}"
        ) from None
    if isinstance(given, date):
        return datetime.combine(given, time(), UTC)
    raise wrong_type(field, "a datetime, a date or ISO text", value)


def optional_moment(value: object, field: str) -> datetime | None:
    return None if value is None else moment(value, field)


def optional_end(value: object, field: str) -> datetime | None:
    """Convert the inclusive end of a period. A date alone means that day's last instant."""
    start = optional_moment(value, field)
    return datetime.combine(start, time.max, UTC) if start and _is_date_alone(value) else start


def _is_date_alone(value: object) -> bool:
    if not isinstance(value, str):
        return not isinstance(value, datetime)
    try:
        date.fromisoformat(value.strip())
    except ValueError:
        return False
    return True


def to_microseconds(at: datetime) -> int:
    return (at - _EPOCH) // _MICROSECOND


def from_microseconds(count: int, utc_offset: int | None = None) -> datetime:
    at = _EPOCH + _MICROSECOND * count
    return at.astimezone(timezone(timedelta(seconds=utc_offset))) if utc_offset else at


def utc_offset(at: datetime) -> int | None:
    """Return a time's offset in seconds, or None for UTC."""
    return int(offset.total_seconds()) if (offset := at.utcoffset()) else None


def json_value(value: object, field: str, size: int | None = None) -> Any:
    """Copy a value, checking that JSON can hold it exactly. Tuples become lists.

    A value that is clearly over `size` bytes (by default an item's limit) is refused first.
    """
    Allowance(field, size or limits.ITEM_BYTES).spend(value)
    return _copy(value, field, ())


def _copy(value: object, field: str, path: _Path) -> Any:
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, int):
        if abs(value) >= _LARGEST_INTEGER:
            raise LimitExceeded(
                f"{_at(field, path)} has more than {limits.INTEGER_DIGITS:,} digits"
            )
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise InvalidInput(f"{_at(field, path)} is {value}, which JSON can't hold")
        return value
    if len(path) >= limits.JSON_DEPTH:
        raise LimitExceeded(
            f"{field} is nested deeper than the limit of {limits.JSON_DEPTH} levels"
        )
    if isinstance(value, (list, tuple)):
        return [_copy(member, field, (*path, i)) for i, member in enumerate(value)]
    if isinstance(value, Mapping):
        return {_key(k, field, path): _copy(v, field, (*path, k)) for k, v in value.items()}
    found = type(value).__name__
    raise InvalidInput(f"{_at(field, path)} is of type {found}, which JSON can't hold")


def _key(key: object, field: str, path: _Path) -> str:
    if not isinstance(key, str):
        raise wrong_type(f"a key of {_at(field, path)}", "text", key)
    return key


def _at(field: str, path: _Path) -> str:
    steps = (step[:40] if isinstance(step, str) else step for step in path)
    return field + "".join(f"[{step!r}]" for step in steps)


def json_object(value: object, field: str, size: int | None = None) -> JsonObject:
    """Like `json_value`, for a dict. None becomes the empty dict."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise wrong_type(field, "a dict", value)
    checked: JsonObject = json_value(value, field, size)
    return checked


def metadata(value: object, field: str = "metadata") -> JsonObject:
    return json_object(value, field, limits.METADATA_BYTES)


def dump_json(value: object) -> str:
    """Serialise as compact JSON. Only lone surrogates are escaped, so it is valid UTF-8."""
    dumped = _ENCODER.encode(value)
    return dumped if dumped.isascii() else dumped.encode(errors="backslashreplace").decode()


def load_json(stored: str) -> Any:
    """Parse stored JSON. SQLite doesn't detect damage within a value, so it is reported here."""
    try:
        return json.loads(stored)
    except (ValueError, TypeError):
        raise Unavailable(
            "The store is damaged (a value is no longer JSON). Restore it from a backup."
        ) from None


def json_ready(value: Any) -> Any:
    """Convert a result to plain JSON values: records become dicts, and times ISO text."""
    if value is None or isinstance(value, (str, int, float)):
        return value
    if hasattr(value, "__dataclass_fields__"):
        public = (name for name in value.__dataclass_fields__ if not name.startswith("_"))
        return {name: json_ready(getattr(value, name)) for name in public}
    if isinstance(value, Mapping):
        return {key: json_ready(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(member) for member in value]
    return value.isoformat() if isinstance(value, date) else value
