"""An open store, and reading and writing its spaces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass, field

from wellkept.items import backlog
from wellkept.items.batch import Batch
from wellkept.items.changes import shelved
from wellkept.items.drafts import Draft
from wellkept.items.index_cache import IndexCache
from wellkept.items.known import goes_by_name
from wellkept.items.reader import Reader
from wellkept.items.sweep import Sweeper
from wellkept.items.vectors import Vector, Vectors
from wellkept.policy import stored
from wellkept.storage.base import Storage
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Row
from wellkept.storage.scratch import Scratch

# Past this many texts or characters, it is cheaper to look up whether they are already stored than
# to embed them again.
_LOOKUP_TEXTS, _LOOKUP_CHARACTERS = 4, 3000


@dataclass(frozen=True)
class Store:
    storage: Storage
    vectors: Vectors
    indexes: IndexCache = field(default_factory=IndexCache)
    sweeper: Sweeper = field(default_factory=Sweeper)

    def readers(self, places: Iterable[tuple[str, str]]) -> list[Reader]:
        """Return a reader for each owner and space. What they want travels in one flight."""
        if not (places := list(places)):
            return []
        tx = self.storage.read(places[0][0])  # It holds nothing between its flights.
        return [Reader(tx.as_owner(owner), space) for owner, space in places]

    def read(self, of: Iterable["Space"]) -> list[Reader]:
        """Return a reader for each space, as `readers` does."""
        return self.readers((space.owner, space.name) for space in of)

    @contextmanager
    def write(self, expected: Sequence[tuple["Space", Sequence[Draft]]]) -> Iterator[list[Batch]]:
        """Open a batch for each space. They commit together when the block ends.

        The model never runs under a lock: the expected drafts are embedded before it is taken,
        and any other new text once it has been released.
        """
        if not expected:
            yield []
            return
        expected = [(space, self._redacted_copies(drafts)) for space, drafts in expected]
        asked = self._texts_to_embed(expected)
        vectors, states = self.vectors.for_passages(asked), []
        with self.batches([space for space, _ in expected], vectors) as batches:
            for batch, (_, drafts) in zip(batches, expected, strict=True):
                batch.want_to_put(drafts)
                states.append(spaces.state(batch.tx, batch.space) if vectors else lambda: None)
            sweep = self.sweeper.watch(batches[0].tx, [d for _, some in expected for d in some])
            yield batches
        for (space, _), batch, before in zip(expected, batches, states, strict=True):
            if batch.lacking_vectors and self.vectors.embedder and (vectors or not asked):
                backlog.try_to_embed(space, sorted(batch.lacking_vectors))
            if (state := before()) and state.awaits_vectors:
                backlog.catch_up(space)
        sweep()

    @contextmanager
    def batches(self, of: Sequence["Space"], vectors: dict[str, Vector]) -> Iterator[list[Batch]]:
        """Open batches in one transaction. They use these vectors, and embed nothing."""
        usable, keys = dict(vectors), [(space.owner, space.name) for space in of]
        by = of[0].by
        with self.storage.write(of[0].owner) as tx:
            with ExitStack() as stack:
                opened = {
                    (owner, name): stack.enter_context(
                        Batch(tx.as_owner(owner), name, usable, by=by)
                    )
                    for owner, name in sorted(keys)  # One order of locking, against deadlocks.
                }
                model_changed = self.vectors.watch(tx)
                yield [opened[key] for key in keys]
                if model_changed():  # Another process has reindexed the store.
                    usable.clear()
            tx.discard_if_unchanged()

    def _redacted_copies(self, drafts: Sequence[Draft]) -> Sequence[Draft]:
        """Redact copies of the drafts for embedding, if the policy requires it."""
        matters = self.vectors.embedder or stored.last_seen(self.storage).redact
        if matters and any(d.has_secrets for d in drafts) and stored.must_redact(self.storage):
            return [copy(draft).redact() if draft.has_secrets else draft for draft in drafts]
        return drafts

    def _texts_to_embed(self, expected: Sequence[tuple["Space", Sequence[Draft]]]) -> list[str]:
        """List the texts that need vectors. This also analyses them, before any lock is taken."""
        drafts = [draft for _, some in expected for draft in some]
        may_repeat = [d.text for d in drafts if d.text and (d.key or d.id or goes_by_name(d))]
        count, characters = len(may_repeat), sum(map(len, may_repeat))
        is_worth_a_lookup = count > _LOOKUP_TEXTS or characters > _LOOKUP_CHARACTERS
        if is_worth_a_lookup and self.vectors.embedder:
            targets, by_space = zip(*expected, strict=True)
            lookups = list(zip(self.read(targets), by_space, strict=True))
            for reader, some in lookups:
                reader.want_known(some)
            drafts = [draft for reader, some in lookups for draft in reader.unstored(some)]
        texts = [text for draft in drafts for text in draft.texts_to_embed()]
        return texts if self.vectors.embedder else []


@dataclass(frozen=True)
class Space:
    """One space of one owner. Creating it does no I/O. Never open a transaction inside a write."""

    store: Store
    owner: str
    name: str
    #: Who is writing, for the history of its items.
    by: str | None = field(default=None, compare=False)

    @property
    def is_shared(self) -> bool:
        return Owner.SHARED.tags(self.owner)

    @property
    def public_name(self) -> str:
        """The name that callers use. For a shared space, that is stored as its owner's name."""
        return name_of(self.owner) if self.is_shared else self.name

    @contextmanager
    def read(self) -> Iterator[Reader]:
        with self.store.storage.read(self.owner) as tx:
            yield Reader(tx, self.name)

    @contextmanager
    def write(self, expected: Sequence[Draft] = ()) -> Iterator[Batch]:
        """Open a batch that commits when the block ends. See `Store.write`."""
        with self.store.write([(self, expected)]) as [batch]:
            yield batch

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
        with self.store.batches([self], vectors) as [batch]:
            yield batch
