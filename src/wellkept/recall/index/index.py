"""The passages of one space, held in memory as columns for the ranker."""

import copy
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.analysis import traits
from wellkept.recall.arrays import Mask, Rows, extended
from wellkept.recall.index.postings import Postings
from wellkept.recall.index.sentence_table import SentenceTable
from wellkept.recall.index.turn_order import Turns
from wellkept.recall.index.vector_column import VectorColumn

_Label = TypeVar("_Label", bound=Hashable)

_NEVER = np.iinfo(np.int64).max
_BYTES_PER_ITEM = 200  # Its id, and its entry in a dict.
_TELLING_TERMS = 3
_COLUMN_TYPES: dict[str, Any] = {
    "alive": bool,
    "item_id": object,
    "number": np.int32,
    "start": np.int32,
    "end": np.int32,
    "length": np.int32,
    "has_vector": bool,
    "voice": np.int32,
    "by_assistant": bool,
    "kind": np.int32,
    "conversation": np.int32,
    "position": np.int64,
    "pinned": np.bool_,
    "at": np.int64,
    "utc_offset": np.int32,
    # The same for messages in which one speaker says the same thing. Otherwise 0.
    "wording": np.int64,
    "expires_at": np.int64,
    "metadata": object,
    **{name: traits.RECORD[name] for name in traits.RECORD.names or ()},
}


class IndexRow(NamedTuple):
    """One passage as it is given to the index. Any sequence in this order will do."""

    item_id: str
    number: int
    start: int
    end: int
    terms: bytes
    traits: bytes
    vector: bytes | None
    role: str | None
    speaker: str | None
    kind: str
    parent: str
    position: int | None
    at: int
    expires_at: int | None
    metadata: str
    sentences: bytes | None = None
    sentence_vectors: bytes | None = None
    utc_offset: int | None = None


class Voice(NamedTuple):
    """Who said a message. Other kinds of item have no role."""

    role: str | None
    speaker: str | None


class Codes(Generic[_Label], dict[_Label, int]):
    """Numbers labels in the order in which they are first seen."""

    def __missing__(self, label: _Label) -> int:
        self[label] = len(self)
        return self[label]

    def of(self, labels: Iterable[_Label]) -> list[int]:
        return list(map(self.__getitem__, labels))


def _wording(terms: bytes, traits: bytes, role: str | None, speaker: str | None) -> int:
    """A shorter message, such as "Yes", means something else each time that it is said."""
    is_telling = role is not None and len(terms) // 4 >= _TELLING_TERMS
    return hash((terms, traits, role, speaker)) if is_telling else 0


