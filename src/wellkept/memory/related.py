"""Searching one kind with a test on whole items, which the index can't apply by itself."""

from collections.abc import Callable
from typing import Any

from wellkept import limits
from wellkept.items.kinds import Item, Kind
from wellkept.items.search import Found, search
from wellkept.items.store import Space
from wellkept.storage.items import Row

_RELATED_SCORE = 0.1


def related(
    space: Space,
    query: str,
    kind: Kind[Item],
    k: int,
    accept: Callable[[Row], bool],
    **filters: Any,
) -> list[Found]:
    """The best k that are accepted. The search widens until it has them, or there are no more."""
    width = k
    while True:
        found = search(space, query, kinds=[kind], k=width, min_score=_RELATED_SCORE, **filters)
        accepted = [one for one in found if accept(one.row)]
        if len(accepted) >= k or len(found) < width or width == limits.HITS:
            return accepted[:k]
        width = min(width * 8, limits.HITS)
