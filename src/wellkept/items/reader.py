"""Reading one space within a transaction. An expired item is never returned."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from wellkept import values
from wellkept.items.drafts import Draft
from wellkept.items.filters import Predicate
from wellkept.items.kinds import Item, Kind
from wellkept.recall.lineage import Lineage
from wellkept.storage import items, lineage, links
from wellkept.storage.base import Transaction
from wellkept.storage.digests import indexable
from wellkept.storage.items import Row, Selection
from wellkept.storage.links import Edge


class Known:
    """Rows by everything that can identify them, to tell which one a draft stands for."""

    def __init__(self) -> None:
        self._rows: dict[tuple[object, ...], Row] = {}

    def add(self, row: Row) -> None:
        self._rows[row.id,] = row
        if row.key is None:
            self._rows[row.kind, row.name] = self._rows[row.kind, row.name, row.at] = row
        else:
            self._rows[row.kind, row.parent, row.key] = row

    def match(self, draft: Draft) -> Row | None:
        if found := self._rows.get((draft.id,)):
            return found
        if draft.key is not None:
            return self._rows.get((draft.kind.name, draft.parent, draft.key))
        if not _goes_by_name(draft):
            return None
        name = draft.kind.name, draft.name
        return self._rows.get(name if draft.at is None else (*name, draft.when))


def _goes_by_name(draft: Draft) -> bool:
    return draft.kind.distinct and draft.key is None and draft.id is None and draft.name is not None


class Reader:
    def __init__(self, tx: Transaction, space: str) -> None:
        self.tx = tx
        self.space = space
        self.now = values.now()

    def get(self, id: str, kind: Kind[Item] | None = None) -> Row | None:
        row = self.get_many([id]).get(id)
        return row if row and (kind is None or row.kind == kind.name) else None

    def get_many(self, ids: Sequence[str]) -> dict[str, Row]:
        return {row.id: row for row in self._live(items.by_ids(self.tx, self.space, ids))}

    def by_key(self, kind: Kind[Item], key: str, parent: str = "") -> Row | None:
        return self.by_keys(kind, [key], parent).get(key)

    def by_keys(self, kind: Kind[Item], keys: Sequence[str], parent: str = "") -> dict[str, Row]:
        found = items.by_keys(self.tx, self.space, kind.name, parent, keys)
        return {str(row.key): row for row in self._live(found)}

    def scan(
        self,
        selection: Selection,
        *,
        accept: Callable[[Row], bool] | None = None,
        limit: int | None = None,
        expected: int | None = None,
    ) -> Iterator[Row]:
        """The selected rows that are accepted. Consume them before the transaction ends.

        A caller that will stop early says how many rows it has `expected` to read.
        """
        rows = items.scan(self.tx, self.space, _indexed(selection), self.now, expected or limit)
        return islice(filter(accept, rows), limit)

    def matching(self, kind: Kind[Item], matches: Predicate | None) -> Callable[[Row], bool] | None:
        """A test of a kind's rows: their metadata must match, and so must their sources'."""
        if matches is None:
            return None
        if not kind.has_sources:
            return lambda row: matches(row.metadata)
        passes = Lineage(lineage.sources(self.tx, self.space)).test(matches)
        return lambda row: passes(row.id, row.metadata_json)

    def edges_from(self, ids: Sequence[str]) -> list[Edge]:
        return links.outgoing(self.tx, self.space, ids)

    def edges_at(self, ids: Sequence[str]) -> list[Edge]:
        """The edges that start or end at any of the items."""
        return links.touching(self.tx, self.space, ids)

    def edges_derived_from(self, ids: Sequence[str]) -> list[Edge]:
        return links.derived_from(self.tx, self.space, ids)

    def edges_between(
        self, pairs: Iterable[tuple[str, str]], *, derived: bool = False
    ) -> list[Edge]:
        return list(links.between(self.tx, self.space, pairs, derived=derived))

    def known(self, drafts: Sequence[Draft]) -> Known:
        """The stored items that the drafts may stand for."""
        known = Known()
        for row in self._live(self._rows_for(drafts)):
            known.add(row)
        return known

    def unstored(self, drafts: Sequence[Draft]) -> list[Draft]:
        """The drafts that would add or change something."""
        known = self.known(drafts)
        return [d for d in drafts if not ((old := known.match(d)) and d.changes_nothing_in(old))]

    def _rows_for(self, drafts: Sequence[Draft]) -> list[Row]:
        """The rows that the drafts may stand for, expired or not, in a few queries."""
        keys: dict[tuple[str, str], list[str]] = defaultdict(list)
        names: dict[str, list[str]] = defaultdict(list)
        for draft in drafts:
            if draft.key is not None:
                keys[draft.kind.name, draft.parent].append(draft.key)
            elif _goes_by_name(draft):
                names[draft.kind.name].append(str(draft.name))
        rows = items.by_ids(self.tx, self.space, [draft.id for draft in drafts if draft.id])
        for (kind, parent), wanted in keys.items():
            rows += items.by_keys(self.tx, self.space, kind, parent, wanted)
        for kind, wanted in names.items():
            rows += items.by_names(self.tx, self.space, kind, wanted)
        return rows

    def _live(self, rows: list[Row]) -> Iterator[Row]:
        return (row for row in rows if not row.has_expired(self.now))


def _indexed(selection: Selection) -> Selection:
    name = selection.name
    return selection if name is None else replace(selection, name=indexable(name))
