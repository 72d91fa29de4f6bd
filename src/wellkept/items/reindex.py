"""Embedding a store's passages that lack vectors, or all of them with a new model."""

from collections.abc import Callable

from wellkept.common import values
from wellkept.errors import InvalidInput, Unavailable
from wellkept.items import backlog
from wellkept.items.store import Space, Store
from wellkept.items.vectors import EmbedderSpec
from wellkept.storage.owners import Owner
from wellkept.storage.queries import passages, spaces


def count_backlog(store: Store) -> int:
    """Count the passages that `reindex` would embed. Those that the model refused are left out."""
    with store.storage.administer() as tx:
        return passages.count_backlog(tx, store.vectors.label)


def reindex(
    store: Store, embedder: EmbedderSpec | None, progress: Callable[[int, int], None] | None
) -> int:
    """Embed whatever lacks a vector. Each step commits, so an interrupted run can be resumed."""
    if progress is not None and not callable(progress):
        raise values.wrong_type("progress", "a function of the work done and its total", progress)
    former = store.vectors.label
    model = store.vectors.adopt(embedder)
    changed = former not in (None, model)
    done = _embed_all(store, model, progress, changed=changed) if model else 0
    if not store.storage.index_large_spaces(store.vectors.label) and model is None:
        raise InvalidInput('reindex needs a model, but the embedder is "none"')
    return done


def _embed_all(
    store: Store, model: str, progress: Callable[[int, int], None] | None, *, changed: bool
) -> int:
    """Embed every space. A namespace keeps its own model's vectors unless the store's `changed`."""
    with store.storage.administer() as tx:
        total = (passages.count_lacking_vectors if changed else passages.count_backlog)(tx, model)
        every_space = [Space(store, *key) for key in spaces.every_space(tx)]
    done = 0
    for space in every_space:
        keeps_its_own = Owner.NAMESPACE.tags(space.owner) and not changed
        for ids in backlog.lacking_vectors(space, None if keeps_its_own else model):
            if (embedded := backlog.embed(space, ids)) is None:
                raise Unavailable(
                    f"The model failed after {done:,} of {total:,} passages. "
                    "They are kept; run reindex again to resume."
                )
            done += embedded
            if progress:
                progress(done, max(done, total))
    return done
