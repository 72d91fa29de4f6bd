"""A page of the links around an entity, with the entities at their ends."""

from dataclasses import dataclass

from wellkept.items.reader import Reader
from wellkept.memory.entities import graph
from wellkept.memory.entities.entities import ENTITY
from wellkept.memory.entities.graph import Link


@dataclass(frozen=True, kw_only=True)
class Named:
    id: str
    name: str
    type: str | None


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    #: Nearest first.
    links: list[Link]
    entities: list[Named]
    #: How many links the entity itself has, on all pages.
    own_links: int


def surroundings(reader: Reader, id: str, depth: int, limit: int, offset: int) -> Surroundings:
    """Walk up to `depth` links from an entity, but no further than the page needs."""
    walk = graph.Walk(reader, id).spread()
    edges = {edge.identity: edge for edge in walk.edges}
    own_links = len(edges)
    for _ in range(depth - 1):
        if len(edges) >= offset + limit or not walk.frontier:
            break
        edges |= {edge.identity: edge for edge in walk.spread().edges}
    page = list(edges.values())[offset : offset + limit]
    ends = dict.fromkeys([id, *(end for edge in page for end in (edge.source, edge.target))])
    rows = reader.get_many(ends)
    named = {
        end: Named(id=end, name=row.body["name"], type=row.body["type"])
        for end in ends
        if (row := rows.get(end)) and row.kind == ENTITY.name
    }
    return Surroundings(
        links=[graph.to_link(edge) for edge in page if {edge.source, edge.target} <= named.keys()],
        entities=list(named.values()),
        own_links=own_links,
    )
