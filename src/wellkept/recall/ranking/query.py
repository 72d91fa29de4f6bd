"""What the ranker is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.ranking.lineage import ItemTest


@dataclass(frozen=True)
class Query:
    """One question. Times are microseconds since 1970, and `since` and `until` are inclusive."""

    text: str
    vector: NDArray[np.float32] | None
    k: int
    kinds: frozenset[str]
    accepts: ItemTest | None
    """The filter on metadata. It is costly, so it is asked as seldom as can be."""
    since: int | None
    until: int | None
    now: int
    min_score: float
    by_similarity: bool = False
    """Score by the plain cosine alone, or by keywords where there is no vector."""
    cutoffs: Mapping[str, int] = field(default_factory=dict)
    """By kind, the time up to which items have expired, unless they are pinned."""
    with_repeats: bool = False
    """Rank every message, and not only the latest of those that say the same."""


@dataclass(frozen=True)
class Ranked:
    """One item that answers a query, and its best passage."""

    item_id: str
    parent: str
    start: int
    end: int
    score: float
    similarity: float | None
    """The plain cosine of the query and the passage."""
    shares: dict[str, float]
    """What each signal gave to the score. They add up to it."""
