"""The vectors of an index, in blocks, so that growing never copies or doubles them."""

from collections.abc import Sequence

import numpy as np

from wellkept.recall.arrays import Floats, Mask, Rows

_BLOCK_ROWS = 2048


class Vectors:
    """One vector for each row. That of a row which has none is all zeros."""

    def __init__(self) -> None:
        self.dimensions = 0
        self._blocks: list[Floats] = []
        self._count = 0

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self._blocks)

    def add(self, encoded: Sequence[bytes | None]) -> Mask:
        """Append 16-bit vectors, and say which of them were there to append."""
        if not self.dimensions and (first := next(filter(None, encoded), None)):
            self.dimensions = len(first) // 2
            self._blocks = [self._new_block(len(block)) for block in self._blocks]
        blank = bytes(2 * self.dimensions)
        usable = [v if v and len(v) == len(blank) else blank for v in encoded]
        self._append(np.frombuffer(b"".join(usable), "<f2").reshape(len(usable), self.dimensions))
        return np.array([vector is not blank for vector in usable], bool)

    def keep(self, kept: Mask) -> None:
        old, self._blocks, self._count = self._blocks, [], 0
        for start in range(0, len(kept), _BLOCK_ROWS):
            self._append(old.pop(0)[np.flatnonzero(kept[start : start + _BLOCK_ROWS])])

    def scan(self, vector: Floats) -> Floats:
        """The cosine of a unit vector with every row."""
        # Unlike a matrix product, this rounds alike wherever a row stands, so ties stay ties.
        return np.concatenate([np.vecdot(block, vector) for block in self._blocks])[: self._count]

    def between(self, rows: Rows, others: Rows) -> Floats:
        """The cosine of each row with the one beside it in `others`."""
        distinct, places = np.unique([rows, others], return_inverse=True)
        taken = self.take(distinct)
        left, right = places.reshape(2, -1)
        return np.asarray(np.vecdot(taken[left], taken[right]))

    def take(self, rows: Rows) -> Floats:
        blocks, places = np.divmod(rows, _BLOCK_ROWS)
        taken = self._new_block(len(rows))
        for block in np.unique(blocks):
            wanted = np.flatnonzero(blocks == block)
            taken[wanted] = self._blocks[block][places[wanted]]
        return taken

    def _append(self, vectors: Floats) -> None:
        while len(vectors):
            used = self._count % _BLOCK_ROWS
            if not used:
                self._blocks.append(self._new_block(0))
            part, vectors = vectors[: _BLOCK_ROWS - used], vectors[_BLOCK_ROWS - used :]
            needed = used + len(part)
            if needed > len(self._blocks[-1]):  # The last block grows, so a small space is small.
                grown = self._new_block(min(max(needed, 2 * used), _BLOCK_ROWS))
                grown[:used] = self._blocks[-1][:used]
                self._blocks[-1] = grown
            self._blocks[-1][used:needed] = part
            self._count += len(part)

    def _new_block(self, rows: int) -> Floats:
        return np.zeros((rows, self.dimensions), np.float32)
