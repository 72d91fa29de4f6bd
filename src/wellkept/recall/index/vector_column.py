"""The vectors of an index: as stored, and as 8-bit codes that are four times as quick to scan."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numkong
import numpy as np
from numpy.typing import NDArray

from wellkept.recall.arrays import Floats, Mask, Rows

_BLOCK_ROWS = 4096
_NO_DISTANCES = np.empty(0, np.float32)
_LEAST_DISTANCE = 0.03  # Nearer than this, the error of the codes would swamp a cosine.


class RoughVectors:
    """Vectors as 8-bit codes.

    Cosines from the codes are off by about 0.001. Being sums of whole numbers, they never depend
    on where a row stands, so ties stay ties.
    """

    def __init__(self) -> None:
        self.dimensions = 0
        self._codes = _Blocks(np.int8)
        self._scales = _Blocks(np.float32)
        #: The last origin that was asked about, and how far each of the first rows is from it.
        self._distances: tuple[Floats | None, Floats] = None, _NO_DISTANCES

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def nbytes(self) -> int:
        return self._codes.nbytes + self._scales.nbytes

    def branch(self) -> Self:
        """A copy that can be changed. It shares the blocks, whose filled rows never are."""
        later = copy.copy(self)
        later._codes, later._scales = self._codes.branch(), self._scales.branch()
        return later

    def append(self, vectors: Floats) -> None:
        if not self.dimensions and vectors.any():
            self._widen(vectors.shape[1])
        if not self.dimensions:  # The width is not known until there is a vector.
            vectors = vectors[:, :1]
        codes, scales = _encoded(vectors)
        self._codes.append(codes)
        self._scales.append(scales)

    def keep(self, kept: Mask) -> None:
        self._codes.keep(kept)
        self._scales.keep(kept)
        self._distances = None, _NO_DISTANCES

    def scan(self, vector: Floats) -> Floats:
        """The rough cosine of a unit vector with every row."""
        code, scale = _encoded(vector[None].astype(np.float32))
        cosines = [
            _dots(codes, code) * scales[:, 0]
            for codes, scales in zip(self._codes.filled(), self._scales.filled(), strict=True)
        ]
        return np.asarray(np.concatenate(cosines) * scale[0, 0])

    def scan_from(self, origin: Floats, vector: Floats) -> Floats:
        """The same, as if `origin` had been taken from every row."""
        known, distances = self._distances
        distances = distances if known is origin else _NO_DISTANCES
        if len(distances) < len(self):
            new = np.arange(len(distances), len(self))
            parts = np.array_split(new, len(new) // _BLOCK_ROWS + 1)
            measured = [np.linalg.norm(self.roughly(rows) - origin, axis=1) for rows in parts]
            distances = np.concatenate([distances, *measured]).clip(_LEAST_DISTANCE)
            self._distances = origin, distances
        return np.asarray((self.scan(vector) - origin @ vector) / distances)

    def between(self, rows: Rows, others: Rows) -> Floats:
        """The rough cosine of each row with the one beside it in `others`."""
        cosines = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _BLOCK_ROWS):
            some = slice(start, start + _BLOCK_ROWS)
            distinct, places = np.unique([rows[some], others[some]], return_inverse=True)
            codes, scales = self._codes.take(distinct), self._scales.take(distinct)[:, 0]
            left, right = places.reshape(2, -1)
            cosines[some] = _dots(codes[left], codes[right]) * scales[left] * scales[right]
        return cosines

    def roughly(self, rows: Rows) -> Floats:
        """Some vectors, as their codes give them."""
        return np.asarray(self._codes.take(rows) * self._scales.take(rows))

    def _widen(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._codes.widen(dimensions)


class VectorColumn(RoughVectors):
    """One vector for each row, also as it was stored. That of a row which has none is all zeros."""

    def __init__(self) -> None:
        super().__init__()
        self._halves = _Blocks(np.float16)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self._halves.nbytes

    def branch(self) -> Self:
        later = super().branch()
        later._halves = self._halves.branch()
        return later

    def add(self, encoded: Sequence[bytes | None]) -> Mask:
        """Append 16-bit vectors, and say which of them were there to append."""
        if not self.dimensions and (first := next(filter(None, encoded), None)):
            self._widen(len(first) // 2)
            self._halves.widen(self.dimensions)
        blank = bytes(2 * max(self.dimensions, 1))
        usable = [vector if vector and len(vector) == len(blank) else blank for vector in encoded]
        halves = np.frombuffer(b"".join(usable), "<f2").reshape(len(usable), -1)
        self._halves.append(halves)
        self.append(np.asarray(numkong.astype(halves, "float32")))
        return np.array([vector is not blank for vector in usable], bool)

    def keep(self, kept: Mask) -> None:
        super().keep(kept)
        self._halves.keep(kept)

    def take(self, rows: Rows) -> Floats:
        """Some vectors, exactly as they were stored."""
        return self._halves.take(rows).astype(np.float32)


def as_codes(halves: Sequence[bytes]) -> bytes:
    """16-bit unit vectors in half their size. Their length is known, so no scale is kept."""
    vectors = np.frombuffer(b"".join(halves), "<f2").reshape(len(halves), -1)
    return _encoded(vectors.astype(np.float32))[0].tobytes()


def _encoded(vectors: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Codes that use the whole range of a byte, and what one step of each is worth."""
    scales = np.abs(vectors).max(axis=1, keepdims=True, initial=1e-9) / 127
    return np.asarray(numkong.astype(vectors / scales, "int8")), scales


