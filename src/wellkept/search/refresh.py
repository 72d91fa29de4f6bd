"""Bringing a space's cached index up to date, by fetching only what has changed."""

import heapq
from dataclasses import replace
from functools import partial
from operator import itemgetter

from wellkept import limits
from wellkept.common import interrupts
from wellkept.items.index_cache import Entry, Snapshot
from wellkept.items.reader import Reader
from wellkept.recall.index.index import Index
from wellkept.recall.ranking.lineage import Lineage
from wellkept.storage.queries import lineage, passages, spaces
from wellkept.storage.queries.passages import Changed, Page
from wellkept.storage.queries.spaces import SpaceState
from wellkept.storage.transaction import Later

_LATEST_KEPT = 16
_ANY_VERSION = 2**62


class Refresh:
    """Making it asks for all that a warm cache or a small space needs, without waiting."""

    def __init__(self, reader: Reader, entry: Entry, model: str | None) -> None:
        self._reader, self._entry, self._model = reader, entry, model
        tx, space, cached = reader.tx, reader.space, entry.snapshot
        self._base = cached if cached and cached.index.model == model else None
        self._changed: Later[Changed | None] = lambda: None
        self._first_page: Later[Page] | None = None
        self.state = spaces.state(tx, space)
        version = self._base.state.version if self._base else _ANY_VERSION
        self._latest = passages.latest(tx, space, version, _LATEST_KEPT)
        if self._base:
            self._changed = passages.changed_since(tx, space, model, version)
        elif entry.sample is None:
            self._first_page = passages.page(tx, space, model)
        self._witness = entry.witness
        self._up_to_witness = self._witness and passages.latest(tx, space, self._witness, 1)

    def history(self, state: SpaceState) -> object:
        """Returns a value that changes when a space that isn't loaded is restored or renewed."""
        if not (self._up_to_witness and self._witness in self._up_to_witness().values()):
            self._entry.history = object()
        return state.epoch, self._entry.history

    def unload(self) -> None:
        """Note that the space is too large to load."""
        witness = max(self._latest().values(), default=None)
        with self._entry.lock:
            self._entry.snapshot, self._entry.witness = None, witness

    def size(self, state: SpaceState) -> int | None:
        """About how many passages the space has, if what was fetched tells."""
        base, changed = self._base, self._changed()
        if base and changed and self._continues(base, state, changed):
            return len(base.index)
        page = self._first_page and self._first_page()
        return len(page.rows) if page and page.last is None else None

    def snapshot(self, state: SpaceState) -> Snapshot:
        """Returns the index at the given state, or a later one."""
        base, changed = self._base, self._changed()
        if base and changed and self._continues(base, state, changed):
            with self._entry.lock:
                newest = self._entry.snapshot
                if newest and newest.origin is base.origin:
                    return self._advance(newest, state, changed)
        if self._first_page and self._first_page().last is None:
            return self._load(state)
        interrupts.owe(release := partial(self._entry.loading.give_back, self))
        try:
            # If another thread's load takes too long, this one makes its own.
            self._entry.loading.take(self, None, limits.LOCK_WAIT_SECONDS)
            newest = self._entry.snapshot
            if newest and newest.state == state and newest.index.model == self._model:
                return newest
            return self._load(state)
        finally:
            interrupts.settle(release)

    def _continues(self, base: Snapshot, state: SpaceState, changed: Changed) -> bool:
        """Whether the store's history still leads through the cached version.

        After a restore it doesn't, and the cache then knows a later write than the store does.
        """
        if base.state.epoch != state.epoch or base.state.version > state.version:
            return False
        standing = [version for id, version in base.latest.items() if id not in changed.versions]
        return max(standing, default=None) == max(self._latest().values(), default=None)

    def _advance(self, newest: Snapshot, state: SpaceState, changed: Changed) -> Snapshot:
        if newest.state.version >= state.version:
            return newest
        written = (self._latest() | changed.versions).items()
        self._entry.snapshot = None  # So that an interruption leads to a reload.
        self._entry.snapshot = advanced = replace(
            newest,
            index=newest.index.changed(changed.versions, changed.rows),
            state=state,
            latest=dict(heapq.nlargest(_LATEST_KEPT, written, key=itemgetter(1))),
            embedded=newest.embedded.difference(changed.versions),
        )
        return advanced

    def _load(self, state: SpaceState) -> Snapshot:
        """Later pages may be newer than `state`. The next refresh fetches those changes again."""
        tx, space, index = self._reader.tx, self._reader.space, Index(self._model)
        latest = passages.latest(tx, space, state.version, _LATEST_KEPT) if self._base else None
        page = (self._first_page or passages.page(tx, space, self._model))()
        index.add(page.rows)
        while page.last is not None:
            page = passages.page(tx, space, self._model, page.last)()
            index.add(page.rows)
        loaded = Snapshot(index, state, (latest or self._latest)())
        with self._entry.lock:
            self._entry.snapshot, self._entry.sample, self._entry.witness = loaded, None, None
        return loaded


def current_lineage(reader: Reader, entry: Entry) -> Later[Lineage]:
    """Ask for the space's lineage, which the database sends only if the cached one is outdated."""
    version, cached = entry.lineage
    state = spaces.state(reader.tx, reader.space)
    sources = lineage.sources(reader.tx, reader.space, unless_at=version)

    def current() -> Lineage:
        if (found := state()) is None or found.version == version:
            return cached
        entry.lineage = found.version, (read := Lineage(sources()))
        return read

    return current
