"""SQL on the edges between items. Edges come back in any order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter

from sqlalchemy import bindparam, delete, select, tuple_

from wellkept.common import values
from wellkept.storage.planner import any_row
from wellkept.storage.queries.items import HAS_KEY
from wellkept.storage.queries.spaces import in_space
from wellkept.storage.rows import Edge
from wellkept.storage.schema import items, links
from wellkept.storage.statements import Put, among
from wellkept.storage.transaction import Columns, Later, Transaction

_CHANGING = "derived", "weight", "properties"
_COLUMNS = "source", "type", "target", "created_at", *_CHANGING
_SELECT = select(*links.c[_COLUMNS])
_BY_TARGET = in_space(links, "links_by_target")
_OUTGOING = _SELECT.where(in_space(links), among(links.c.source))
_INCOMING = _SELECT.where(
    _BY_TARGET, among(links.c.target), links.c.derived == bindparam("derived")
)
_BETWEEN = _INCOMING.where(among(links.c.source, "sources"))
_UNLINKED = select(items.c.id).where(
    HAS_KEY,
    ~any_row(links, in_space(links), links.c.source == items.c.id),
    ~any_row(links, _BY_TARGET, links.c.target == items.c.id),
)
_PAGE = 2000
_IN_ORDER = _SELECT.where(in_space(links)).order_by(*links.c[_COLUMNS[:3]]).limit(_PAGE)
_PUT = Put(links, ("space", *_COLUMNS), updating=_CHANGING)
_DELETE = delete(links).where(
    in_space(links),
    among(links.c.source),
    *(links.c[name] == bindparam(name) for name in ("type", "target")),
)
_DELETE_AT = [
    delete(links).where(in_space(links), among(links.c.source)),
    delete(links).where(_BY_TARGET, among(links.c.target)),
]
# Each of their sources is looked up with each of their targets.
_PAIRS_PER_QUERY = 16


def outgoing(tx: Transaction, space: str, ids: list[str]) -> Later[list[Edge]]:
    return tx.ask(_OUTGOING, of_space=space, members=ids).each(_edge)


def incoming(tx: Transaction, space: str, ids: list[str], *, derived: bool) -> Later[list[Edge]]:
    return tx.ask(_INCOMING, of_space=space, members=ids, derived=derived).each(_edge)


def between(
    tx: Transaction, space: str, pairs: list[tuple[str, str]], *, derived: bool
) -> Later[list[Edge]]:
    """The edges from each source to its target, however many others either has."""
    asked = []
    for start in range(0, len(pairs), _PAIRS_PER_QUERY):
        some = pairs[start : start + _PAIRS_PER_QUERY]
        sources, targets = (sorted(set(ends)) for ends in zip(*some, strict=True))
        found = tx.ask(_BETWEEN, of_space=space, members=targets, sources=sources, derived=derived)
        asked.append((some, found.each(_edge)))
    return lambda: [e for some, edges in asked for e in edges() if (e.source, e.target) in some]


def unlinked(
    tx: Transaction, space: str, kind: str, parent: str, keys: list[str]
) -> Later[list[str]]:
    """The ids of the items with these keys that have no edges."""
    found = tx.ask(_UNLINKED, of_space=space, kind=kind, parent=parent, members=keys)
    return lambda: found.column


def every(tx: Transaction, space: str) -> Iterator[Edge]:
    """Iterate over the edges by source, and then oldest first."""
    key, ask = tuple_(*links.c[_COLUMNS[:3]]), partial(tx.ask, of_space=space)
    rows = ask(_IN_ORDER).paged(_PAGE, lambda last: ask(_IN_ORDER.where(key > last[:3])))
    by_source = groupby(map(_edge, rows), attrgetter("source"))
    return (edge for _, edges in by_source for edge in oldest_first(edges))


def oldest_first(edges: Iterable[Edge]) -> list[Edge]:
    return sorted(edges, key=lambda edge: (edge.created_at, edge.identity))


def put(tx: Transaction, space: str, edges: Iterable[Edge]) -> None:
    """An edge that replaces another keeps that one's time of creation."""
    tx.put(_PUT, [(space, *_columns(edge)) for edge in edges])


def remove(tx: Transaction, space: str, edges: Iterable[Edge]) -> None:
    sources = defaultdict(list)
    for edge in edges:
        sources[edge.type, edge.target].append(edge.source)
    for (type, target), members in sources.items():
        tx.send(_DELETE, of_space=space, members=members, type=type, target=target)


def remove_at(tx: Transaction, space: str, ids: list[str]) -> None:
    """Remove every edge that starts or ends at one of the items."""
    for statement in _DELETE_AT if ids else ():
        tx.send(statement, of_space=space, members=ids)


def _edge(stored: Columns) -> Edge:
    source, type, target, created_at, derived, weight, properties = stored
    return Edge(
        source=source,
        target=target,
        type=type,
        derived=bool(derived),
        weight=weight,
        properties=values.load_json(properties),
        created_at=values.from_microseconds(created_at),
    )


def _columns(edge: Edge) -> Columns:
    created_at = values.to_microseconds(edge.created_at)
    return *edge.identity, created_at, edge.derived, edge.weight, values.dump_json(edge.properties)
