"""Takes the best items from scored rows, testing no more metadata than it must."""

from collections.abc import Iterator

import numpy as np

from wellkept.recall.arrays import Floats, Mask, Rows, places_of
from wellkept.recall.index.index import Index
from wellkept.recall.ranking.lineage import ItemTest


def best_items(
    index: Index,
    rows: Rows,
    scores: Floats,
    count: int,
    accepts: ItemTest | None,
    wordings: Rows | None = None,
) -> Rows:
    """Where in `rows` the best passage of each of the best accepted items is, best first.

    Of items with one score the newer comes first, whatever their order in the index. Given
    `wordings`, only the best of those that repeat each other is taken.
    """
    chosen: dict[str, tuple[float, int, str, int]] = {}
    said: set[int] = set()
    last = None
    for score, at, item_id, place, metadata in _in_order(index, rows, scores, 2 * count):
        if len(chosen) >= count and (score, at) != last:
            break
        wording = 0 if wordings is None else int(wordings[rows[place]])
        is_new = item_id not in chosen and wording not in said
        if is_new and (accepts is None or accepts(item_id, metadata)):
            chosen[item_id], last = (score, at, item_id, place), (score, at)
            said.update([wording] if wording else [])
    best = sorted(chosen.values(), reverse=True)[:count]
    return np.array([place for *_, place in best], np.intp)


def latest_repeats(
    index: Index, rows: Rows, eligible: Mask, accepts: ItemTest | None, wordings: Rows
) -> Rows:
    """The rows in order, with each that was said again replaced by the latest to say it."""
    repeatable = wordings[rows] != 0
    alike = places_of(wordings, wordings[rows[repeatable]])
    alike = alike[eligible[alike]]
    latest: dict[int, int] = {}
    for row in alike[np.lexsort((index["item_id"][alike], index["at"][alike]))][::-1].tolist():
        if (wording := wordings[row]) not in latest and (
            accepts is None or accepts(index["item_id"][row], index["metadata"][row])
        ):
            latest[wording] = row
    return np.union1d(rows[~repeatable], np.fromiter(latest.values(), np.intp))


def _in_order(
    index: Index, rows: Rows, scores: Floats, batch: int
) -> Iterator[tuple[float, int, str, int, str]]:
    """The rows by score and then by time, sorted in growing batches since few are ever needed."""
    ceiling, taken, below = np.inf, 0, len(rows)
    while below:
        below = max(len(rows) - taken - batch, 0)
        floor = np.partition(scores, below)[below]
        places = np.flatnonzero((scores >= floor) & (scores < ceiling))
        keys = -index["number"][rows[places]], index["at"][rows[places]], scores[places]
        places = places[np.lexsort(keys)[::-1]]
        at, item_ids, metadata = (index[c][rows[places]] for c in ("at", "item_id", "metadata"))
        yield from zip(
            scores[places].tolist(), at.tolist(), item_ids, places.tolist(), metadata, strict=True
        )
        ceiling, taken, batch = floor, taken + len(places), 8 * batch
