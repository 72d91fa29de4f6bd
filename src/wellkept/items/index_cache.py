"""The indexes of recently searched spaces."""

import threading
from dataclasses import dataclass, field

from wellkept import limits
from wellkept.common.lru import Lru
from wellkept.common.slots import Slots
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
    #: The last few items written, with their versions, for detecting a restore from a backup.
    latest: dict[str, int]
    #: Items that lack vectors in the store, and were embedded for this index alone.
    embedded: frozenset[str] = frozenset()
    #: Shared by the snapshots that descend from one load. Only the newest may be extended.
    origin: object = field(default_factory=object)


class Entry:
    """What is cached of one space."""

    def __init__(self) -> None:
        #: Held while a snapshot is built from another, which takes no I/O.
        self.lock = threading.Lock()
        #: Held while a space of many pages is read, so that threads share one copy.
        self.loading = Slots(1)
        self.snapshot: Snapshot | None = None
        #: For a space too large to load: the passages that its last search examined.
        self.sample: Index | None = None
        #: For such a space: the version of its newest passage then. If that is gone, it was
        #: restored.
        self.witness: int | None = None
        #: Replaced after such a restore, which invalidates what is known of the space's size.
        self.history = object()
        #: The sources of derived items, with the version of the space at which they were read.
        self.lineage = 0, Lineage()

    @property
    def index(self) -> Index | None:
        snapshot = self.snapshot
        return snapshot.index if snapshot else self.sample

    @property
    def nbytes(self) -> int:
        index = self.index
        return _ENTRY_BYTES + self.lineage[1].nbytes + (0 if index is None else index.nbytes)


class IndexCache:
    """An LRU cache of spaces' indexes, bounded in bytes."""

    def __init__(self) -> None:
        self._entries = Lru[tuple[str, str], Entry](Entry)

    def entry(self, owner: str, space: str) -> Entry:
        return self._entries.get((owner, space))

    def account_for(self, owner: str, space: str, entry: Entry) -> None:
        """Note an entry's new size, and make room for it."""
        self._entries.resize((owner, space), entry, entry.nbytes, limits.INDEX_CACHE_BYTES)

    def drop(self, owner: str | None = None, space: str | None = None) -> None:
        """Evict one space's index, all of one owner's, or all."""
        for key in self._entries.held():
            if owner in (None, key[0]) and space in (None, key[1]):
                self._entries.drop(key)
