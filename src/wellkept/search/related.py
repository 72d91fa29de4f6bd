"""Searching one kind for what is related to a query, without the plainly unrelated."""

from collections.abc import Callable
from typing import Any

from wellkept.items.kinds import Item, Kind
from wellkept.items.store import Space
from wellkept.search.search import Found, search
from wellkept.storage.rows import Row

_LEAST_SCORE = 0.1


def related(
    space: Space,
    query: str,
    kind: Kind[Item],
    k: int,
    accept: Callable[[Row], bool] = lambda row: True,
    **filters: Any,
) -> list[Found]:
    return search(
        space, query, kinds=[kind], k=k, accepts_row=accept, min_score=_LEAST_SCORE, **filters
    )
