"""The sentences of an index's passages: the pieces that a prompt quotes."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.analysis import sentences
from wellkept.recall.analysis.sentences import Mark, Sentence
from wellkept.recall.arrays import Mask, Rows, extended, ranges, unit
from wellkept.recall.index.vector_column import RoughVectors

# Only messages are cut into sentences. Any other passage is quoted whole.
_ALL = 0xFFFF
_WHOLE_PASSAGE = sentences.pack([Sentence(0, _ALL, 0, _ALL, Mark.NAME, 0, 0)])
_COLUMN_TYPES: dict[str, Any] = {
    **{name: sentences.RECORD[name] for name in Sentence._fields},
    "first_term": np.int64,  # Among the terms of the whole table.
    "passage": np.int32,
    "vector": np.int32,  # Its row in `vectors`, or -1 if it has only its passage's.
}


class SentenceTable:
    """Sentences are in the order of their passages' rows, and are only appended."""

    def __init__(self) -> None:
        self.vectors = RoughVectors()
        #: What a reader has worked out about the first so many sentences. Later tables inherit it.
        self.memo: Any = None
        self._columns = {name: np.empty(0, dtype) for name, dtype in _COLUMN_TYPES.items()}
        self._terms = np.empty(0, np.uint32)
        self._count = self._term_count = 0

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: self._count]

    @property
    def nbytes(self) -> int:
        parts: list[Any] = [self.vectors, self._terms, self.memo, *self._columns.values()]
        return sum(part.nbytes for part in parts if part is not None)

    def marked(self, mark: Mark, which: Rows | slice = slice(None)) -> Mask:
        return np.asarray(self["marks"][which] & int(mark) > 0)

    def of_passages(self, rows: Rows) -> Rows:
        first, end = self.bounds(rows)
        return ranges(first, end - first)[0]

    def bounds(self, rows: Rows) -> tuple[Rows, Rows]:
        """Where the sentences of each passage start and end."""
        passages, rows32 = self["passage"], rows.astype(np.int32)
        return passages.searchsorted(rows32), passages.searchsorted(rows32, "right")

    def terms(self, which: Rows) -> tuple[NDArray[np.uint32], Rows]:
        """The terms of some sentences, in order, and for each term a place in `which`."""
        places, owners = ranges(self["first_term"][which], self["terms"][which].astype(np.intp))
        return self._terms[places], owners

    def wordings(self, which: Rows) -> list[bytes]:
        """A value for each sentence, which is equal for those with the same words."""
        starts, sizes = self["first_term"][which].tolist(), self["terms"][which].tolist()
        return [
            self._terms[at : at + size].tobytes() for at, size in zip(starts, sizes, strict=True)
        ]

    def branch(self) -> Self:
        """A copy that can be changed. It shares the filled part of each column, which never is."""
        later = copy.copy(self)
        later.vectors, later._columns = self.vectors.branch(), dict(self._columns)
        return later

    def add(
        self,
        first_row: int,
        packed: Sequence[bytes | None],
        codes: Sequence[bytes | None],
        characters: Rows,
        terms: NDArray[np.uint32],
        lengths: Rows,
    ) -> None:
        """Append the sentences of passages with so many `characters`, and `lengths` of `terms`."""
        blobs = [_WHOLE_PASSAGE if blob is None else blob for blob in packed]
        records = np.frombuffer(b"".join(blobs), sentences.RECORD)
        counts = np.fromiter(map(len, blobs), np.intp) // sentences.RECORD.itemsize
        passage = np.repeat(np.arange(len(blobs)), counts)
        first_term = np.minimum(records["first_term"], lengths[passage])
        has_codes = np.fromiter(map(bool, codes), bool)[passage]
        embedded = has_codes & (records["marks"] & int(Mark.EMBEDDED) > 0)
        values = {name: records[name] for name in Sentence._fields} | {
            "end": np.minimum(records["end"], characters[passage]),
            "terms": np.minimum(records["terms"], lengths[passage] - first_term),
            "first_term": self._term_count + (np.cumsum(lengths) - lengths)[passage] + first_term,
            "passage": first_row + passage,
            "vector": np.where(embedded, len(self.vectors) + np.cumsum(embedded) - 1, -1),
        }
        if count := np.count_nonzero(embedded):
            vectors = np.frombuffer(b"".join(filter(None, codes)), np.int8).reshape(count, -1)
            self.vectors.append(unit(vectors.astype(np.float32)))
        for name, column in self._columns.items():
            self._columns[name] = extended(column, self._count, len(records), values[name])
        self._terms = extended(self._terms, self._term_count, len(terms), terms)
        self._count += len(records)
        self._term_count += len(terms)

    def keep(self, kept_passages: Mask) -> None:
        """Drop the sentences of the passages that are not kept, and number the rest afresh."""
        kept = kept_passages[self["passage"]]
        self.vectors.keep(kept[self["vector"] >= 0])
        self._terms, _ = self.terms(np.flatnonzero(kept))
        columns = {name: self[name][kept] for name in self._columns}
        sizes, embedded = columns["terms"].astype(np.int64), columns["vector"] >= 0
        columns["first_term"] = np.cumsum(sizes) - sizes
        columns["passage"][:] = (np.cumsum(kept_passages) - 1)[columns["passage"]]
        columns["vector"][:] = np.where(embedded, np.cumsum(embedded) - 1, -1)
        self._columns, self.memo = columns, None
        self._count, self._term_count = len(sizes), len(self._terms)
