"""Hits as dated, attributed lines, each with the neighbouring turns that it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.turns import said_in, turns_of
from wellkept.memory.hits import Hit, to_hit
from wellkept.memory.quoting import indented
from wellkept.memory.wording import asks, plain
from wellkept.search.search import Found
from wellkept.storage.rows import Row, Selection

_NEIGHBOUR_CHARACTERS = 400
# A shorter turn, such as "Yes, the blue one", means little without the one before it.
_SELF_CONTAINED_CHARACTERS = 30
# Enough to look past a few tool calls and their results.
_NEIGHBOURS_FETCHED = 6
_TIME_TO_ANSWER = timedelta(days=1)


@dataclass(frozen=True)
class Line:
    """One quotation."""

    at: datetime
    id: str
    source: str
    text: str
    #: Who said it, if they have a name.
    speaker: str | None
    #: A turn's conversation, and its position there.
    place: tuple[str, int] | None = None

    def __str__(self) -> str:
        return indented(f"[{self.at:%Y-%m-%d}] {self.source}: {self.text}")

    @property
    def short(self) -> bool:
        return len(self.text) < _SELF_CONTAINED_CHARACTERS

    @property
    def wording(self) -> tuple[str, str]:
        return self.source, plain(self.text)


@dataclass(frozen=True)
class Excerpt:
    """A hit, and the turns around it that it needs."""

    hit: Hit
    line: Line
    #: The other half of its exchange is quoted even if its words are there elsewhere.
    prompt: Line | None = None
    answer: Line | None = None
    #: The turn before a short one is not.
    background: Line | None = None


class Said:
    """What a prompt holds so far, so that nothing in it is repeated."""

    def __init__(self, sent: Sequence[Line]) -> None:
        self._ids: set[str] = set()
        self._speakers: dict[str, set[str | None]] = defaultdict(set)
        self._sent = {line.wording for line in sent if not line.short}
        self.add(sent)

    def add(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self._ids.add(line.id)
            self._speakers[plain(line.text)].add(line.speaker)

    def lacks(self, line: Line) -> bool:
        """Whether a line is new. The same words from another speaker count as new."""
        others = self._speakers.get(plain(line.text))
        by_another = line.speaker and others and others.isdisjoint((line.speaker, None))
        return line.id not in self._ids and bool(by_another or not others)

    def gains_from(self, excerpt: Excerpt) -> bool:
        """Whether an excerpt adds anything. A repeated question may add its earlier answer."""
        line, answer = excerpt.line, excerpt.answer
        return self.lacks(line) or bool(line.id not in self._ids and answer and self.lacks(answer))

    def lacking_around(self, excerpt: Excerpt) -> list[Line]:
        """Returns the neighbouring turns that an excerpt needs and the prompt lacks."""
        partners = filter(None, (excerpt.prompt, excerpt.answer))
        lines = [line for line in partners if line.wording not in self._sent]
        if (before := excerpt.background) and (before.short or self.lacks(before)):
            lines.append(before)
        return [line for line in lines if line.id not in self._ids]


def turn_line(turn: Row, text: str) -> Line:
    name, place = turn.body.get("name") or None, (turn.parent, turn.position or 0)
    return Line(turn.at, turn.id, name or turn.body["role"], text.strip(), name, place)


def in_order(lines: Iterable[Line]) -> list[Line]:
    """By time, except that turns go by position, and a question stays with its answer."""
    times: dict[str, tuple[datetime, str]] = {}
    following: dict[str, Line] = {}
    by_place = sorted(lines, key=lambda line: line.place or ("", 0))
    for line in reversed(by_place):
        times[line.id] = line.at, line.id
        if line.place:
            if after := following.get(line.place[0]):
                answered = asks(line.text) and after.at - line.at < _TIME_TO_ANSWER
                times[line.id] = (
                    times[after.id] if answered else min(times[line.id], times[after.id])
                )
            following[line.place[0]] = line
    return sorted(by_place, key=lambda line: times[line.id])


def want_neighbours(reader: Reader, matches: Sequence[Found]) -> None:
    """Ask for the turns that `excerpts` will read."""
    for turn in (match.row for match in matches if match.row.kind == MESSAGE.name):
        reader.want_scan(_onward(turn, earlier=True), _NEIGHBOURS_FETCHED)
        if asks(said_in(turn)):
            reader.want_scan(_onward(turn, earlier=False), _NEIGHBOURS_FETCHED)


def excerpts(
    reader: Reader, matches: Sequence[Found], accept: Callable[[Row], bool] | None
) -> list[Excerpt]:
    """Returns an excerpt for each match, best first."""
    turns = {match.row.id: match.row for match in matches if match.row.kind == MESSAGE.name}
    found: dict[str, Excerpt] = {}
    for hit in map(to_hit, matches):
        if turn := turns.get(hit.id):
            after = _adjacent(reader, turn, accept, earlier=False) if asks(said_in(turn)) else None
            found[hit.id] = Excerpt(hit, turn_line(turn, hit.text), answer=after and _start(after))
        else:
            found[hit.id] = Excerpt(hit, Line(hit.at, hit.id, _source(hit), hit.text.strip(), None))
    found = _latest_of_each_wording(found)
    quoted_turns = in_order(one.line for one in found.values() if one.line.place)
    still_to_come = {line.wording for line in quoted_turns}
    for line in quoted_turns:
        if before := _adjacent(reader, turns[line.id], accept, earlier=True):
            # Else a reply would stand ahead of the only quotation of what it replies to.
            replies = found[line.id].hit.role == "assistant" and not line.short
            if asks(before.text) or (replies and before.wording in still_to_come):
                found[line.id] = replace(found[line.id], prompt=_end(before))
                still_to_come.discard(before.wording)
            elif line.short:
                found[line.id] = replace(found[line.id], background=_end(before))
        still_to_come.discard(line.wording)
    return list(found.values())


def _latest_of_each_wording(found: dict[str, Excerpt]) -> dict[str, Excerpt]:
    """Keep the latest of turns with the same words, preferring one that was answered."""
    turns = in_order(one.line for one in found.values() if one.line.place)
    turns.sort(key=lambda line: found[line.id].answer is not None)
    latest = {line.wording: line.id for line in turns}
    ids = (latest[one.line.wording] if one.line.place else id for id, one in found.items())
    return {id: found[id] for id in ids}


def _source(hit: Hit) -> str:
    return f"{hit.kind} {hit.name}" if hit.name and hit.name not in hit.text else hit.kind


def _start(line: Line) -> Line:
    cut = len(line.text) > _NEIGHBOUR_CHARACTERS
    return replace(line, text=f"{line.text[:_NEIGHBOUR_CHARACTERS]}…") if cut else line


def _end(line: Line) -> Line:
    cut = len(line.text) > _NEIGHBOUR_CHARACTERS
    return replace(line, text=f"…{line.text[-_NEIGHBOUR_CHARACTERS:]}") if cut else line


def _onward(turn: Row, *, earlier: bool) -> Selection:
    return turns_of(turn.parent, after=turn.position, newest_first=earlier)


def _adjacent(
    reader: Reader, turn: Row, accept: Callable[[Row], bool] | None, *, earlier: bool
) -> Line | None:
    row = next(reader.scan(_onward(turn, earlier=earlier), accept=lambda r: bool(said_in(r))), None)
    if row is None or (accept and not accept(row)):
        return None
    return turn_line(row, said_in(row))
