"""SQL on the edges between items."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Executable, bindparam, delete, select, true, union_all

from wellkept import values
from wellkept.storage.base import MEMBERS, OWNER, Storage, Transaction, chunks
from wellkept.storage.schema import links
from wellkept.storage.spaces import SPACE, in_space
from wellkept.values import JsonObject


@dataclass(frozen=True, kw_only=True)
class Edge:
    source: str
    target: str
    type: str
    #: The source was derived from the target, and has to know when that is forgotten.
    derived: bool = False
    weight: float = 1.0
    properties: JsonObject = field(default_factory=dict)
    created_at: datetime = field(default_factory=values.now)


_SELECT = select(*(c for c in links.c if c.name not in ("owner", "space")))
_OUTGOING = _SELECT.where(in_space(links), links.c.source.in_(MEMBERS))
_INCOMING = _SELECT.where(in_space(links, "links_by_target"), links.c.target.in_(MEMBERS))
# With a plain UNION, later SQLites read all the space's links, to have them in order.
_TOUCHING = union_all(_OUTGOING, _INCOMING)
_DERIVED = _INCOMING.where(links.c.derived == true())
_BETWEEN = _INCOMING.where(
    links.c.derived == bindparam("derived"),
    links.c.source.in_(bindparam("sources", expanding=True)),
)
_SOURCES = (
    select(links.c.source)
    .distinct()
    .where(in_space(links), links.c.source > bindparam("after"))
    .order_by(links.c.source)
    .limit(500)
)
_DELETE = delete(links).where(
    in_space(links), *(links.c[name] == bindparam(name) for name in ("source", "type", "target"))
)
# Both databases take about 32,000 parameters, and `touching` binds each id twice.
_IDS_PER_QUERY = 15_000
# Each of their sources is looked up with each of their targets.
_PAIRS_PER_QUERY = 16


@functools.cache
def _put_statement(storage: type[Storage]) -> Executable:
    insert = storage.upsert(links).values(owner=OWNER, space=SPACE)
    return insert.on_conflict_do_update(
        index_elements=list(links.primary_key),
        set_={name: insert.excluded[name] for name in ("derived", "weight", "properties")},
    )


def _edges(
    tx: Transaction, statement: Executable, space: str, ids: Sequence[str], **parameters: object
) -> list[Edge]:
    found = {
        (stored.created_at, stored.source, stored.type, stored.target): stored
        for chunk in chunks(ids, _IDS_PER_QUERY)
        for stored in tx.execute(statement, of_space=space, members=chunk, **parameters)
    }
    return [
        Edge(
            source=stored.source,
            target=stored.target,
            type=stored.type,
            derived=stored.derived,
            weight=stored.weight,
            properties=values.load_json(stored.properties),
            created_at=values.from_microseconds(stored.created_at),
        )
        for _, stored in sorted(found.items())
    ]


def outgoing(tx: Transaction, space: str, ids: Sequence[str]) -> list[Edge]:
    return _edges(tx, _OUTGOING, space, ids)


def touching(tx: Transaction, space: str, ids: Sequence[str]) -> list[Edge]:
    """The edges that start or end at any of the items, oldest first."""
    return _edges(tx, _TOUCHING, space, ids)


def derived_from(tx: Transaction, space: str, ids: Sequence[str]) -> list[Edge]:
    return _edges(tx, _DERIVED, space, ids)


def between(
    tx: Transaction, space: str, pairs: Iterable[tuple[str, str]], *, derived: bool
) -> Iterator[Edge]:
    """The edges from each source to its target, however many others either has."""
    for some in chunks(sorted(set(pairs)), _PAIRS_PER_QUERY):
        sources, targets = (sorted(set(ends)) for ends in zip(*some, strict=True))
        found = _edges(tx, _BETWEEN, space, targets, sources=sources, derived=derived)
        yield from (edge for edge in found if (edge.source, edge.target) in some)


def every(tx: Transaction, space: str) -> Iterator[Edge]:
    after = ""
    while sources := list(tx.execute(_SOURCES, of_space=space, after=after).scalars()):
        yield from outgoing(tx, space, sources)
        after = sources[-1]


def _key(space: str, edge: Edge) -> dict[str, object]:
    return {"of_space": space, "source": edge.source, "type": edge.type, "target": edge.target}


def put(tx: Transaction, space: str, edges: Sequence[Edge]) -> None:
    rows = [
        _key(space, edge)
        | {
            "derived": edge.derived,
            "weight": edge.weight,
            "properties": values.dump_json(edge.properties),
            "created_at": values.to_microseconds(edge.created_at),
        }
        for edge in edges
    ]
    tx.execute_many(_put_statement(type(tx.storage)), rows)


def remove(tx: Transaction, space: str, edges: Sequence[Edge]) -> None:
    tx.execute_many(_DELETE, [_key(space, edge) for edge in edges])
