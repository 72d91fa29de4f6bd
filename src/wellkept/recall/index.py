"""The passages of one space, held in memory for the ranker."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Row(NamedTuple):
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


class Index:
    """Not safe across threads: the caller holds a lock."""

    def __init__(self, model: str | None) -> None:
        self.model = model
        self.items: dict[str, list[Row]] = {}

    def __len__(self) -> int:
        return sum(map(len, self.items.values()))

    @property
    def nbytes(self) -> int:
        return 1500 * len(self.items)

    def add(self, rows: Iterable[Sequence[Any]]) -> None:
        for row in rows:
            self.items.setdefault(row[0], []).append(Row(*row))

    def remove(self, item_ids: Iterable[str]) -> None:
        for item_id in item_ids:
            self.items.pop(item_id, None)
