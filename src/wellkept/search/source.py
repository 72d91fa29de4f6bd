"""One space's part in a search."""

import math
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import NamedTuple

from wellkept.common import values
from wellkept.items.backlog import CATCH_UP_SECONDS
from wellkept.items.filters import Predicate
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.items.vectors import EmbedQuery
from wellkept.recall.index.index import Index
from wellkept.recall.ranking.lineage import ItemTest, Lineage
from wellkept.recall.ranking.query import Query
from wellkept.recall.ranking.question import in_first_person
from wellkept.recall.ranking.statistics import Statistics
from wellkept.search.candidates import Candidates
from wellkept.search.links import Describe, ask_for_links
from wellkept.search.missing_vectors import fill_in
from wellkept.search.refresh import Refresh, current_lineage
from wellkept.storage.large_space import LargeSpace
from wellkept.storage.owners import Owner
from wellkept.storage.rows import Row
from wellkept.storage.transaction import Later, Transaction

_NO_LINEAGE = Lineage()
# What a prompt takes from a large space besides the query's candidates.
_DISCLOSURES = 1500
_NEWEST = {"message": 200, "note": 300, "fact": 300}


class Gathered(NamedTuple):
    index: Index  # type: ignore[assignment]  # It hides tuple.index, which nothing calls.
    #: With its vector and its filter.
    query: Query
    #: Those of the whole space, if the index has only part of it.
    statistics: Statistics | None


class Source:
    def __init__(
        self, space: Space, tx: Transaction, query: Query, accepts: Predicate | None
    ) -> None:
        self.space = space
        self.reader = Reader(tx.as_owner(space.owner), space.name)
        self._query, self._accepts = query, accepts
        self._entry = space.store.indexes.entry(space.owner, space.name)
        #: Once refreshed, all of the space, unless it is too large to load.
        self.index = self._entry.index or Index(None)
        self._large: LargeSpace | None = None
        self._lineage: Lineage | None = None
        self._passes: ItemTest | None = None

    def wording(self) -> str:
        """What is embedded for the query, which depends on who speaks in the space."""
        query = self._query
        return (
            query.text if query.by_similarity else in_first_person(query.text, self.index.speaking)
        )

    def refresh(self, model: str | None, *, embeds: bool) -> Callable[[], None]:
        """Ask for what has changed. The function that is returned takes the reply in."""
        refresh, update_filter = Refresh(self.reader, self._entry, model), self._ask_lineage()

        def finish() -> None:
            update_filter()
            self._take_in(refresh, model, embeds)

        return finish

    def candidates(self, query: Query, embed: EmbedQuery) -> Gathered:
        """Returns what to rank: all of the space, or what a large one proposes."""
        if self._large is None and not len(self.index):
            return Gathered(self.index, query, None)
        query, wording = self._own(query, embed), self.wording()
        if self._large is None:
            return Gathered(self.index, query, None)
        candidates = Candidates(self._large, query)
        self.index = self._entry.sample = candidates.index
        if self.wording() != wording:
            candidates = Candidates(self._large, query := self._own(query, embed))
        self._account()
        statistics = candidates.complete()
        return Gathered(candidates.index, query, statistics)

    def gather(self, query: Query, embed: EmbedQuery) -> Gathered:
        """Returns what a prompt can draw on: all of the space, or enough of a large one."""
        query = self._own(query, embed)
        if (large := self._large) is None:
            return Gathered(self.index, query, None)
        newest = (large.newest(kind, count) for kind, count in _NEWEST.items())
        candidates = Candidates(large, query, large.disclosures(_DISCLOSURES), *newest)
        statistics = candidates.complete()
        self._entry.sample = self.index = candidates.index
        self._account()
        return Gathered(self.index, query, statistics)

    def restrict_to(self, ids: Container[str]) -> None:
        """Rank only these items from now on. It is for a search that has no filter of its own."""
        self._passes = lambda id, metadata: id in ids

    def read(self, ids: Sequence[str]) -> Later[dict[str, Row]]:
        """Ask for rows. They may be newer than the index, so the filter is applied again."""
        self.reader.want_ids(ids)
        update_filter = self._ask_lineage()

        def rows() -> dict[str, Row]:
            update_filter()
            return {id: row for id, row in self.reader.get_many(ids).items() if self.passes(row)}

        return rows

    def read_links(self, ids: list[str]) -> Describe:
        """Ask for the links of those that are entities, if any can be."""
        kinds = (KINDS[name] for name in self._query.kinds)
        if not any(kind.linked and self.may_have(kind) for kind in kinds):
            return lambda found, passes: {}
        return ask_for_links(self.reader, ids, self._query.text)

    def may_have(self, kind: Kind[Item]) -> bool:
        """Whether the refreshed space may hold items of this kind."""
        return self._large is not None or kind.name in self.index.kinds

    def passes(self, row: Row) -> bool:
        """Whether a row passes the filter on metadata, as it stood at the last read."""
        return self._passes is None or self._passes(row.id, row.metadata_json)

    def _own(self, query: Query, embed: EmbedQuery) -> Query:
        """The query with this space's vector, filter and retention."""
        cutoffs = {k: values.to_microseconds(at) for k, at in self.reader.retention.cutoffs.items()}
        vector = embed(self.wording())[0]
        return replace(query, vector=vector, accepts=self._passes, cutoffs=cutoffs)

    def _take_in(self, refresh: Refresh, model: str | None, embeds: bool) -> None:
        space, entry, tx = self.space, self._entry, self.reader.tx
        if (state := refresh.state()) is None:
            # A space that was here has been erased, and its owner's others with it.
            space.store.indexes.drop(space.owner, None if len(self.index) else space.name)
            self.index = Index(model)
            return
        history, size = refresh.history(state), refresh.size(state)
        self._large = tx.storage.large_space(tx, space.name, history, model, size)
        if self._large:
            refresh.unload()
            return
        snapshot = refresh.snapshot(state)
        # No reindex is on its way to a namespace, which may have a model of its own.
        if embeds and (state.awaits_vectors or Owner.NAMESPACE.tags(space.owner)):
            # Keywords find what there is no time for, unless similarity alone counts.
            seconds = math.inf if self._query.by_similarity else CATCH_UP_SECONDS
            snapshot = fill_in(self.reader, space.store.vectors, entry, snapshot, seconds)
        self.index = snapshot.index
        self._account()

    def _ask_lineage(self) -> Callable[[], None]:
        accepts = self._accepts
        is_needed = accepts and any(KINDS[kind].has_sources for kind in self._query.kinds)
        reply = current_lineage(self.reader, self._entry) if is_needed else lambda: _NO_LINEAGE

        def update_filter() -> None:
            if accepts and (lineage := reply()) is not self._lineage:
                self._lineage, self._passes = lineage, lineage.test(accepts)

        return update_filter

    def _account(self) -> None:
        self.space.store.indexes.account_for(self.space.owner, self.space.name, self._entry)
