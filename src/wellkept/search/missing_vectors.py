"""Embedding, for a cached index alone, what was stored without vectors. A search never writes."""

import time
from dataclasses import replace

from wellkept.items.backlog import ITEMS_PER_STEP
from wellkept.items.index_cache import Entry, Snapshot
from wellkept.items.kinds import KINDS
from wellkept.items.reader import Reader
from wellkept.items.vectors import Vectors
from wellkept.recall.index.index import IndexRow
from wellkept.storage.owners import Owner
from wellkept.storage.queries import passages


def fill_in(
    reader: Reader, vectors: Vectors, entry: Entry, snapshot: Snapshot, seconds: float
) -> Snapshot:
    """Embed for about so many seconds. The next search carries on from there."""
    index, deadline = snapshot.index, time.monotonic() + seconds
    lacking = sorted(
        set(index["item_id"][index["alive"] & ~index["has_vector"]]) - snapshot.embedded
    )
    for start in range(0, len(lacking), ITEMS_PER_STEP):
        ids = lacking[start : start + ITEMS_PER_STEP]
        if (
            time.monotonic() > deadline
            or (rows := _embedded(reader, vectors, index.model, ids)) is None
        ):
            break
        if Owner.NAMESPACE.tags(owner := str(reader.tx.owner)):
            embedded = {row.item_id for row in rows if row.vector is not None}
            vectors.unstored.setdefault(owner, set()).update(embedded)
        with entry.lock:
            if entry.snapshot is not snapshot:
                return entry.snapshot or snapshot
            entry.snapshot = None  # So that an interruption leads to a reload.
            entry.snapshot = snapshot = replace(
                snapshot,
                index=snapshot.index.changed(ids, rows),
                embedded=snapshot.embedded.union(ids),
            )
    return snapshot


def _embedded(
    reader: Reader, vectors: Vectors, model: str | None, ids: list[str]
) -> list[IndexRow] | None:
    """The items' index rows with new vectors, or None if the model fails."""
    fresh = Reader(reader.tx, reader.space)  # Its rows are of the same moment as the passages.
    indexed = passages.index_rows_of(reader.tx, reader.space, model, ids)
    refused = passages.refused_of(reader.tx, reader.space, ids)
    texts, leads = {}, {}
    for id, item in fresh.get_many(ids).items():
        texts[id] = (kind := KINDS[item.kind]).text(item.body) or ""
        if kind.pieces:
            leads.update({(id, piece.start): piece.lead for piece in kind.pieces(item.body)})
    rows = [row for row in map(IndexRow._make, indexed()) if row.item_id in texts]
    skipped = refused()
    pieces = {
        place: leads.get((row.item_id, row.start), "") + texts[row.item_id][row.start : row.end]
        for place, row in enumerate(rows)
        if (row.item_id, row.number) not in skipped
    }
    made = vectors.for_passages(pieces.values(), storing=False)
    if len(made) < len(set(pieces.values())):
        return None
    for place, piece in pieces.items():
        if made[piece].model == model:
            rows[place] = rows[place]._replace(vector=made[piece].halves)
    return rows
