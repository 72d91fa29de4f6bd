"""SQL on whole spaces: locking one for a write, listing them, erasing them."""

import secrets
from collections import Counter
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ClauseElement,
    ColumnElement,
    FromClause,
    Select,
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

from wellkept.common import values
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.planner import any_row, by_index
from wellkept.storage.queries.policy import is_item_kept
from wellkept.storage.schema import (
    AWAITS_SENTENCE_VECTORS,
    AWAITS_VECTOR,
    is_live,
    items,
    passages,
    spaces,
    tables,
)
from wellkept.storage.statements import OWNER, Upserter, among, owned
from wellkept.storage.transaction import Later, Request, Transaction

SPACE: BindParameter[str] = bindparam("of_space")


def in_space(table: FromClause, index: str | None = None) -> ColumnElement[bool]:
    """Build the condition for the space's rows, using the primary key or the named index."""
    if index:
        return by_index(table, index, owner=OWNER, space=SPACE)
    return and_(owned(table), table.c.space == SPACE)


class SpaceState(NamedTuple):
    version: int
    epoch: int
    awaits_vectors: bool


class Listed(NamedTuple):
    owner: str
    space: str
    assigned_user: str | None
    items: int


class Lock(NamedTuple):
    #: The space's new version, which is that of this write.
    version: int
    tombstones: int


AWAITING = in_space(passages, "passages_awaiting_vector"), and_(text(AWAITS_VECTOR))
AWAITING_SENTENCES = (
    in_space(passages, "passages_awaiting_sentences"),
    and_(text(AWAITS_SENTENCE_VECTORS), passages.c.sentence_vectors == b""),
)
_STATE = select(
    spaces.c.version,
    spaces.c.epoch,
    or_(any_row(passages, *AWAITING), any_row(passages, *AWAITING_SENTENCES)),
).where(in_space(spaces))
_USER = select(spaces.c.user_id).where(in_space(spaces))
_CHANGE = update(spaces).where(in_space(spaces))
_SET_TOMBSTONES = _CHANGE.values(tombstones=bindparam("count"))
_START_EPOCH = _CHANGE.values(epoch=bindparam("new_epoch"), tombstones=0)
_ASSIGN_USER = _CHANGE.values(user_id=bindparam("user"))
_ERASE = delete(spaces).where(owned(spaces)).returning(spaces.c.owner, spaces.c.space)
_ERASE_CONTENTS = [
    delete(table).where(in_space(table))
    for table in tables.sorted_tables
    if "space" in table.c and table is not spaces
]
_COUNT_BY_KIND = select(items.c.kind, func.count()).where(in_space(items)).group_by(items.c.kind)
_ITS_ITEMS = items.c.owner == spaces.c.owner, items.c.space == spaces.c.space
_SIZE = select(func.count()).where(*_ITS_ITEMS).scalar_subquery()
# The order makes Postgres use the key. For an EXISTS it may read the table from its start.
_FIRST_ITEM = select(items.c.id).where(*_ITS_ITEMS).order_by(items.c.id).limit(1)
_HAS_ITEMS = _FIRST_ITEM.scalar_subquery().is_not(None)
_IS_IN_USE = (
    _FIRST_ITEM.where(~among(items.c.kind), is_live(items), is_item_kept(items))
    .scalar_subquery()
    .is_not(None)
)


def _lock(insert: Upserter) -> ClauseElement:
    new = insert(spaces).values(
        owner=OWNER, space=SPACE, version=bindparam("now"), epoch=bindparam("epoch"), tombstones=0
    )
    now, previous = new.excluded.version, spaces.c.version
    return new.on_conflict_do_update(
        index_elements=["owner", "space"],
        set_={"version": case((now > previous, now), else_=previous + bindparam("step"))},
    ).returning(spaces.c.version, spaces.c.tombstones)


def lock(tx: Transaction, space: str) -> Later[Lock]:
    """Make other writers of the space wait for this transaction."""
    locked = tx.ask(
        _lock,
        of_space=space,
        now=values.to_microseconds(values.now()),
        # Random, so that a restored store doesn't repeat its versions even if the clock is behind.
        step=1 + secrets.randbits(16),
        epoch=secrets.randbits(62),
    )
    return lambda: Lock._make(locked.rows[0])


