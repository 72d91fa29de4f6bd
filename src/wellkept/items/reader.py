"""Reading one space within a transaction. An expired item is never returned.

Each read costs a round trip, unless it was announced: a `want_` method asks for something without
waiting, and all that is wanted arrives together with the next read.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from wellkept.common import values
from wellkept.common.json_fields import fields_of
from wellkept.items.changes import Changes
from wellkept.items.drafts import Draft
from wellkept.items.filters import Predicate
from wellkept.items.kinds import Item, Kind
from wellkept.items.known import Known, goes_by_name
from wellkept.items.read_cache import ReadCache
from wellkept.items.retention import Retention
from wellkept.policy.stored import watch
from wellkept.recall.ranking.lineage import Lineage
from wellkept.storage.digests import indexable
from wellkept.storage.queries import lineage, links
from wellkept.storage.rows import Edge, Mark, Row, Selection
from wellkept.storage.transaction import Transaction

_PAGE = 1000
#: The value of `expected` for a caller that will read every row.
ALL = 20_000


class _Lookups(NamedTuple):
    """The values by which drafts are matched: ids, keys by kind and parent, and names by kind."""

    ids: list[str]
    keys: dict[tuple[str, str], list[str]]
    names: dict[str, list[str]]


class Reader:
    def __init__(self, tx: Transaction, space: str) -> None:
        self.tx = tx
        self.space = space
        self.now = values.now()
        self.policy = watch(tx)
        self.retention = Retention(tx, space, self.now, self.policy)
        self._cache = ReadCache(tx, space, self.now)
        #: What a batch has decided so far, which its reads must see. A plain reader has none.
        self._changes = Changes()

    def want_ids(self, ids: Iterable[str]) -> None:
        self._cache.ids.want(id for id in ids if not self._changes.settles(id))

    def want_keys(self, kind: Kind[Item], keys: Iterable[str], parent: str = "") -> None:
        self._cache.keys(kind.name, parent).want(keys)

    def want_scan(self, selection: Selection, expected: int | None = None) -> None:
        """Ask for the first page of a scan."""
        self._cache.want_page(_indexed(selection), _start(selection), _page_size(expected))

    def want_edges_from(self, ids: Collection[str]) -> None:
        self._cache.outgoing().want(ids)

    def want_edges_derived_from(self, ids: Collection[str]) -> None:
        self._cache.incoming(derived=True).want(ids)

    def want_edges_at(self, ids: Collection[str]) -> None:
        for memo in self._cache.edge_memos():
            memo.want(ids)

    def want_edges_between(
        self, pairs: Iterable[tuple[str, str]], *, derived: bool = False
    ) -> None:
        self._cache.pairs(derived=derived).want(pairs)

    def want_known(self, drafts: Sequence[Draft]) -> None:
        self._want(self._lookups(drafts))

    def learn(self, ids: Iterable[str], found: Mapping[str, Row]) -> None:
        """Cache the rows that a caller's own query found for these ids. The rest don't exist."""
        for id in ids:
            self._cache.ids.learn(id, [found[id]] if id in found else [])

    def get(self, id: str, kind: Kind[Item] | None = None) -> Row | None:
        row = self.get_many([id]).get(id)
        return row if row and (kind is None or row.kind == kind.name) else None

    def get_many(self, ids: Iterable[str]) -> dict[str, Row]:
        return {row.id: row for row in self._live(self._by_ids(list(ids)))}

    def by_key(self, kind: Kind[Item], key: str, parent: str = "") -> Row | None:
        return self.by_keys(kind, [key], parent).get(key)

    def by_keys(self, kind: Kind[Item], keys: Sequence[str], parent: str = "") -> dict[str, Row]:
        return {str(row.key): row for row in self._live(self._by_keys(kind.name, parent, keys))}

    def even_if_expired(self, kind: Kind[Item], key: str, parent: str) -> Row | None:
        """Like `by_key`, but also return an expired item, which writes must still update."""
        return next(iter(self._by_keys(kind.name, parent, [key])), None)

    def sources(self, ids: Iterable[str]) -> dict[str, Row]:
        """Like `get_many`, but also return expired items, which still count as sources."""
        return {row.id: row for row in self._by_ids(list(ids))}

    def scan(
        self,
        selection: Selection,
        *,
        accept: Callable[[Row], bool] | None = None,
        limit: int | None = None,
        expected: int | None = None,
    ) -> Iterator[Row]:
        """Yield the selected rows that pass `accept`. Consume them before the transaction ends.

        Rows are read in pages, and `expected` is the size of the first.
        """
        rows = self._paged(_indexed(selection), _page_size(expected or limit))
        return islice(filter(accept, rows), limit)

    def first_page(self, selection: Selection, size: int) -> list[Row]:
        """Return the first `size` stored rows, with this batch's changes. Never read further."""
        stored, _ = self._cache.page(_indexed(selection), _start(selection), size)
        self.learn(ids := [row.id for row in stored], dict(zip(ids, stored, strict=True)))
        return list(self.get_many(ids).values())

    def matching(self, kind: Kind[Item], matches: Predicate | None) -> Callable[[Row], bool] | None:
        """Turn a test of metadata into a test of a kind's rows, which checks their sources too.

        The sources are fetched with the next read.
        """
        if matches is None:
            return None
        if not kind.has_sources:
            return lambda row: matches(fields_of(row.metadata_json))
        sources = lineage.sources(self.tx, self.space)
        passes = cache(lambda: Lineage(sources()).test(matches))
        return lambda row: passes()(row.id, row.metadata_json)

    def edges_from(self, ids: Collection[str]) -> list[Edge]:
        """Return the edges that start at any of the items. All edges come oldest first."""
        sources = set(ids)
        edges = self._edges(ids, self._cache.outgoing().get(ids))
        return [edge for edge in edges if edge.source in sources]

    def edges_at(self, ids: Collection[str]) -> list[Edge]:
        """Return the edges that start or end at any of the items."""
        self.want_edges_at(ids)
        return self._edges(ids, (e for memo in self._cache.edge_memos() for e in memo.get(ids)))

    def edges_derived_from(self, ids: Collection[str]) -> list[Edge]:
        targets = set(ids)
        edges = self._edges(ids, self._cache.incoming(derived=True).get(ids))
        return [edge for edge in edges if edge.derived and edge.target in targets]

    def edges_between(
        self, pairs: Iterable[tuple[str, str]], *, derived: bool = False
    ) -> list[Edge]:
        wanted = dict.fromkeys(pairs)
        stored = self._cache.pairs(derived=derived).get(wanted)
        edges = self._edges({source for source, _ in wanted}, stored)
        return [e for e in edges if e.derived == derived and (e.source, e.target) in wanted]

    def known(self, drafts: Sequence[Draft]) -> Known:
        """Look up the stored items that the drafts may replace."""
        self.want_known(drafts)
        self.redact(drafts)
        return Known(self._live(self._rows_for(drafts)))

    def redact(self, drafts: Iterable[Draft]) -> None:
        """Redact the drafts in place, if the policy requires it."""
        for draft in drafts:
            if self.policy().redact:
                draft.redact()

    def unstored(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Return the drafts whose passages aren't stored yet."""
        known = self.known(drafts)
        return [
            d
            for d in drafts
            if not (
                (old := known.match(d)) and (d.changes_nothing_in(old) or d.has_passages_of(old))
            )
        ]

    def _rows_for(self, drafts: Sequence[Draft]) -> list[Row]:
        """Return the rows that the drafts may replace, including expired ones."""
        self._want(lookups := self._lookups(drafts))
        rows = self._by_ids(lookups.ids)
        for (kind, parent), keys in lookups.keys.items():
            rows += self._by_keys(kind, parent, keys)
        for kind, names in lookups.names.items():
            rows += self._current(self._cache.names(kind).get(names))
            rows += (row for name in names for row in self._changes.rows_with(kind, "name", name))
        return rows

    def _lookups(self, drafts: Sequence[Draft]) -> _Lookups:
        lookups = _Lookups([d.id for d in drafts if d.id], defaultdict(list), defaultdict(list))
        for draft in drafts:
            if draft.key is not None and not (draft.id and self._is_at_hand(draft.id)):
                lookups.keys[draft.kind.name, draft.parent].append(draft.key)
            elif goes_by_name(draft):
                lookups.names[draft.kind.name].append(str(draft.name))
        return lookups

    def _want(self, lookups: _Lookups) -> None:
        self.want_ids(lookups.ids)
        for (kind, parent), keys in lookups.keys.items():
            self._cache.keys(kind, parent).want(keys)
        for kind, names in lookups.names.items():
            self._cache.names(kind).want(names)

    def _is_at_hand(self, id: str) -> bool:
        is_known = self._changes.settles(id) or self._cache.ids.knows(id)
        return is_known and self.get(id) is not None

    def _by_ids(self, ids: Sequence[str]) -> list[Row]:
        changes = self._changes
        stored = self._cache.ids.get(id for id in ids if not changes.settles(id))
        return stored + [changes.rows[id] for id in ids if id in changes.rows]

    def _by_keys(self, kind: str, parent: str, keys: Sequence[str]) -> list[Row]:
        changed = (row for key in keys for row in self._changes.with_key(kind, parent, key))
        return [*self._current(self._cache.keys(kind, parent).get(keys)), *changed]

    def _paged(self, selection: Selection, size: int) -> Iterator[Row]:
        after = _start(selection)
        while True:
            stored, has_more = self._cache.page(selection, after, size)
            last = selection.mark(stored[-1]) if has_more else None
            yield from self._live(self._merged(selection, self._current(stored), after, last))
            if last is None:
                return
            after, size = last, max(size, min(size * 4, _PAGE))

    def _merged(
        self, selection: Selection, stored: list[Row], after: Mark | None, last: Mark | None
    ) -> list[Row]:
        """Merge a page of stored rows with the changed rows in the same range."""
        changed = [
            row
            for row in self._changes.selected(selection)
            if (after is None or selection.follows(selection.mark(row), after))
            and (last is None or not selection.follows(selection.mark(row), last))
        ]
        if not changed:
            return stored
        return sorted(stored + changed, key=selection.mark, reverse=selection.newest_first)

    def _edges(self, ids: Collection[str], stored: Iterable[Edge]) -> list[Edge]:
        return links.oldest_first(self._changes.edges_at(ids, stored))

    def _current(self, stored: list[Row]) -> list[Row]:
        """Leave out the rows that this transaction has changed."""
        return stored

    def _live(self, rows: list[Row]) -> Iterator[Row]:
        hides = self.retention.hides
        return (row for row in rows if not (row.has_expired(self.now) or hides(row)))


def _indexed(selection: Selection) -> Selection:
    name = selection.name
    return selection if name is None else replace(selection, name=indexable(name))


def _start(selection: Selection) -> Mark | None:
    return None if selection.after is None else (selection.after,)


def _page_size(expected: int | None) -> int:
    return min(expected or _PAGE, ALL)
