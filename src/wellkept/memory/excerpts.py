"""Hits as dated, attributed lines, each with the neighbouring turns that it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from wellkept.items.reader import Reader
from wellkept.memory.hits import Hit
from wellkept.memory.messages import MESSAGE
from wellkept.memory.quoting import indented
from wellkept.memory.turns import said_in, turns_of
from wellkept.memory.wording import asks, plain
from wellkept.storage.items import Row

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
    #: Who said it, if they have a name.
    speaker: str | None = field(compare=False)

    def __str__(self) -> str:
        return indented(f"[{self.at:%Y-%m-%d}] {self.source}: {self.text}")


@dataclass(frozen=True)
class Excerpt:
    """A hit, and the turns around it that it needs."""

    hit: Hit
    line: Line
    neighbours: Sequence[Line]


class Said:
    """What a prompt holds so far, so that nothing in it is repeated."""

    def __init__(self, lines: Iterable[Line]) -> None:
        self._ids: set[str] = set()
        self._speakers: dict[str, set[str | None]] = defaultdict(set)
        self.add(lines)

    def add(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self._ids.add(line.id)
            self._speakers[plain(line.text)].add(line.speaker)

    def lacks(self, line: Line) -> bool:
        """The same words from another person say something else."""
        others = self._speakers.get(plain(line.text))
        by_another = line.speaker and others and others.isdisjoint((line.speaker, None))
        return line.id not in self._ids and bool(by_another or not others)

    def lacks_neighbour(self, line: Line) -> bool:
        """A second "Yes" answers a second question."""
        short = len(line.text) < _SELF_CONTAINED_CHARACTERS
        return line.id not in self._ids if short else self.lacks(line)


def turn_line(turn: Row, text: str) -> Line:
    name = turn.body.get("name")
    return Line(turn.at, turn.id, name or turn.body["role"], text.strip(), name or None)


def excerpts(
    reader: Reader, hits: Sequence[Hit], accept: Callable[[Row], bool] | None
) -> list[Excerpt]:
    turns = reader.get_many([hit.id for hit in hits if hit.kind == MESSAGE.name])
    return [
        Excerpt(
            hit,
            Line(hit.at, hit.id, _source(hit), hit.text.strip(), hit.name if hit.role else None),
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
    said = said_in(turn)
    before = _adjacent(reader, turn, accept, earlier=True)
    if before and (asks(before.text) or len(said) < _SELF_CONTAINED_CHARACTERS):
        cut = len(before.text) > _NEIGHBOUR_CHARACTERS
        yield replace(before, text=f"…{before.text[-_NEIGHBOUR_CHARACTERS:]}") if cut else before
    if asks(said) and (after := _adjacent(reader, turn, accept, earlier=False)):
        cut = len(after.text) > _NEIGHBOUR_CHARACTERS
        yield replace(after, text=f"{after.text[:_NEIGHBOUR_CHARACTERS]}…") if cut else after


def _adjacent(
    reader: Reader, turn: Row, accept: Callable[[Row], bool] | None, *, earlier: bool
) -> Line | None:
    onward = turns_of(turn.parent, after=turn.position, newest_first=earlier)
    row = next(reader.scan(onward, accept=lambda row: bool(said_in(row)), limit=1), None)
    if row is None or (accept and not accept(row)):
        return None
    return turn_line(row, said_in(row))
