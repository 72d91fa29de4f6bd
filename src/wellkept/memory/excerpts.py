"""Hits as dated, attributed lines, each with the neighbouring turns that it needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from wellkept.items.reader import Reader
from wellkept.memory.hits import Hit
from wellkept.memory.messages import MESSAGE, spoken_text
from wellkept.storage.items import Row, Selection

_NEIGHBOUR_CHARACTERS = 400
# A shorter turn, such as "Yes, the blue one", means little without the one before it.
_SELF_CONTAINED_CHARACTERS = 30


@dataclass(frozen=True, order=True)
class Line:
    """One quotation. Lines sort into the order in which things were said."""

    at: datetime
    id: str
    source: str
    text: str

    def __str__(self) -> str:
        # Indented, so that stored text can't pass for a line of its own.
        return "\n  ".join(f"[{self.at:%Y-%m-%d}] {self.source}: {self.text}".splitlines())


@dataclass(frozen=True)
class Excerpt:
    """A hit, and the turns around it that it needs."""

    hit: Hit
    line: Line
    neighbours: Sequence[Line]


def excerpts(
    reader: Reader, hits: Sequence[Hit], accept: Callable[[Row], bool] | None
) -> list[Excerpt]:
    turns = reader.get_many([hit.id for hit in hits if hit.kind == MESSAGE.name])
    return [
        Excerpt(
            hit,
            Line(hit.at, hit.id, _source(hit), hit.text.strip()),
            list(_neighbours(reader, turns[hit.id], accept)) if hit.id in turns else [],
        )
        for hit in hits
    ]


def _source(hit: Hit) -> str:
    if hit.role:
        return hit.name or hit.role
    return f"{hit.kind} {hit.name}" if hit.name and hit.name not in hit.text else hit.kind


def _neighbours(reader: Reader, turn: Row, accept: Callable[[Row], bool] | None) -> Iterator[Line]:
    """The question that a turn answers, and the answer to a turn that asks."""
    said = spoken_text(turn.body) or ""
    before = _adjacent(reader, turn, accept, earlier=True)
    if before and (_asks(before.text) or len(said) < _SELF_CONTAINED_CHARACTERS):
        cut = len(before.text) > _NEIGHBOUR_CHARACTERS
        yield replace(before, text=f"…{before.text[-_NEIGHBOUR_CHARACTERS:]}") if cut else before
    if _asks(said) and (after := _adjacent(reader, turn, accept, earlier=False)):
        cut = len(after.text) > _NEIGHBOUR_CHARACTERS
        yield replace(after, text=f"{after.text[:_NEIGHBOUR_CHARACTERS]}…") if cut else after


def _adjacent(
    reader: Reader, turn: Row, accept: Callable[[Row], bool] | None, *, earlier: bool
) -> Line | None:
    onward = Selection(
        kind=turn.kind,
        parent=turn.parent,
        order="position",
        after=turn.position,
        newest_first=earlier,
    )
    row = next(reader.scan(onward, accept=lambda row: bool(spoken_text(row.body)), limit=1), None)
    if row is None or (accept and not accept(row)):
        return None
    speaker = row.body.get("name") or row.body["role"]
    return Line(row.at, row.id, speaker, (spoken_text(row.body) or "").strip())


def _asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))
