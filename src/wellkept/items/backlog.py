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
    """Embed and reindex stored items. Count their passages, or return None if the model fails."""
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
    with _warn_if_unavailable():
        embed(space, ids)


def catch_up(space: Space) -> None:
    """Embed what was written while there was no model, for up to `CATCH_UP_SECONDS`."""
    deadline = time.monotonic() + CATCH_UP_SECONDS
    with _warn_if_unavailable():
        for ids in lacking_vectors(space, None):
            if embed(space, ids) is None or time.monotonic() > deadline:
                break


def lacking_vectors(space: Space, model: str | None) -> Iterator[list[str]]:
    """Yield pages of the ids of items that have no vectors, or none from `model` if it is given."""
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
def _warn_if_unavailable() -> Iterator[None]:
    """Turn `Unavailable` into a warning, since the caller's own write has already succeeded."""
    try:
        yield
    except Unavailable as error:
        warn(f"Vectors will be stored later. {error}")
