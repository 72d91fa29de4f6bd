"""An open store and its spaces: the doors to reading and to the write path."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from wellkept.items import backlog
from wellkept.items.batch import Batch
from wellkept.items.changes import shelved
from wellkept.items.drafts import Draft
from wellkept.items.index_cache import IndexCache
from wellkept.items.reader import Reader
from wellkept.items.sweep import Sweeper
from wellkept.items.vectors import Vector, Vectors
from wellkept.storage.base import Storage
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Row
from wellkept.storage.scratch import Scratch

# Past this many texts, or characters under a key, a round trip to look for a repeated write costs
# less than embedding one.
_TEXTS_WORTH_A_LOOK, _CHARACTERS_WORTH_A_LOOK = 4, 3000


@dataclass(frozen=True)
class Store:
    storage: Storage
    vectors: Vectors
    indexes: IndexCache = field(default_factory=IndexCache)
    sweeper: Sweeper = field(default_factory=Sweeper)


@dataclass(frozen=True)
class Space:
    """One space of one owner. Making it does no I/O. Never open a transaction inside a write."""

    store: Store
    owner: str
    name: str

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.store.storage.read(self.owner) as tx:
            yield Reader(tx, self.name)

    @contextmanager
    def write(self, expected: Sequence[Draft] = ()) -> Iterator[Batch]:
        """Open a batch that commits when the block ends.

        The model never runs under the lock: the expected drafts are embedded before it is taken,
        and any other new text once it has been released.
        """
        asked = self._texts_to_embed(expected)
        vectors = self.store.vectors.for_passages(asked)
        with self.batch(vectors) as batch:
            batch.want_to_put(expected)
            before = spaces.state(batch.tx, self.name) if vectors else lambda: None
            yield batch
        if batch.lacking_vectors and self.store.vectors.embedder and (vectors or not asked):
            backlog.try_to_embed(self, sorted(batch.lacking_vectors))
        if (state := before()) and state.awaits_vectors:
            backlog.catch_up(self)
        self.store.sweeper.after_write(self.store.storage, expected)

    @contextmanager
    def dry_run(self, scratch: Scratch) -> Iterator[Batch]:
        """Open a batch that decides as a write would, but takes no lock and changes nothing.

        It sees what earlier dry runs with the same `scratch` would have changed.
        """
        changes = shelved(scratch, self.owner, self.name)
        with self.store.storage.read(self.owner) as tx, changes as earlier:
            yield Batch(tx, self.name, dry_run=earlier)

    @contextmanager
    def revise(
        self, find: Callable[[Reader], Row], redraft: Callable[[Row], Draft]
    ) -> Iterator[tuple[Batch, Draft]]:
        """Open a batch for updating one item, and give it with the item's new draft.

        The new text is embedded first, so no lock is held meanwhile.
        """
        with self.read() as reader:
            seen = find(reader)
        draft = redraft(seen)
        with self.write([] if draft.has_passages_of(seen) else [draft]) as batch:
            batch.want_to_change([seen])
            yield batch, draft if (row := find(batch)) == seen else redraft(row)

    def add(self, drafts: Sequence[Draft]) -> list[Row]:
        if not drafts:
            return []
        with self.write(drafts) as batch:
            return batch.put_many(drafts)

    @contextmanager
    def batch(self, vectors: dict[str, Vector]) -> Iterator[Batch]:
        """Open a batch that uses these vectors, and does no embedding of its own."""
        with self.store.storage.write(self.owner) as tx:
            with Batch(tx, self.name, usable := dict(vectors)) as batch:
                model_changed = self.store.vectors.watch(tx)
                yield batch
                if model_changed():  # Another process has reindexed the store.
                    usable.clear()
            tx.discard_if_unchanged()

    def _texts_to_embed(self, drafts: Sequence[Draft]) -> list[str]:
        """Also analyses them, which is better done before the lock is taken."""
        count = sum(bool(draft.text) for draft in drafts)
        characters = sum(len(draft.text) for draft in drafts if draft.key or draft.id)
        is_much = count > _TEXTS_WORTH_A_LOOK or characters > _CHARACTERS_WORTH_A_LOOK
        if is_much and self.store.vectors.embedder:
            with self.read() as reader:
                drafts = reader.unstored(drafts)
        texts = [text for draft in drafts for text in draft.texts_to_embed()]
        return texts if self.store.vectors.embedder else []
