"""SQL on the searchable pieces of items, which are derived and can always be rebuilt."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    and_,
    bindparam,
    case,
    delete,
    func,
    insert,
    or_,
    select,
    text,
    update,
)

from wellkept.storage import spaces
from wellkept.storage.base import MEMBERS, OWNER, Transaction, chunks
from wellkept.storage.owners import Owner
from wellkept.storage.planner import Lookup
from wellkept.storage.schema import AWAITS_VECTOR, TOMBSTONE, items, passages
from wellkept.storage.spaces import SPACE, in_space

#: The `model` of a refused text's blank vector. It is no model's label, so searches neither compare
#: the vector nor ask for it again, but `reindex` does ask.
REFUSED = "refused"

_TOMBSTONES_BEFORE_SWEEP = 10_000
_PAGE = 5000


class Passage(NamedTuple):
    item_id: str
    number: int = TOMBSTONE
    start: int | None = None
    stop: int | None = None
    role: str | None = None
    speaker: str | None = None
    terms: bytes | None = None
    traits: bytes | None = None
    vector: bytes | None = None
    model: str | None = None


_OF_ITEMS = and_(in_space(passages), passages.c.item_id.in_(MEMBERS))
_INSERT = insert(passages).values(owner=OWNER, space=SPACE)
_DELETE = delete(passages).where(_OF_ITEMS)
_TOUCH = update(passages).where(_OF_ITEMS)
_SWEEP = delete(passages).where(in_space(passages), passages.c.number == TOMBSTONE)
_CHANGED = select(passages.c.item_id).where(
    in_space(passages, "passages_by_version"), passages.c.version > bindparam("version")
)
_item = items.alias("item")
INDEXED = (
    select(
        *passages.c["item_id", "number", "start", "stop", "terms", "traits"],
        case((passages.c.model == bindparam("model"), passages.c.vector)),
        *passages.c["role", "speaker"],
        *_item.c["kind", "parent", "position", "at", "expires_at", "metadata"],
    )
    .select_from(Lookup(passages, _item, and_(in_space(_item), _item.c.id == passages.c.item_id)))
    .where(in_space(passages), passages.c.number > TOMBSTONE)
    .order_by(passages.c.item_id, passages.c.number)
)
_INDEXED_OF_ITEMS = INDEXED.where(passages.c.item_id.in_(MEMBERS))
_IDS_AFTER = (
    select(passages.c.item_id)
    .where(passages.c.item_id > bindparam("after"))
    .order_by(passages.c.item_id)
)
_PAGE_END = _IDS_AFTER.where(in_space(passages)).offset(_PAGE).limit(1)
_INDEXED_BETWEEN = INDEXED.where(
    passages.c.item_id > bindparam("first"), passages.c.item_id <= bindparam("last")
)


def add(tx: Transaction, space: str, version: int, new: Sequence[Passage]) -> None:
    rows = [{"of_space": space, "version": version, **passage._asdict()} for passage in new]
    tx.execute_many(_INSERT, rows)


def remove(tx: Transaction, space: str, item_ids: Sequence[str]) -> None:
    for chunk in chunks(item_ids):
        tx.execute(_DELETE, of_space=space, members=chunk)


def replace(
    tx: Transaction, space: str, version: int, item_ids: Sequence[str], new: Sequence[Passage]
) -> None:
    """Swap the items' passages. An item that is left with none gets a tombstone."""
    remove(tx, space, item_ids)
    gone = set(item_ids).difference(passage.item_id for passage in new)
    if gone and spaces.count_tombstones(tx, space, len(gone)) > _TOMBSTONES_BEFORE_SWEEP:
        tx.execute(_SWEEP, of_space=space)
        spaces.start_epoch(tx, space)
        gone = set()
    add(tx, space, version, [*new, *map(Passage, gone)])


def touch(tx: Transaction, space: str, version: int, item_ids: Sequence[str]) -> None:
    """Tell caches that the items changed, though their text did not."""
    for chunk in chunks(item_ids):
        tx.execute(_TOUCH, of_space=space, members=chunk, version=version)


def changed_items(tx: Transaction, space: str, version: int) -> list[str]:
    """The items that were added, changed or removed after a version of the space."""
    return sorted(set(tx.execute(_CHANGED, of_space=space, version=version).scalars()))


def index_rows_of(
    tx: Transaction, space: str, model: str | None, item_ids: Sequence[str]
) -> Iterator[Sequence[Any]]:
    """Pages of what the index holds about some items. Another model's vector reads as None."""
    for chunk in chunks(item_ids):
        yield tx.execute(_INDEXED_OF_ITEMS, of_space=space, model=model, members=chunk).all()


def index_rows(tx: Transaction, space: str, model: str | None) -> Iterator[Sequence[Any]]:
    """Pages of what the index holds about a whole space."""
    first: str | None = ""
    while first is not None:
        last = tx.execute(_PAGE_END, of_space=space, after=first).scalar()
        yield tx.execute(
            _INDEXED_BETWEEN, of_space=space, model=model, first=first, last=last or "\U0010ffff"
        ).all()
        first = last


def _lacks_vector(model: str | None) -> ColumnElement[bool]:
    """Passages that have no vector or, if a model is named, none from that model."""
    awaits = and_(text(AWAITS_VECTOR))
    return awaits if model is None else or_(awaits, passages.c.model != model)


def items_lacking_vectors(
    tx: Transaction, space: str, model: str | None, *, after: str, limit: int, refused: bool
) -> list[str]:
    """The items that the next `limit` such passages belong to, with or without refused ones."""
    if model is None:
        rows = _IDS_AFTER.where(in_space(passages, "passages_awaiting_vector"))
        rows = rows.order_by(None).order_by(passages.c.model, passages.c.item_id)
    else:
        rows = _IDS_AFTER.where(in_space(passages))
        if not refused:
            rows = rows.where(passages.c.model.is_distinct_from(REFUSED))
    statement = rows.where(_lacks_vector(model)).limit(limit)
    return sorted(set(tx.execute(statement, of_space=space, after=after).scalars()))


def count_lacking_vectors(tx: Transaction, model: str | None) -> int:
    """Counts passages across the whole store."""
    return _count(tx, _lacks_vector(model))


def count_backlog(tx: Transaction, model: str | None) -> int:
    """The same, but a namespace may have a model of its own, so there any vector will do."""
    in_namespace = passages.c.owner.between(*Owner.NAMESPACE.bounds)
    return _count(tx, _lacks_vector(model), or_(~in_namespace, passages.c.model.is_(None)))


def _count(tx: Transaction, *conditions: ColumnElement[bool]) -> int:
    statement = select(func.count()).select_from(passages).where(*conditions)
    total: int = tx.execute(statement).scalar_one()
    return total
