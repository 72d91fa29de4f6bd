"""Links between entities, and walks along them. A walk costs one query for each level."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.drafts import dump_within
from wellkept.items.reader import Reader
from wellkept.storage.rows import Edge


@dataclass(frozen=True, kw_only=True)
class Link:
    """A relationship from one entity to another, both given by id."""

    source: str
    target: str
    type: str
    weight: float
    properties: JsonObject
    created_at: datetime


def to_link(edge: Edge) -> Link:
    return Link(**{name: getattr(edge, name) for name in Link.__dataclass_fields__})


def relationship(
    source: object, target: object, type: object, weight: object = 1.0, properties: object = None
) -> Edge:
    """Check a link's fields, and build its edge. The caller checks that its ends exist."""
    checked = values.metadata(properties, "properties")
    dump_within(checked, "properties", limits.METADATA_BYTES)
    return Edge(
        source=values.identifier(source, "source"),
        target=values.identifier(target, "target"),
        type=values.identifier(type, "type"),
        weight=float(values.number(weight, "weight")),
        properties=checked,
    )


def relationships_at(reader: Reader, ids: Sequence[str]) -> list[Edge]:
    """Return the links that start or end at any of the entities, oldest first."""
    edges = [edge for edge in reader.edges_at(ids) if not edge.derived]
    if not edges or reader.retention.cutoffs.keys().isdisjoint(("entity", "graph_node")):
        return edges
    live = reader.get_many(end for edge in edges for end in (edge.source, edge.target))
    return [edge for edge in edges if edge.source in live and edge.target in live]


class Walk:
    """A breadth-first walk from one entity, following links in both directions."""

    def __init__(self, reader: Reader, start: str) -> None:
        self._reader = reader
        #: Every entity reached, nearest first, with the one from which it was reached.
        self.reached: dict[str, str | None] = {start: None}
        self.frontier = [start]
        self.edges: list[Edge] = []

    def spread(self, levels: int = 1) -> "Walk":
        for _ in range(levels):
            if not self.frontier:
                break
            level, self.frontier = set(self.frontier), []
            edges = relationships_at(self._reader, sorted(level))
            self.edges += edges
            for near, far in _both_ways(edges):
                if near in level and far not in self.reached:
                    self.reached[far] = near
                    self.frontier.append(far)
        return self

    def way_back(self, id: str) -> list[str]:
        way = [id]
        while (previous := self.reached[way[-1]]) is not None:
            way.append(previous)
        return way


def shortest_path(reader: Reader, start: str, end: str) -> list[str]:
    """Search from both ends for a path with the fewest links. Return its ids, or []."""
    forward, backward = Walk(reader, start), Walk(reader, end)
    met = [start] if start == end else []
    while not met and forward.frontier and backward.frontier:
        narrow, wide = sorted((forward, backward), key=lambda walk: len(walk.frontier))
        met = [id for id in narrow.spread().frontier if id in wide.reached]
    return forward.way_back(met[0])[::-1] + backward.way_back(met[0])[1:] if met else []


def paths(reader: Reader, start: str, end: str, depth: int) -> tuple[list[list[str]], list[Edge]]:
    """Return the loop-free paths of up to `depth` links, shortest first, and their links."""
    # Each link of such a path lies within half its length of one end or the other.
    edges = Walk(reader, start).spread(depth - depth // 2).edges
    edges += Walk(reader, end).spread(depth // 2).edges
    adjacent: dict[str, set[str]] = defaultdict(set)
    for near, far in _both_ways(edges):
        adjacent[near].add(far)
    found = _paths_within(adjacent, start, end, depth)
    steps = {frozenset(step) for path in found for step in pairwise(path)}
    distinct = {edge.identity: edge for edge in edges}
    return found, [e for e in distinct.values() if frozenset((e.source, e.target)) in steps]


def _paths_within(
    adjacent: dict[str, set[str]], start: str, end: str, depth: int
) -> list[list[str]]:
    to_go = _distances(adjacent, end)
    found: list[list[str]] = []
    # A* search. Ties go to the longer partial path, so that paths are finished early.
    begun = [(to_go[start], 0, [start])] if start in to_go else []
    steps = 0
    while begun and len(found) < limits.GRAPH_PATHS:
        length, _, path = heapq.heappop(begun)
        if length > depth or (found and steps > limits.GRAPH_PATH_STEPS):
            break
        if path[-1] == end:
            found.append(path)
            continue
        for id in adjacent[path[-1]].difference(path):
            heapq.heappush(begun, (len(path) + to_go[id], -len(path), [*path, id]))
            steps += 1
    return found


def _distances(adjacent: dict[str, set[str]], start: str) -> dict[str, int]:
    distances, waiting = {start: 0}, deque([start])
    while waiting:
        near = waiting.popleft()
        for far in adjacent[near]:
            if far not in distances:
                distances[far] = distances[near] + 1
                waiting.append(far)
    return distances


def _both_ways(edges: Iterable[Edge]) -> Iterable[tuple[str, str]]:
    for edge in edges:
        yield edge.source, edge.target
        yield edge.target, edge.source
