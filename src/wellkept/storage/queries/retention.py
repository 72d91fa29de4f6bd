"""SQL on items that are overdue: older than their kind's limit, but not yet swept."""

from collections import Counter
from collections.abc import Collection, Mapping
from datetime import datetime

from sqlalchemy import ColumnElement, and_, bindparam, delete, func, or_, select, text

from wellkept.common.values import to_microseconds
from wellkept.storage.planner import any_row, by_index
from wellkept.storage.queries.items import SELECT_ROWS, to_row
from wellkept.storage.queries.policy import aged_from
from wellkept.storage.queries.spaces import in_space
from wellkept.storage.rows import Row
from wellkept.storage.schema import (
    EXPIRED_SOURCE,
    IS_NOT_PINNED,
    REVISION,
    items,
    links,
    spaces,
    threads,
)
from wellkept.storage.statements import among
from wellkept.storage.transaction import Later, Transaction

_KIND, _CUTOFF = (
    bindparam("kind", type_=items.c.kind.type),
    bindparam("cutoff", type_=items.c.at.type),
)
_IS_OLD = and_(text(IS_NOT_PINNED)), items.c.at <= _CUTOFF
_ITEM = and_(*_IS_OLD, items.c.kind == _KIND, aged_from(items) <= _CUTOFF)
_REVISION = and_(
    *_IS_OLD,
    items.c.kind == REVISION,
    items.c.name == _KIND,
    or_(items.c.name != "note", items.c.position.is_(None)),
)
_BY_AGE = in_space(items, "items_by_age")


def _space_has(overdue: ColumnElement[bool]) -> ColumnElement[bool]:
    by_age = by_index(items, "items_by_age", owner=spaces.c.owner, space=spaces.c.space)
    oldest = select(items.c.at).where(by_age, overdue)
    return oldest.order_by(items.c.at).limit(1).scalar_subquery().is_not(None)


_ROWS = [
    SELECT_ROWS.where(_BY_AGE, overdue).order_by(items.c.at).limit(bindparam("size"))
    for overdue in (_ITEM, _REVISION)
]
_BY_PARENT = select(items.c.parent, func.count()).where(_BY_AGE, _ITEM).group_by(items.c.parent)
_SPACES = select(spaces.c.owner, spaces.c.space).where(
    or_(_space_has(_ITEM), _space_has(_REVISION))
)
_COUNT_ITEMS = select(func.count()).select_from(items).where(_ITEM)
_COUNT_THREADS = select(func.count()).where(threads.c.updated_at <= _CUTOFF)
_REMOVE_UNCITED = delete(items).where(
    in_space(items, "items_by_kind"),
    items.c.kind == EXPIRED_SOURCE,
    among(items.c.id),
    ~any_row(links, in_space(links, "links_by_target"), links.c.target == items.c.id),
)


def overdue(tx: Transaction, space: str, cutoffs: Mapping[str, datetime], size: int) -> list[Row]:
    """Read the oldest overdue items and revisions, up to `size` of each kind."""
    asked = [
        tx.ask(statement, of_space=space, kind=kind, cutoff=to_microseconds(cutoff), size=size)
        for kind, cutoff in cutoffs.items()
        for statement in _ROWS
    ]
    return [to_row(row) for found in asked for row in found.rows]


def count_by_parent(
    tx: Transaction, space: str, kind: str, cutoff: datetime
) -> Later[Counter[str]]:
    found = tx.ask(_BY_PARENT, of_space=space, kind=kind, cutoff=to_microseconds(cutoff))
    return lambda: Counter(dict(found.rows))


def spaces_with_overdue(tx: Transaction, cutoffs: Mapping[str, datetime]) -> list[tuple[str, str]]:
    asked = [tx.ask(_SPACES, kind=k, cutoff=to_microseconds(at)) for k, at in cutoffs.items()]
    return sorted({place for found in asked for place in found.rows})


def count(tx: Transaction, cutoffs: Mapping[str, datetime]) -> dict[str, int]:
    """Count, by kind, the whole store's items and threads that these limits would remove."""
    asked = {
        kind: tx.ask(
            _COUNT_THREADS if kind == "thread" else _COUNT_ITEMS,
            kind=kind,
            cutoff=to_microseconds(cutoff),
        )
        for kind, cutoff in cutoffs.items()
    }
    return {kind: int(found.value) for kind, found in asked.items()}


def remove_uncited(tx: Transaction, space: str, ids: Collection[str]) -> None:
    """Remove those of the ids that stand in for expired messages, if nothing cites them now."""
    if ids:
        tx.send(_REMOVE_UNCITED, of_space=space, members=sorted(ids))
