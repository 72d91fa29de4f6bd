"""An open store and its spaces: the doors to reading and to the write path."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from wellkept.errors import Unavailable, warn
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.items.sweep import Sweeper
from wellkept.items.vectors import Vector, Vectors
from wellkept.recall.cache import IndexCache
from wellkept.storage.base import Storage
from wellkept.storage.items import Row

# Past this many texts or characters, looking for a repeated write costs less than indexing one.
_TEXTS_WORTH_A_LOOK, _CHARACTERS_WORTH_A_LOOK = 4, 3000


@dataclass(frozen=True)
class Store:
    storage: Storage
    vectors: Vectors
    indexes: IndexCache = field(default_factory=IndexCache)
    sweeper: Sweeper = field(default_factory=Sweeper)


@dataclass(frozen=True)
class Space:
    """One space of one owner. Making it does no I/O. Never open a transaction inside another."""

    store: Store
    owner: str
    name: str
    #: The owner value of one app, whose shared state this space's transactions may also reach.
    app: str | None = None

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.store.storage.read(self.owner, self.app) as tx:
            yield Reader(tx, self.name)

    @contextmanager
    def write(self, expected: Sequence[Draft] = ()) -> Iterator[Batch]:
        """A batch that commits when the block ends.

        The model never runs under the lock: the expected drafts are embedded before it is taken,
        and any other new text once it has been released.
        """
        asked = self._texts_to_embed(expected)
        vectors = self.store.vectors.for_passages(asked)
        with self._batch(vectors) as batch:
            yield batch
        if batch.lacking_vectors and self.store.vectors.embedder and (vectors or not asked):
            self.try_to_embed(sorted(batch.lacking_vectors))
        self.store.sweeper.after_write(self.store.storage, expected)

    @contextmanager
    def revise(
        self, find: Callable[[Reader], Row], redraft: Callable[[Row], Draft]
    ) -> Iterator[tuple[Batch, Draft]]:
        """A batch, and an item's new draft to put. A look ahead lets its vectors commit with it."""
        with self.read() as reader:
            seen = find(reader)
        draft = redraft(seen)
        with self.write([] if draft.has_passages_of(seen) else [draft]) as batch:
            yield batch, draft if (row := find(batch)) == seen else redraft(row)

    def add(self, drafts: Sequence[Draft]) -> list[Row]:
        if not drafts:
            return []
        with self.write(drafts) as batch:
            return batch.put_many(drafts)

    def embed(self, ids: Sequence[str]) -> int | None:
        """Index stored items anew, with vectors. Counts their passages; None if the model fails."""
        with self.read() as reader:
            rows = reader.get_many(ids)
        drafts = [Draft.of(row) for row in rows.values()]
        texts = [text for draft in drafts for text in draft.texts_to_embed()]
        vectors = self.store.vectors.for_passages(texts)
        if len(vectors) < len(set(texts)):
            return None
        if drafts:
            with self._batch(vectors) as batch:
                current = batch.get_many(ids)
                unchanged = (d for d in drafts if current.get(str(d.id)) == rows[str(d.id)])
                batch.rebuild_passages(list(unchanged))
        return sum(not vectors[text].refused for text in texts)

    def try_to_embed(self, ids: Sequence[str]) -> bool:
        """For callers whose own work has succeeded, and must not fail over what can wait."""
        try:
            return self.embed(ids) is not None
        except Unavailable as error:
            warn(f"Vectors will be stored later. {error}")
            return False

    @contextmanager
    def _batch(self, vectors: dict[str, Vector]) -> Iterator[Batch]:
        with self.store.storage.write(self.owner, self.app) as tx:
            yield Batch(tx, self.name, vectors)

    def _texts_to_embed(self, drafts: Sequence[Draft]) -> list[str]:
        """Also analyses them, which is better done before the lock is taken."""
        sizes = [len(draft.text) for draft in drafts if draft.text]
        if len(sizes) > _TEXTS_WORTH_A_LOOK or sum(sizes) > _CHARACTERS_WORTH_A_LOOK:
            with self.read() as reader:
                drafts = reader.unstored(drafts)
        texts = [text for draft in drafts for text in draft.texts_to_embed()]
        return texts if self.store.vectors.embedder else []
