"""Hits as dated, attributed lines, each with the neighbouring turns that it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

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
        """The same words from another person say something else."""
        others = self._speakers.get(plain(line.text))
        by_another = line.speaker and others and others.isdisjoint((line.speaker, None))
        return line.id not in self._ids and bool(by_another or not others)

    def gains_from(self, excerpt: Excerpt) -> bool:
        """A question that is being asked again is worth quoting for the answer that it had."""
        line, answer = excerpt.line, excerpt.answer
        return self.lacks(line) or bool(line.id not in self._ids and answer and self.lacks(answer))

    def lacking_around(self, excerpt: Excerpt) -> list[Line]:
        """A second "Yes" answers a second question, and a second answer needs its question."""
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


def excerpts(
    reader: Reader, hits: Sequence[Hit], accept: Callable[[Row], bool] | None
) -> list[Excerpt]:
    """Best first. Words that were said again are quoted from the last time, which is what holds."""
    turns = reader.get_many([hit.id for hit in hits if hit.kind == MESSAGE.name])
    lines = {
        hit.id: turn_line(turns[hit.id], hit.text) if hit.id in turns else _item_line(hit)
        for hit in hits
    }
    answers = {
        id: _adjacent(reader, turn, accept, earlier=False)
        for id, turn in turns.items()
        if asks(said_in(turn))
    }
    # A question that was asked again, and is still open, must not hide its earlier answer.
    by_claim = sorted(in_order(lines[id] for id in turns), key=lambda t: bool(answers.get(t.id)))
    latest = {line.wording: line.id for line in by_claim}
    by_id = {hit.id: hit for hit in hits}
    chosen = dict.fromkeys(latest.get(line.wording, id) for id, line in lines.items())
    found = {id: Excerpt(by_id[id], lines[id]) for id in chosen}
    # Wordings that are quoted further on, and would leave an earlier reply ahead of its prompt.
    unprompted = set(latest)
    for line in in_order(lines[id] for id in chosen if id in turns):
        unprompted.discard(line.wording)
        before = _adjacent(reader, turns[line.id], accept, earlier=True)
        found[line.id] = _in_exchange(found[line.id], before, answers.get(line.id), unprompted)
        if before and found[line.id].prompt:
            unprompted.discard(before.wording)
    return list(found.values())


def _item_line(hit: Hit) -> Line:
    named = f"{hit.kind} {hit.name}" if hit.name and hit.name not in hit.text else hit.kind
    source = hit.name or hit.role if hit.role else named
    return Line(hit.at, hit.id, source, hit.text.strip(), hit.name if hit.role else None)


def _in_exchange(
    excerpt: Excerpt, before: Line | None, after: Line | None, unprompted: set[tuple[str, str]]
) -> Excerpt:
    """With the question that a turn answers, and the answer to a turn that asks."""
    if after:
        cut = f"{after.text[:_NEIGHBOUR_CHARACTERS]}…"
        excerpt = replace(excerpt, answer=_cut_if_long(after, cut))
    if before is None:
        return excerpt
    shown, short = (
        _cut_if_long(before, f"…{before.text[-_NEIGHBOUR_CHARACTERS:]}"),
        excerpt.line.short,
    )
    replies = excerpt.hit.role == "assistant" and not short and before.wording in unprompted
    if replies or asks(before.text):
        return replace(excerpt, prompt=shown)
    return replace(excerpt, background=shown) if short else excerpt


def _cut_if_long(line: Line, cut: str) -> Line:
    return replace(line, text=cut) if len(line.text) > _NEIGHBOUR_CHARACTERS else line


def _adjacent(
    reader: Reader, turn: Row, accept: Callable[[Row], bool] | None, *, earlier: bool
) -> Line | None:
    onward = turns_of(turn.parent, after=turn.position, newest_first=earlier)
    row = next(reader.scan(onward, accept=lambda row: bool(said_in(row)), limit=1), None)
    if row is None or (accept and not accept(row)):
        return None
    return turn_line(row, said_in(row))
