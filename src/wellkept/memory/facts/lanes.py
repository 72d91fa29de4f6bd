"""Facts grouped by subject and predicate into lanes, so that a page shows each with its history."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from wellkept.items.reader import Reader
from wellkept.memory.facts.records import FACT, Fact, facts_about, want_facts_about
from wellkept.storage.rows import Row, Selection

_FACTS_SHOWN = 8


@dataclass(frozen=True, kw_only=True)
class Lane:
    #: The id of the fact that was stored last.
    id: str
    subject: str
    predicate: str
    #: How many facts it has, and the few that begin latest, in order of time.
    total: int
    facts: list[Fact]


def latest_lanes(reader: Reader, subject: str | None, limit: int, after: str | None) -> list[Lane]:
    """List lanes, the latest to gain a fact first. `after` is the last id of the page before."""
    selection = Selection(kind=FACT.name, name=subject, newest_first=True, after=after)
    heads = _first_of_each_lane(reader.scan(selection, expected=limit * _FACTS_SHOWN))
    lanes: list[Lane] = []
    while some := list(islice(heads, limit - len(lanes))):
        for head in some:
            want_facts_about(reader, *_name(head))
        # A lane that has a newer fact was on an earlier page.
        lanes += [lane for head in some if (lane := _lane(reader, head)).id == head.id]
    return lanes


def _first_of_each_lane(rows: Iterable[Row]) -> Iterator[Row]:
    seen = set()
    for row in rows:
        if _name(row) not in seen:
            seen.add(_name(row))
            yield row


def _lane(reader: Reader, head: Row) -> Lane:
    subject, predicate = _name(head)
    rows = facts_about(reader, subject, predicate) or [head]
    latest = sorted(rows, key=attrgetter("at"))[-_FACTS_SHOWN:]
    facts = [FACT.load(row) for row in latest]
    return Lane(id=rows[-1].id, subject=subject, predicate=predicate, total=len(rows), facts=facts)


def _name(row: Row) -> tuple[str, str]:
    return row.body["subject"], row.body["predicate"]
