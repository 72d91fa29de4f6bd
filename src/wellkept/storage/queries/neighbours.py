"""SQL on the items at the other end of some items' edges, which it reads in the same trip."""

from typing import Any, NamedTuple

from sqlalchemy import Select, and_, bindparam, select

from wellkept.storage.planner import Lookup
from wellkept.storage.queries.items import COLUMNS, to_row
from wellkept.storage.queries.spaces import in_space
from wellkept.storage.rows import Row
from wellkept.storage.schema import items, links
from wellkept.storage.statements import among
from wellkept.storage.transaction import Columns, Later, Transaction


class Neighbour(NamedTuple):
    #: The id of the item that was asked about, and the type of the edge.
    of: str
    type: str
    row: Row


def _across(near: str, far: str, index: str | None) -> Select[*tuple[Any, ...]]:
    other = items.alias("other")
    return (
        select(links.c[near], links.c.type, *other.c[COLUMNS])
        .select_from(Lookup(links, other, and_(in_space(other), other.c.id == links.c[far])))
        .where(in_space(links, index), among(links.c[near]))
        .where(links.c.derived == bindparam("derived"))
    )


_TARGETS = _across("source", "target", None)
_SOURCES = _across("target", "source", "links_by_target")


def targets(tx: Transaction, space: str, ids: list[str]) -> Later[list[Neighbour]]:
    """The items to which these have a relationship."""
    return tx.ask(_TARGETS, of_space=space, members=ids, derived=False).each(_neighbour)


def sources(
    tx: Transaction, space: str, ids: list[str], *, derived: bool
) -> Later[list[Neighbour]]:
    """The items that have a relationship to these, or else those that were derived from them."""
    return tx.ask(_SOURCES, of_space=space, members=ids, derived=derived).each(_neighbour)


def _neighbour(stored: Columns) -> Neighbour:
    return Neighbour(stored[0], stored[1], to_row(stored[2:]))
