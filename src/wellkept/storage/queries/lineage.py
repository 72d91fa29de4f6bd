"""SQL on the sources of derived items."""

from sqlalchemy import and_, bindparam, func, select, true

from wellkept.storage.planner import Lookup
from wellkept.storage.queries.spaces import in_space
from wellkept.storage.schema import items, links, spaces
from wellkept.storage.transaction import Columns, Later, Transaction

_source = items.alias("source_item")
_SOURCES = (
    select(links.c.source, _source.c.id, _source.c.metadata)
    .select_from(Lookup(links, _source, and_(in_space(_source), _source.c.id == links.c.target)))
    .where(in_space(links), links.c.derived == true())
)
_VERSION = select(spaces.c.version).where(in_space(spaces)).scalar_subquery()
_SOURCES_IF_CHANGED = _SOURCES.where(bindparam("version") != _VERSION)
_SPANS = (
    select(items.c.metadata, func.min(items.c.at), func.max(items.c.at))
    .where(in_space(items, "items_by_parent"), items.c.kind == bindparam("kind"))
    .where(items.c.parent == bindparam("parent"))
    .group_by(items.c.metadata)
)


def sources(tx: Transaction, space: str, *, unless_at: int = 0) -> Later[list[Columns]]:
    """Every derivation in a space: an item's id, its source's id, and the source's metadata.

    None are sent if the space is still at the version `unless_at`.
    """
    found = tx.ask(_SOURCES_IF_CHANGED, of_space=space, version=unless_at)
    return lambda: found.rows


def spans(tx: Transaction, space: str, kind: str, parent: str) -> Later[list[Columns]]:
    """A parent's items grouped by metadata: that, and the group's first and last time."""
    return tx.ask(_SPANS, of_space=space, kind=kind, parent=parent).each(tuple)