def state(tx: Transaction, space: str) -> Later[SpaceState | None]:
    found = tx.ask(_STATE, of_space=space)
    return lambda: next(map(SpaceState._make, found.rows), None)


def set_tombstones(tx: Transaction, space: str, count: int) -> None:
    tx.send(_SET_TOMBSTONES, of_space=space, count=count)


def start_epoch(tx: Transaction, space: str) -> None:
    """Make every cache of the space load it afresh. The caller has removed its tombstones."""
    tx.send(_START_EPOCH, of_space=space, new_epoch=secrets.randbits(62))


def assign_user(tx: Transaction, space: str, user: str) -> None:
    tx.send(_ASSIGN_USER, of_space=space, user=user)


def assigned_user(tx: Transaction, space: str) -> str | None:
    user: str | None = tx.ask(_USER, of_space=space).value
    return user


def names(tx: Transaction, ignored: list[str]) -> list[str]:
    """List the owner's spaces that hold unexpired items, of any kind but the `ignored`."""
    statement = select(spaces.c.space).where(owned(spaces), _IS_IN_USE).order_by(spaces.c.space)
    return tx.ask(statement, members=ignored, now=values.to_microseconds(values.now())).column


def names_in_use(
    tx: Transaction,
    tag: Owner,
    ignored: list[str],
    *,
    after: str | None = None,
    limit: int | None = None,
) -> Later[list[str]]:
    """List the owners of one sort that hold unexpired items, of any kind but the `ignored`."""
    statement = _owners(tag, after or "").where(_IS_IN_USE).limit(limit)
    found = tx.ask(statement, members=ignored, now=values.to_microseconds(values.now()))
    return lambda: [name_of(owner) for owner in found.column]


def owners_tagged(tx: Transaction, tag: Owner) -> Request:
    """Ask for the owners of one sort, such as libraries, that hold anything, expired or not."""
    return tx.ask(_owners(tag).where(_HAS_ITEMS))


def owner_names(tx: Transaction, tag: Owner) -> list[str]:
    return [name_of(owner) for owner in owners_tagged(tx, tag).column]


def _owners(tag: Owner, after: str = "") -> Select[Any]:
    owner, (first, last) = spaces.c.owner, tag.bounds
    return select(owner).distinct().where(owner > first + after, owner < last).order_by(owner)


def every_space(tx: Transaction) -> list[tuple[str, str]]:
    """List the owner and name of each space in the store."""
    statement = select(spaces.c.owner, spaces.c.space).order_by(spaces.c.owner, spaces.c.space)
    return tx.ask(statement).rows


def exportable(tx: Transaction, user: str | None) -> list[Listed]:
    """List every space or one user's, but never the store's own."""
    statement = (
        select(spaces.c.owner, spaces.c.space, spaces.c.user_id, _SIZE)
        .where(~spaces.c.owner.between(*Owner.SYSTEM.bounds))
        .order_by(spaces.c.owner, spaces.c.space)
    )
    if user is not None:
        theirs = or_(spaces.c.owner == Owner.USER.named(user), spaces.c.user_id == user)
        statement = statement.where(theirs)
    return tx.ask(statement).each(Listed._make)()


def erase_owners(tx: Transaction, owners: list[str]) -> Later[Counter[str]]:
    """Delete these owners' spaces from every table, and count their items by kind."""
    # Deleting the spaces first waits for writes that are under way, and holds back new ones.
    deletions = [tx.as_owner(owner).send(_ERASE) for owner in owners]
    counts = []
    for owner, space in [row for deletion in deletions for row in deletion.rows]:
        scoped = tx.as_owner(owner)
        counts.append(scoped.ask(_COUNT_BY_KIND, of_space=space))
        for statement in _ERASE_CONTENTS:
            scoped.send(statement, of_space=space)
    return lambda: sum((Counter(dict(count.rows)) for count in counts), Counter())
