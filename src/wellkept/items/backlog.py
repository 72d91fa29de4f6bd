"""Giving vectors to passages that were written without them, or by another model."""

import time
from collections.abc import Callable, Iterator

from wellkept import values
from wellkept.errors import InvalidInput, Unavailable
from wellkept.items.store import Space, Store
from wellkept.items.vectors import EmbedderSpec
from wellkept.storage import passages, spaces
from wellkept.storage.owners import Owner

_ITEMS_PER_STEP = 128
_CATCH_UP_SECONDS = 2.0


def catch_up(space: Space, model: str | None = None) -> bool:
    """Embed what was written while there was no model, for as long as a search can wait.

    Given a model's label, also embed what another model did. Says whether anything was due.
    """
    deadline, due = time.monotonic() + _CATCH_UP_SECONDS, False
    for ids in _lacking_vectors(space, model, refused=False):
        due = True
        if not space.try_to_embed(ids) or time.monotonic() > deadline:
            break
    return due


def count_backlog(store: Store) -> int:
    """How many passages a plain `reindex` would embed."""
    with store.storage.administer() as tx:
        return passages.count_backlog(tx, store.vectors.label)


def reindex(
    store: Store, embedder: EmbedderSpec | None, progress: Callable[[int, int], None] | None
) -> int:
    """Each step commits, so an interrupted run resumes where it stopped."""
    if progress is not None and not callable(progress):
        raise values.wrong_type("progress", "a function of the work done and its total", progress)
    former, large = store.vectors.label, store.storage.large_spaces
    model = store.vectors.adopt(embedder)
    if model is None and large is None:
        raise InvalidInput('reindex needs a model, but the embedder is "none"')
    changed = former not in (None, model)
    done = _embed_all(store, model, progress, changed=changed) if model else 0
    if large:
        large.index_all(store.storage, store.vectors.label)
    return done


def _embed_all(
    store: Store, model: str, progress: Callable[[int, int], None] | None, *, changed: bool
) -> int:
    """A namespace may have a model of its own, so its vectors stay unless the store's changed."""
    with store.storage.administer() as tx:
        total = (passages.count_lacking_vectors if changed else passages.count_backlog)(tx, model)
        every_space = [Space(store, *key) for key in spaces.every_space(tx)]
    done = 0
    for space in every_space:
        keeps_its_own = Owner.NAMESPACE.tags(space.owner) and not changed
        for ids in _lacking_vectors(space, None if keeps_its_own else model, refused=True):
            if (embedded := space.embed(ids)) is None:
                raise Unavailable(
                    f"The model failed after {done:,} of {total:,} passages. "
                    "They are kept; run reindex again to resume."
                )
            done += embedded
            if progress:
                progress(done, max(done, total))
    return done


def _lacking_vectors(space: Space, model: str | None, *, refused: bool) -> Iterator[list[str]]:
    after = ""
    while True:
        with space.read() as reader:
            ids = passages.items_lacking_vectors(
                reader.tx, space.name, model, after=after, limit=_ITEMS_PER_STEP, refused=refused
            )
        if not ids:
            return
        yield ids
        after = ids[-1]
