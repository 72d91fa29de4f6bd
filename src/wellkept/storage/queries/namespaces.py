"""SQL across the namespaces of LangGraph's store. It runs in an administrative transaction."""

from sqlalchemy import ColumnElement, bindparam, func, select

from wellkept.common import values
from wellkept.storage.owners import Owner
from wellkept.storage.queries.policy import is_kept
from wellkept.storage.schema import is_live, items, spaces
from wellkept.storage.transaction import Request, Transaction

_LAST_CHARACTER = "\U0010ffff"


def _starts(owner: ColumnElement[str]) -> ColumnElement[bool]:
    return owner.between(bindparam("first"), bindparam("last"))


_LIVE_IN_SPACE = (
    items.c.owner == spaces.c.owner,
    items.c.space == spaces.c.space,
    is_live(items),
    is_kept(items.c.at, "store_entry"),
)
_OLDEST = (
    select(items.c.created_at)
    .where(*_LIVE_IN_SPACE)
    .order_by(items.c.id)
    .limit(1)
    .scalar_subquery()
)
_COUNT = select(func.count()).where(*_LIVE_IN_SPACE).scalar_subquery()
_OWNERS = select(_OLDEST, spaces.c.owner).where(_starts(spaces.c.owner))
_WITHOUT_USER = select(func.sum(_COUNT)).where(_starts(spaces.c.owner), spaces.c.user_id.is_(None))


def _bound(start: str = "") -> dict[str, str | int]:
    first = Owner.NAMESPACE.bounds[0] + start
    now = values.to_microseconds(values.now())
    return {"first": first, "last": first + _LAST_CHARACTER, "now": now}


def owners(tx: Transaction, start: str) -> list[str]:
    """List the namespaces that begin with `start` and have live entries, oldest first."""
    found = tx.ask(_OWNERS, **_bound(start)).rows
    return [owner for _, owner in sorted((oldest, owner) for oldest, owner in found if oldest)]


def users(tx: Transaction, *, after: str | None, limit: int | None) -> Request:
    user = spaces.c.user_id
    # Not as a range, or later SQLites read every namespace instead of going by user.
    holds = spaces.c.owner.startswith(Owner.NAMESPACE.bounds[0]), _OLDEST.is_not(None)
    statement = select(user).distinct().where(user > (after or ""), *holds).order_by(user)
    return tx.ask(statement.limit(limit), **_bound())


def count_without_user(tx: Transaction) -> Request:
    return tx.ask(_WITHOUT_USER, **_bound())
