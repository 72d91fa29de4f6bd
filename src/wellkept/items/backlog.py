"""Giving vectors to passages that were written without them, or by another model."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wellkept.errors import Unavailable, warn
from wellkept.items.drafts import Draft
from wellkept.storage.queries import passages

if TYPE_CHECKING:
    from wellkept.items.store import Space

ITEMS_PER_STEP = 128
CATCH_UP_SECONDS = 2.0


def embed(space: Space, ids: Sequence[str]) -> int | None:
    """Index stored items anew, with vectors. Counts their passages; None if the model fails."""
    with space.read() as reader:
        rows = reader.get_many(ids)
    drafts = [Draft.of(row) for row in rows.values()]
    texts = [text for draft in drafts for text in draft.texts_to_embed()]
    vectors = space.store.vectors.for_passages(texts)
    if len(vectors) < len(set(texts)):
        return None
    if drafts:
        with space.batch(vectors) as batch:
            current = batch.get_many(ids)
            batch.rebuild_passages(d for d in drafts if current.get(str(d.id)) == rows[str(d.id)])
    return sum(not vectors[text].refused for draft in drafts for text in draft.passage_texts())


def try_to_embed(space: Space, ids: Sequence[str]) -> None:
    with _unless_it_must_wait():
        embed(space, ids)


def catch_up(space: Space) -> None:
    """Embed what was written while there was no model, for as long as a caller can wait."""
    deadline = time.monotonic() + CATCH_UP_SECONDS
    with _unless_it_must_wait():
        for ids in lacking_vectors(space, None):
            if embed(space, ids) is None or time.monotonic() > deadline:
                break


def lacking_vectors(space: Space, model: str | None) -> Iterator[list[str]]:
    """The ids of the items that have no vectors, or none from a named model, a step at a time."""
    after = ""
    while True:
        with space.read() as reader:
            ids = passages.items_lacking_vectors(
                reader.tx, space.name, model, after=after, limit=ITEMS_PER_STEP
            )
        if not ids:
            return
        yield ids
        after = ids[-1]


@contextmanager
def _unless_it_must_wait() -> Iterator[None]:
    """For callers whose own work has succeeded, and must not fail over what can wait."""
    try:
        yield
    except Unavailable as error:
        warn(f"Vectors will be stored later. {error}")