class Index:
    """Rows are only appended. Removed ones are marked dead, and dropped once they are many.

    An item's passages are added in order and stay side by side. Once an index is shared, it is
    only read: `changed` makes the next one.
    """

    def __init__(self, model: str | None) -> None:
        self.model = model
        self.vectors = VectorColumn()
        self.postings = Postings()
        self.sentences = SentenceTable()
        self.kinds: Codes[str] = Codes()
        self.voices: Codes[tuple[str | None, str | None]] = Codes()
        self.conversations: Codes[str] = Codes()
        self._columns = {name: np.empty(0, dtype) for name, dtype in _COLUMN_TYPES.items()}
        self._last_rows: dict[str, int] = {}
        self._rows = self._dead = self._metadata_bytes = 0
        #: The order of the turns when it was last worked out, and how many rows there were then.
        self._ordered: tuple[Rows, int] = np.empty(0, np.intp), 0

    def __len__(self) -> int:
        return self._rows - self._dead

    def __getitem__(self, column: str) -> NDArray[Any]:
        """One value for each row, dead or alive."""
        return self._columns[column][: self._rows]

    @property
    def nbytes(self) -> int:
        arrays = (
            sum(column.nbytes for column in self._columns.values()) + 3 * self._ordered[0].nbytes
        )
        objects = _BYTES_PER_ITEM * len(self._last_rows) + self._metadata_bytes
        parts = self.vectors.nbytes + self.postings.nbytes + self.sentences.nbytes
        return arrays + objects + parts

    def changed(self, item_ids: Collection[str], rows: Sequence[Sequence[Any]]) -> Self:
        """Returns an index in which these items have these passages, and leaves this one readable.

        The two share their memory, so this one can't be changed again.
        """
        if not item_ids:
            return self
        later = copy.copy(self)
        later.vectors, later.postings = self.vectors.branch(), self.postings.branch()
        later.sentences = self.sentences.branch()
        later.kinds, later.voices = Codes(self.kinds), Codes(self.voices)
        later._columns = dict(self._columns)
        if any(id in self._last_rows for id in item_ids):
            later._columns |= {name: self._columns[name].copy() for name in ("alive", "metadata")}
            later.remove(item_ids)
        later.add(rows)
        return later

    def add(self, rows: Sequence[Sequence[Any]]) -> None:
        if not rows:
            return
        given = dict(zip(IndexRow._fields, zip(*rows, strict=True), strict=True))
        new_rows = range(self._rows, self._rows + len(rows))
        lengths = np.fromiter(map(len, given["terms"]), np.intp) // 4
        terms = np.frombuffer(b"".join(given["terms"]), "<u4")
        self.postings.add(terms, np.repeat(np.arange(new_rows.start, new_rows.stop), lengths))
        sizes = np.subtract(given["end"], given["start"])
        self.sentences.add(
            self._rows, given["sentences"], given["sentence_vectors"], sizes, terms, lengths
        )
        records = np.frombuffer(b"".join(given["traits"]), traits.RECORD)
        shared = {text: text for text in given["metadata"]}
        self._metadata_bytes += sum(map(len, shared))
        self._last_rows.update(zip(given["item_id"], new_rows, strict=True))
        self._append(
            len(rows),
            **{name: given[name] for name in ("item_id", "number", "start", "end", "at")},
            **{name: records[name] for name in traits.RECORD.names or ()},
            alive=True,
            length=lengths,
            has_vector=self.vectors.add(given["vector"]),
            voice=self.voices.of(zip(given["role"], given["speaker"], strict=True)),
            by_assistant=[role == "assistant" for role in given["role"]],
            kind=self.kinds.of(given["kind"]),
            conversation=self.conversations.of(given["parent"]),
            pinned=[
                kind == "note" and position is not None
                for kind, position in zip(given["kind"], given["position"], strict=True)
            ],
            position=[
                -1 if role is None or position is None else position
                for role, position in zip(given["role"], given["position"], strict=True)
            ],
            utc_offset=[offset or 0 for offset in given["utc_offset"]],
            wording=list(map(_wording, *itemgetter("terms", "traits", "role", "speaker")(given))),
            expires_at=[_NEVER if at is None else at for at in given["expires_at"]],
            metadata=[shared[text] for text in given["metadata"]],
        )
        self._forget_derived()

    def remove(self, item_ids: Iterable[str]) -> None:
        for item_id in item_ids:
            if (last := self._last_rows.pop(item_id, None)) is not None:
                rows = slice(last - self["number"][last], last + 1)
                self["alive"][rows] = False
                self["metadata"][rows] = None
                self._dead += int(rows.stop - rows.start)
                self._forget_derived()
        if self._dead > self._rows // 4:
            self._keep(self["alive"].copy())

    @cached_property
    def speaking(self) -> list[Voice]:
        """The voices that have a passage here now."""
        counts = np.bincount(self["voice"][self["alive"]], minlength=len(self.voices))
        return [Voice(*voice) for voice, code in self.voices.items() if counts[code]]

    @cached_property
    def turns(self) -> Turns:
        """The messages in the order in which they were said."""
        # Starting from the last order leaves the sort almost nothing to do after a write.
        ordered, count = self._ordered
        rows = np.concatenate([ordered, np.arange(count, self._rows)])
        rows = rows[(self["alive"] & (self["position"] >= 0) & (self["number"] == 0))[rows]]
        places = self["conversation"][rows].astype(np.int64) << 36 | self["position"][rows]
        order = places.argsort(kind="stable")
        self._ordered = rows[order], self._rows
        return Turns(rows[order], places[order], self["at"], self["number"])

    def _forget_derived(self) -> None:
        for name in ("speaking", "turns"):
            vars(self).pop(name, None)

    def _append(self, count: int, **values: Any) -> None:
        for name, column in self._columns.items():
            self._columns[name] = extended(column, self._rows, count, values[name])
        self._rows += count

    def _keep(self, kept: Mask) -> None:
        self.vectors.keep(kept)
        self.postings.keep(kept)
        self.sentences.keep(kept)
        self._columns = {name: self[name][kept] for name in self._columns}
        self._rows, self._dead = len(self), 0
        self._last_rows = {item_id: row for row, item_id in enumerate(self["item_id"])}
        self._metadata_bytes = sum(map(len, set(self["metadata"])))
        self._ordered = np.empty(0, np.intp), 0
