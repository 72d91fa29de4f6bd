"""A change set: what a write will put and remove, held in memory until it is applied."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import replace
from math import inf

from wellkept.items.drafts import Draft
from wellkept.storage.rows import RUN, Edge, Row, Selection
from wellkept.storage.scratch import Key, Scratch, Shelf, Value

_Identity = tuple[str, str, str]


class _MemoryShelf(dict[Key, Value]):
    """A `Shelf` in memory. Tags are never removed, so callers must recheck what they find."""

    def __init__(self) -> None:
        self._keys: dict[Hashable, dict[Key, int]] = defaultdict(dict)

    def tag(self, key: Key, tags: Iterable[Hashable], rank: int = 0) -> None:
        for tag in tags:
            self._keys[tag][key] = rank

    def tagged(self, tag: Hashable, above: float = -inf) -> list[Value]:
        ranks = self._keys.get(tag, {})
        return [self[key] for key, rank in ranks.items() if rank > above and key in self]


class Changes:
    def __init__(self) -> None:
        #: Rows to store, by id. Those in `deleted` are removed first.
        self.rows: _MemoryShelf[str, Row] | Shelf[str, Row] = _MemoryShelf()
        self.deleted: set[str] = set()
        #: Ids that were made for this write, under which nothing can be stored yet.
        self.new_ids: set[str] = set()
        #: Edges to store. Those in `unlinked`, and all at the items in `detached`, are removed
        #: first.
        self.edges: _MemoryShelf[_Identity, Edge] | Shelf[_Identity, Edge] = _MemoryShelf()
        self.unlinked: dict[_Identity, Edge] = {}
        self.detached: set[str] = set()
        #: Items whose passages are rebuilt from a draft, or removed if that is None.
        self.reindexed: dict[str, Draft | None] = {}
        #: Items that have changed, though their passages have not.
        self.touched: set[str] = set()
        #: For each item that is put, the row that was stored before this write, if any.
        self.originals: dict[str, Row | None] = {}
        #: Items whose history is deleted.
        self.histories_lost: set[str] = set()
        #: Sources that lost a derived item, and may have none left.
        self.uncited: set[str] = set()
        self._first_put: dict[tuple[str, str | None], int] = {}

    def put(self, row: Row, old: Row | None) -> None:
        if old and old.key != row.key:  # Another row of this write may be taking the old key.
            self.deleted.add(row.id)
        self.rows[row.id] = row
        self.originals.setdefault(row.id, old)
        self._first_put.setdefault((row.kind, row.parent), row.position or 0)
        fields = {field: getattr(row, field) for field in ("kind", "parent", "name", "position")}
        tags = [(row.kind, field, value) for field, value in fields.items() if value is not None]
        self.rows.tag(row.id, [*tags, (row.kind, "key", row.parent, row.key)], row.position or 0)

    def remove(self, ids: Set[str], edges: Iterable[Edge]) -> None:
        """Remove rows, given all the edges at them."""
        self.deleted.update(ids)
        for id in ids:
            self.rows.pop(id, None)
            self.originals.pop(id, None)
        for edge in edges:
            self.edges.pop(edge.identity, None)
            if edge.derived and edge.target not in ids:
                self.uncited.add(edge.target)
            self.detached.update(end for end in (edge.source, edge.target) if end in ids)

    def link(self, edge: Edge) -> None:
        if earlier := self.edges.get(edge.identity):
            edge = replace(edge, created_at=earlier.created_at)
        self.edges[edge.identity] = edge
        self.edges.tag(edge.identity, (edge.source, edge.target))

    def unlink(self, edge: Edge) -> None:
        self.edges.pop(edge.identity, None)
        self.unlinked[edge.identity] = edge
        if edge.derived:
            self.uncited.add(edge.target)

    def settles(self, id: str) -> bool:
        """Whether this write puts or removes the item, so that its stored row is out of date."""
        return id in self.rows or id in self.deleted

    def still_stored(self, rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if not self.settles(row.id)]

    def rows_with(self, kind: str, field: str, value: object, above: float = -inf) -> Iterator[Row]:
        rows = self.rows.tagged((kind, field, value), above)
        return (row for row in rows if (row.kind, getattr(row, field)) == (kind, value))

    def with_key(self, kind: str, parent: str, key: str) -> Iterator[Row]:
        rows = self.rows.tagged((kind, "key", parent, key))
        return (row for row in rows if (row.kind, row.parent, row.key) == (kind, parent, key))

    def selected(self, selection: Selection) -> list[Row]:
        """Return the rows to be stored that match a selection, in no order."""
        rows: Iterable[Row] = self.rows.values()
        if selection.kind:
            fields = "position", "name", "parent", "kind"
            narrowest = next(name for name in fields if getattr(selection, name) is not None)
            after = None if selection.newest_first else selection.after
            above = after if isinstance(after, int) else -inf
            if selection.completing:  # Earlier dry runs may have shelved a whole conversation.
                above = self._first_put.get((selection.kind, selection.parent), inf) - 2 * RUN - 1
            rows = self.rows_with(selection.kind, narrowest, getattr(selection, narrowest), above)
        return list(filter(selection.admits, rows))

    def edges_at(self, ids: Iterable[str], stored: Iterable[Edge]) -> Iterable[Edge]:
        """Apply these changes to some stored edges, and add the new edges at these items."""
        edges = {
            edge.identity: edge
            for edge in stored
            if edge.identity not in self.unlinked
            and self.detached.isdisjoint((edge.source, edge.target))
        }
        for identity, new in {e.identity: e for id in ids for e in self.edges.tagged(id)}.items():
            old = edges.get(identity)
            edges[identity] = replace(new, created_at=old.created_at) if old else new
        return edges.values()


@contextmanager
def shelved(scratch: Scratch, owner: str, space: str) -> Iterator[Changes]:
    """Load a space's unapplied changes from disk, and save them for the next dry run."""
    changes = Changes()
    changes.rows = Shelf(scratch, owner, space, "rows")
    changes.edges = Shelf(scratch, owner, space, "edges")
    removals: Shelf[str, tuple[set[str], set[str], dict[_Identity, Edge]]] = Shelf(scratch, owner)
    if earlier := removals.get(space):
        changes.deleted, changes.detached, changes.unlinked = earlier
    yield changes
    removals[space] = changes.deleted, changes.detached, changes.unlinked
