"""A change set: what a write will put and remove, held in memory until it is applied."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from dataclasses import replace

from wellkept.items.drafts import Draft
from wellkept.storage.rows import Edge, Row, Selection

_Identity = tuple[str, str, str]


class Changes:
    def __init__(self) -> None:
        #: Rows to store, by id, once those in `deleted` have gone.
        self.rows: dict[str, Row] = {}
        self.deleted: set[str] = set()
        #: Ids that were made for this write, under which nothing can be stored yet.
        self.new_ids: set[str] = set()
        #: Edges to store, once those in `unlinked` have gone, and all at the items in `detached`.
        self.edges: dict[_Identity, Edge] = {}
        self.unlinked: dict[_Identity, Edge] = {}
        self.detached: set[str] = set()
        #: Items whose passages are to be made anew from a draft or, given None, removed.
        self.reindexed: dict[str, Draft | None] = {}
        #: Items that have changed, though their passages have not.
        self.touched: set[str] = set()
        # These are only added to, so whatever is found through them is checked again.
        self._ids_by_group: dict[tuple[object, ...], dict[str, None]] = defaultdict(dict)
        self._edges_by_end: dict[str, set[_Identity]] = defaultdict(set)

    def put(self, row: Row, old: Row | None) -> None:
        if old and old.key != row.key:  # Another row of this write may be taking the old key.
            self.deleted.add(row.id)
        self.rows[row.id] = row
        for field in ("kind", "parent", "name", "position", "key"):
            self._ids_by_group[row.kind, field, getattr(row, field)][row.id] = None

    def remove(self, ids: Set[str], edges: Iterable[Edge]) -> None:
        """Remove rows, given all the edges at them."""
        self.deleted.update(ids)
        for id in ids:
            self.rows.pop(id, None)
        for edge in edges:
            self.edges.pop(edge.identity, None)
            self.detached.update(end for end in (edge.source, edge.target) if end in ids)

    def link(self, edge: Edge) -> None:
        if earlier := self.edges.get(edge.identity):
            edge = replace(edge, created_at=earlier.created_at)
        self.edges[edge.identity] = edge
        for end in (edge.source, edge.target):
            self._edges_by_end[end].add(edge.identity)

    def unlink(self, edge: Edge) -> None:
        self.edges.pop(edge.identity, None)
        self.unlinked[edge.identity] = edge

    def settles(self, id: str) -> bool:
        """Whether what is stored under this id no longer counts."""
        return id in self.rows or id in self.deleted

    def still_stored(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if not self.settles(row.id)]

    def rows_with(self, kind: str, field: str, value: object) -> Iterator[Row]:
        rows = map(self.rows.get, self._ids_by_group.get((kind, field, value), ()))
        return (row for row in rows if row and (row.kind, getattr(row, field)) == (kind, value))

    def selected(self, selection: Selection) -> list[Row]:
        """The rows to store that the selection admits, in no order."""
        rows: Iterable[Row] = self.rows.values()
        if rows and selection.kind:
            fields = "position", "name", "parent", "kind"
            narrowest = next(name for name in fields if getattr(selection, name) is not None)
            rows = self.rows_with(selection.kind, narrowest, getattr(selection, narrowest))
        return list(filter(selection.admits, rows))

    def edges_at(self, ids: Iterable[str], stored: Iterable[Edge]) -> Iterable[Edge]:
        """Some stored edges as they will be, and all that are to be stored at these items."""
        edges = {
            edge.identity: edge
            for edge in stored
            if edge.identity not in self.unlinked
            and self.detached.isdisjoint((edge.source, edge.target))
        }
        for identity in {one for id in ids for one in self._edges_by_end.get(id, ())}:
            if new := self.edges.get(identity):
                old = edges.get(identity)
                edges[identity] = replace(new, created_at=old.created_at) if old else new
        return edges.values()