def _dots(codes: NDArray[np.int8], others: NDArray[np.int8]) -> Floats:
    return np.asarray(numkong.dot(codes, others), np.float32)


class _Blocks:
    """A matrix in blocks of rows, so that growing never copies or doubles it."""

    def __init__(self, dtype: type[np.generic]) -> None:
        self.blocks: list[NDArray[Any]] = []
        self._dtype, self._width, self._count = dtype, 1, 0

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.blocks)

    def branch(self) -> Self:
        later = copy.copy(self)
        later.blocks = list(self.blocks)
        return later

    def filled(self) -> list[NDArray[Any]]:
        return [block[: self._count - i * _BLOCK_ROWS] for i, block in enumerate(self.blocks)]

    def widen(self, width: int) -> None:
        """Only while every row is zeros."""
        self._width = width
        self.blocks = [self._zeros(len(block)) for block in self.blocks]

    def append(self, rows: NDArray[Any]) -> None:
        while len(rows):
            used = self._count % _BLOCK_ROWS
            if not used:
                self.blocks.append(self._zeros(0))
            part, rows = rows[: _BLOCK_ROWS - used], rows[_BLOCK_ROWS - used :]
            needed = used + len(part)
            if needed > len(self.blocks[-1]):  # The last block grows, so a small space is small.
                grown = self._zeros(min(max(needed, 2 * used), _BLOCK_ROWS))
                grown[:used] = self.blocks[-1][:used]
                self.blocks[-1] = grown
            self.blocks[-1][used:needed] = part
            self._count += len(part)

    def keep(self, kept: Mask) -> None:
        old, self.blocks, self._count = self.blocks, [], 0
        for start in range(0, len(kept), _BLOCK_ROWS):
            self.append(old.pop(0)[np.flatnonzero(kept[start : start + _BLOCK_ROWS])])

    def take(self, rows: Rows) -> NDArray[Any]:
        taken = self._zeros(len(rows))
        blocks, places = np.divmod(rows, _BLOCK_ROWS)
        for block in set(blocks.tolist()):
            wanted = blocks == block
            taken[wanted] = self.blocks[block].take(places[wanted], axis=0)
        return taken

    def _zeros(self, rows: int) -> NDArray[Any]:
        return np.zeros((rows, self._width), self._dtype)
