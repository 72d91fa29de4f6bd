"""Embedding, for a cached index alone, what was stored without vectors. A search never writes."""

import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from wellkept.items.backlog import ITEMS_PER_STEP
from wellkept.items.index_cache import Entry, Snapshot
from wellkept.items.kinds import KINDS
from wellkept.items.reader import Reader
from wellkept.items.vectors import Vectors
from wellkept.recall.analysis import sentences
from wellkept.recall.index.index import Index, IndexRow
from wellkept.recall.index.vector_column import as_codes
from wellkept.storage.owners import Owner
from wellkept.storage.queries import passages


def fill_in(
    reader: Reader, vectors: Vectors, entry: Entry, snapshot: Snapshot, seconds: float
) -> Snapshot:
    """Embed for about so many seconds. The next search carries on from there."""
    index, deadline = snapshot.index, time.monotonic() + seconds
    lacking = [id for id in _lacking(index) if id not in snapshot.embedded]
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


def _lacking(index: Index) -> list[str]:
    """The items that lack a passage's vector, then a sentence's, the likeliest facts first."""
    table = index.sentences
    due = np.flatnonzero(table.marked(sentences.Mark.EMBEDDED) & (table["vector"] < 0))
    telling = table["passage"][due[table["fact"][due].argsort(kind="stable")[::-1]]]
    rows = np.concatenate([np.flatnonzero(~index["has_vector"]), telling])
    return list(dict.fromkeys(index["item_id"][rows[index["alive"][rows]]]))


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
    pieces, own = {}, {}
    for place, row in enumerate(rows):
        if (row.item_id, row.number) not in skipped:
            passage = texts[row.item_id][row.start : row.end]
            if not row.vector:
                pieces[place] = leads.get((row.item_id, row.start), "") + passage
            if not row.sentence_vectors:
                own[place] = sentences.to_embed(passage, row.sentences)
    wanted = dict.fromkeys(chain(pieces.values(), *own.values()))
    made = vectors.for_passages(wanted, storing=False)
    if len(made) < len(wanted):
        return None
    usable = {text: vector.halves for text, vector in made.items() if vector.model == model}
    for place, piece in pieces.items():
        rows[place] = rows[place]._replace(vector=usable.get(piece))
    for place, said in own.items():
        rows[place] = _with_sentence_vectors(rows[place], said, usable)
    return rows


def _with_sentence_vectors(row: IndexRow, said: list[str], made: Mapping[str, bytes]) -> IndexRow:
    if not (said and row.vector and made.keys() >= set(said)):
        return row
    return row._replace(sentence_vectors=as_codes([made[text] for text in said]))
