"""Sorting more things than would fit in memory."""

import marshal
from collections.abc import Iterable, Iterator
from contextlib import closing
from math import inf
from typing import Any

from wellkept.storage.scratch import Scratch

_TABLE = "CREATE TABLE sorted (a, b, c, thing, UNIQUE (a, b, c))"
_PAGE = "SELECT * FROM sorted WHERE (a, b, c) > (?, ?, ?) ORDER BY a, b, c LIMIT 20"


def sorted_on_disk(keyed: Iterable[tuple[tuple[float, float, float], Any]]) -> Iterator[Any]:
    """Plain values in the order of their keys, which must be distinct."""
    with closing(Scratch()) as scratch:
        scratch.run(_TABLE)
        for key, thing in keyed:
            scratch.run("INSERT INTO sorted VALUES (?, ?, ?, ?)", *key, marshal.dumps(thing))
        after = [-inf] * 3
        while page := scratch.run(_PAGE, *after):
            yield from (marshal.loads(row[3]) for row in page)
            after = page[-1][:3]
