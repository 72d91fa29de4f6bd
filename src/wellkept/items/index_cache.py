"""The indexes of recently searched spaces."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field

from wellkept import limits
from wellkept.common.forks import ProcessLocal
from wellkept.recall.index.index import Index
from wellkept.recall.ranking.lineage import Lineage
from wellkept.storage.queries.spaces import SpaceState

# What an entry costs even when its index is empty.
_ENTRY_BYTES = 4 * limits.KIB


@dataclass(frozen=True)
class Snapshot:
    """A space's index at one version. It never changes, so any number of threads can rank on it."""

    index: Index
    state: SpaceState
    #: The last few items that were written, with their versions. A restore gives itself away here.
    latest: dict[str, int]
    #: Items that lack vectors in the store, and were embedded for this index alone.
    embedded: frozenset[str] = frozenset()
    #: Shared by all that were made from one load. Only the newest of them may be built upon.
    origin: object = field(default_factory=object)


class Entry:
    """What is cached of one space."""

    def __init__(self) -> None:
        #: Held while a snapshot is built from another, which takes no I/O.
        self.lock = threading.Lock()
        #: Held while a space of many pages is read, so that threads share one copy.
        self.loading = threading.Lock()
        self.snapshot: Snapshot | None = None
        #: Of a space that is too large to load, the passages that its last search looked at.
        self.sample: Index | None = None
        #: With the version of the space at which it was read.
        self.lineage = 0, Lineage()
        self.counted_bytes = 0

    @property
    def index(self) -> Index | None:
        snapshot = self.snapshot
        return snapshot.index if snapshot else self.sample

    @property
    def nbytes(self) -> int:
        index = self.index
        return _ENTRY_BYTES + self.lineage[1].nbytes + (0 if index is None else index.nbytes)


class IndexCache(ProcessLocal):
    """Bounded in bytes: the least recently used go first, and the newest always stays."""

    def entry(self, owner: str, space: str) -> Entry:
        key = owner, space
        with self._lock:
            if key not in self._entries:
                self._entries[key] = Entry()
            self._entries.move_to_end(key)
            return self._entries[key]

    def account_for(self, owner: str, space: str, entry: Entry) -> None:
        """Note an entry's new size, and make room for it."""
        size = entry.nbytes
        with self._lock:
            if self._entries.get((owner, space)) is entry:
                self._bytes += size - entry.counted_bytes
                entry.counted_bytes = size
            while self._bytes > limits.INDEX_CACHE_BYTES and len(self._entries) > 1:
                self._bytes -= self._entries.popitem(last=False)[1].counted_bytes

    def drop(self, owner: str | None = None, space: str | None = None) -> None:
        """Let go of one space's index, of one owner's, or of all."""
        with self._lock:
            owned = [key for key in self._entries if owner in (None, key[0])]
            for key in (key for key in owned if space in (None, key[1])):
                self._bytes -= self._entries.pop(key).counted_bytes

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()
        self._entries: OrderedDict[tuple[str, str], Entry] = OrderedDict()
        self._bytes = 0
