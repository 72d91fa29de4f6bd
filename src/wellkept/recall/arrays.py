"""The kinds of array that the index and the ranker pass around, and a little arithmetic."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Rows: TypeAlias = NDArray[np.intp]


def unit(vectors: Floats) -> Floats:
    """Scale vectors to a length of one. A zero vector stays zero."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-9))


def sigmoid(odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2))


def log_sigmoid(odds: Floats) -> Floats:
    return np.asarray(np.minimum(odds, 0) - np.log1p(np.exp(-np.abs(odds))))


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def highest(scores: Floats, count: int) -> Rows:
    """The places of the highest scores, best first. Of equal scores the later comes first."""
    least = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    places = np.flatnonzero(scores >= least)[::-1]
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def places_of(hashes: NDArray[np.int64], wanted: NDArray[np.int64]) -> Rows:
    """Find a few hashes among many. `np.isin` alone would sort them all."""
    is_likely = np.zeros(2**16, bool)
    is_likely[wanted.astype(np.uint16)] = True
    likely = np.flatnonzero(is_likely.take(hashes.astype(np.uint16)))
    return likely[np.isin(hashes[likely], wanted)]


def ranges(starts: NDArray[Any], sizes: NDArray[Any]) -> tuple[Rows, Rows]:
    """The numbers of several ranges, one after another, and which range each is from."""
    owners = np.repeat(np.arange(len(starts)), sizes)
    shifts = starts - (np.cumsum(sizes) - sizes)
    return np.arange(len(owners)) + shifts[owners], owners


def extended(column: NDArray[Any], used: int, count: int, values: ArrayLike) -> NDArray[Any]:
    """Write values after the used part of a column, which moves if it has no room for them."""
    if used + count > len(column):
        old, column = column, np.empty(used + count + used // 2, column.dtype)
        column[:used] = old[:used]
    column[used : used + count] = values
    return column
