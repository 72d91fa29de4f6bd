"""SQL on the policy. Each setting is a property of its own, so that a statement can look it up."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Double,
    FromClause,
    Text,
    case,
    cast,
    delete,
    func,
    literal_column,
    select,
    true,
)

from wellkept.common import values
from wellkept.storage import schema
from wellkept.storage.queries import properties
from wellkept.storage.transaction import Later, Transaction

_SETTING = "policy."
#: Followed by a kind, it names the property that has the kind's limit in days.
KEEP_DAYS = f"{_SETTING}keep_days."
MICROSECONDS_A_DAY = 86_400_000_000


def _starts_with(prefix: str) -> ColumnElement[bool]:
    return schema.properties.c.name.between(prefix, f"{prefix}~")


_READ = select(schema.properties).where(_starts_with(_SETTING)).order_by("name")
_REMOVE_LIMITS = delete(schema.properties).where(_starts_with(KEEP_DAYS))


def is_kept(time: ColumnElement[int], kind: str | ColumnElement[Any]) -> ColumnElement[bool]:
    """Build the condition that a time is within its kind's limit, if any, at the bound `now`."""
    setting = schema.properties.alias()
    name = literal_column(f"'{KEEP_DAYS}'", Text) + (
        literal_column(f"'{kind}'", Text) if isinstance(kind, str) else kind
    )
    age = cast(setting.c.value, Double) * literal_column(str(MICROSECONDS_A_DAY))
    limit = select(cast(age, BigInteger)).where(setting.c.name == name).correlate_except(setting)
    return func.coalesce(time > schema.NOW - limit.scalar_subquery(), true())


def aged_from(items: FromClause) -> ColumnElement[int]:
    """Build the time from which an item's limit counts. It is never before its `at`."""
    is_session = items.c.kind.like(literal_column(f"'{schema.SESSION}'"))
    return case((is_session, items.c.updated_at), else_=items.c.at)


def is_item_kept(items: FromClause) -> ColumnElement[bool]:
    """Build the condition that an item of any kind is within its limit, or pinned."""
    is_pinned = literal_column(f"NOT {schema.IS_NOT_PINNED}", Boolean)
    return is_kept(aged_from(items), items.c.kind) | is_pinned


def read(tx: Transaction) -> Later[tuple[dict[str, bool], dict[str, float]]]:
    """Ask for the flags and the limits."""
    found = tx.ask(_READ)

    def settings() -> tuple[dict[str, bool], dict[str, float]]:
        flags, keep_days = {}, {}
        for name, value in found.rows:
            if name.startswith(KEEP_DAYS):
                keep_days[name.removeprefix(KEEP_DAYS)] = values.load_json(value)
            else:
                flags[name.removeprefix(_SETTING)] = values.load_json(value)
        return flags, keep_days

    return settings


def write(
    tx: Transaction, flags: Mapping[str, bool], keep_days: Mapping[str, float] | None
) -> None:
    for name, is_on in sorted(flags.items()):
        properties.put(tx, _SETTING + name, is_on)
    if keep_days is not None:
        tx.send(_REMOVE_LIMITS)
        for kind, days in sorted(keep_days.items()):
            properties.put(tx, KEEP_DAYS + kind, days)
