"""SQL on whole spaces: locking one for a write, listing them, erasing them."""

import functools
import secrets
from collections import Counter
from typing import NamedTuple

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Executable,
    FromClause,
    and_,
    bindparam,
    case,
    delete,
    func,
    or_,
    select,
    text,
    update,
)

from wellkept import values
from wellkept.storage.base import OWNER, Storage, Transaction, owned
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.planner import any_row, by_index
from wellkept.storage.schema import AWAITS_VECTOR, items, links, passages, spaces

SPACE: BindParameter[str] = bindparam("of_space")


def in_space(table: FromClause, index: str | None = None) -> ColumnElement[bool]:
    """The space's rows, found by the primary key or else by the index of this name."""
    if index:
        return by_index(table, index, owner=OWNER, space=SPACE)
    return and_(owned(table), table.c.space == SPACE)


class SpaceState(NamedTuple):
    version: int
    epoch: int
    awaits_vectors: bool


_STATE = select(
    spaces.c.version,
    spaces.c.epoch,
    any_row(passages, in_space(passages, "passages_awaiting_vector"), and_(text(AWAITS_VECTOR))),
).where(in_space(spaces))
_COUNT_TOMBSTONES = (
    update(spaces)
    .where(in_space(spaces))
    .values(tombstones=spaces.c.tombstones + bindparam("more"))
    .returning(spaces.c.tombstones)
)
_USER = select(spaces.c.user_id).where(in_space(spaces))
_CHANGE = update(spaces).where(in_space(spaces))
# The order makes Postgres use the key. For an EXISTS it may read the table from its start.
_HAS_ITEMS = (
    select(items.c.id)
    .where(items.c.owner == spaces.c.owner, items.c.space == spaces.c.space)
    .order_by(items.c.id)
    .limit(1)
    .scalar_subquery()
    .is_not(None)
)


@functools.cache
def _lock_statement(storage: type[Storage]) -> Executable:
    insert = storage.upsert(spaces).values(owner=OWNER, space=SPACE, tombstones=0)
    now, previous = insert.excluded.version, spaces.c.version
    return insert.on_conflict_do_update(
        index_elements=["owner", "space"],
        set_={"version": case((now > previous, now), else_=previous + 1)},
    ).returning(spaces.c.version)


def lock(tx: Transaction, space: str) -> int:
    """Make other writers of the space wait for this transaction, and return its new version."""
    version: int = tx.execute(
        _lock_statement(type(tx.storage)),
        of_space=space,
        version=values.to_microseconds(values.now()),
        epoch=secrets.randbits(62),
    ).scalar_one()
    return version


def state(tx: Transaction, space: str) -> SpaceState | None:
    found = tx.execute(_STATE, of_space=space).first()
    return None if found is None else SpaceState(*found)


def count_tombstones(tx: Transaction, space: str, more: int) -> int:
    total: int = tx.execute(_COUNT_TOMBSTONES, of_space=space, more=more).scalar_one()
    return total


def start_epoch(tx: Transaction, space: str) -> None:
    """Make every cache of the space load it afresh. The caller has removed its tombstones."""
    tx.execute(_CHANGE, of_space=space, epoch=secrets.randbits(62), tombstones=0)


def assign_user(tx: Transaction, space: str, user: str) -> None:
    tx.execute(_CHANGE, of_space=space, user_id=user)


def assigned_user(tx: Transaction, space: str) -> str | None:
    user: str | None = tx.execute(_USER, of_space=space).scalar()
    return user


def names(tx: Transaction) -> list[str]:
    """The owner's spaces that hold anything."""
    statement = select(spaces.c.space).where(owned(spaces), _HAS_ITEMS).order_by(spaces.c.space)
    return list(tx.execute(statement).scalars())


def owner_names(
    tx: Transaction, tag: Owner, *, after: str | None = None, limit: int | None = None
) -> list[str]:
    """The names of all users, or all libraries and so on, that hold anything."""
    first, last = tag.bounds
    statement = (
        select(spaces.c.owner)
        .distinct()
        .where(spaces.c.owner > first + (after or ""), spaces.c.owner < last, _HAS_ITEMS)
        .order_by(spaces.c.owner)
        .limit(limit)
    )
    return [name_of(owner) for owner in tx.execute(statement).scalars()]


def every_space(tx: Transaction) -> list[tuple[str, str]]:
    """The owner and name of each space in the store."""
    statement = select(spaces.c.owner, spaces.c.space).order_by(spaces.c.owner, spaces.c.space)
    return [(owner, space) for owner, space in tx.execute(statement)]


def exportable(tx: Transaction, user: str | None) -> list[tuple[str, str, str | None]]:
    """The owner, name and assigned user of every space, or one user's. Never the store's own."""
    statement = (
        select(spaces.c.owner, spaces.c.space, spaces.c.user_id)
        .where(~spaces.c.owner.between(*Owner.SYSTEM.bounds))
        .order_by(spaces.c.owner, spaces.c.space)
    )
    if user is not None:
        theirs = or_(spaces.c.owner == Owner.USER.named(user), spaces.c.user_id == user)
        statement = statement.where(theirs)
    return [(owner, space, assigned) for owner, space, assigned in tx.execute(statement)]


def owners_assigned_to(tx: Transaction, user: str) -> list[str]:
    statement = select(spaces.c.owner).distinct().where(spaces.c.user_id == user)
    return list(tx.execute(statement).scalars())


def erase_owner(tx: Transaction) -> Counter[str]:
    """Remove all of the owner's spaces, and count their items by kind."""
    removed: Counter[str] = Counter()
    # Deleting the spaces first waits for writes that are under way, and holds back new ones.
    erased = tx.execute(delete(spaces).where(owned(spaces)).returning(spaces.c.space)).scalars()
    by_kind = select(items.c.kind, func.count()).where(in_space(items)).group_by(items.c.kind)
    for space in erased.all():
        removed.update(dict(map(tuple, tx.execute(by_kind, of_space=space))))
        for table in (passages, links, items):
            tx.execute(delete(table).where(in_space(table)), of_space=space)
    return removed
