"""Takes the best items from scored rows, testing no more metadata than it must."""

from collections.abc import Callable, Iterator

import numpy as np

from wellkept.recall.arrays import Floats, Rows
from wellkept.recall.index import Index


def best_items(
    index: Index, rows: Rows, scores: Floats, count: int, accepts: Callable[[str], bool] | None
) -> Rows:
    """Where in `rows` the best passage of each of the best accepted items is, best first."""
    chosen: dict[str, int] = {}
    for places in _in_order(index, rows, scores, 2 * count):
        item_ids, metadata = index["item_id"][rows[places]], index["metadata"][rows[places]]
        for place, item_id, text in zip(places.tolist(), item_ids, metadata, strict=True):
            if item_id not in chosen and (accepts is None or accepts(text)):
                chosen[item_id] = place
                if len(chosen) == count:
                    return np.fromiter(chosen.values(), np.intp)
    return np.fromiter(chosen.values(), np.intp)


def _in_order(index: Index, rows: Rows, scores: Floats, batch: int) -> Iterator[Rows]:
    """Growing batches of places, best first. Of equals, the newer item comes first."""
    ceiling, taken = np.inf, 0
    while taken < len(rows):
        below = max(len(rows) - taken - batch, 0)
        floor = np.partition(scores, below)[below]
        places = np.flatnonzero((scores >= floor) & (scores < ceiling))
        some = rows[places]
        keys = -index["number"][some], index["item_id"][some], index["at"][some], scores[places]
        yield places[np.lexsort(keys)[::-1]]
        ceiling, taken, batch = floor, taken + len(places), 8 * batch
