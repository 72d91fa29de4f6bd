"""Indexes of recently searched spaces, kept current by fetching only what changed."""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from wellkept import limits
from wellkept.forks import ProcessLocal
from wellkept.recall.index import Index
from wellkept.recall.lineage import Lineage
from wellkept.storage import lineage, passages
from wellkept.storage.base import Transaction
from wellkept.storage.spaces import SpaceState

# What an entry costs even when its index is empty.
_ENTRY_BYTES = 4 * limits.KIB


class CachedIndex:
    def __init__(self, space: str) -> None:
        self.lock = threading.Lock()
        self.counted_bytes = 0
        self._space = space
        self.index = Index(None)
        self._state: SpaceState | None = None
        self._lineage = Lineage()
        self._lineage_state: SpaceState | None = None

    @property
    def nbytes(self) -> int:
        return _ENTRY_BYTES + self.index.nbytes + self._lineage.nbytes

    @property
    def loaded(self) -> int:
        """How many passages it has, if it has the whole space."""
        return len(self.index) if self._state else 0

    def keep_part(self, index: Index) -> Index:
        """Hold some passages of a space that is too large to load, in place of all of them."""
        self.index, self._state = index, None
        return index

    def current(self, tx: Transaction, state: SpaceState, model: str | None) -> Index:
        """The index as of the transaction's snapshot."""
        # Forgotten until the work is done, so that an interrupted refresh leads to a reload.
        known, self._state = self._state, None
        if (
            known is None
            or known.epoch != state.epoch
            or known.version > state.version
            or self.index.model != model
        ):
            self.index = Index(model)
            for page in passages.index_rows(tx, self._space, model):
                self.index.add(page)
        elif known.version < state.version:
            changed = passages.changed_items(tx, self._space, known.version)
            self.index.remove(changed)
            for page in passages.index_rows_of(tx, self._space, model, changed):
                self.index.add(page)
        self._state = state
        return self.index

    def lineage(self, tx: Transaction, state: SpaceState) -> Lineage:
        """The space's lineage as of the transaction's snapshot. Any write has it read again."""
        if self._lineage_state != state:
            self._lineage, self._lineage_state = Lineage(lineage.sources(tx, self._space)), state
        return self._lineage


class IndexCache(ProcessLocal):
    """Bounded in bytes: the least recently used go first, and the newest always stays."""

    @contextmanager
    def hold(self, owner: str, space: str) -> Iterator[CachedIndex]:
        """Take an entry before opening the transaction, whose snapshot is then never older."""
        key = owner, space
        with self._lock:
            if key not in self._entries:
                self._entries[key] = CachedIndex(space)
            self._entries.move_to_end(key)
            entry = self._entries[key]
        with entry.lock:
            try:
                yield entry
            finally:
                self._account_for(key, entry)

    def drop(self, owner: str | None = None, space: str | None = None) -> None:
        """Let go of one space's index, of one owner's, or of all."""
        with self._lock:
            owned = [key for key in self._entries if owner in (None, key[0])]
            for key in (key for key in owned if space in (None, key[1])):
                self._bytes -= self._entries.pop(key).counted_bytes

    def _account_for(self, key: tuple[str, str], entry: CachedIndex) -> None:
        size = entry.nbytes
        with self._lock:
            if self._entries.get(key) is entry:
                self._bytes += size - entry.counted_bytes
                entry.counted_bytes = size
            while self._bytes > limits.INDEX_CACHE_BYTES and len(self._entries) > 1:
                self._bytes -= self._entries.popitem(last=False)[1].counted_bytes

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[tuple[str, str], CachedIndex] = OrderedDict()
        self._bytes = 0
