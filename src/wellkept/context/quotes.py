"""Turning chosen sentences into quotations, by reading their items in one round trip."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from wellkept.context.choosing import Choice
from wellkept.context.corpus import Corpus
from wellkept.items.kinds import KINDS
from wellkept.items.store import Space
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.documents import DOCUMENT
from wellkept.memory.facts.records import FACT
from wellkept.memory.facts.superseded import learned_from
from wellkept.memory.hits import Hit, to_hit
from wellkept.memory.passages import Passages
from wellkept.recall.ranking.query import Ranked
from wellkept.search.search import Found, Placed, Search
from wellkept.search.source import Source
from wellkept.storage.rows import Row

# About what a sentence takes besides its own characters.
_LAYOUT_CHARACTERS = 8
# A score for usefulness that is even odds, and the step from there that is three to one.
_EVEN, _STEP = -3.0, 2.5


@dataclass(frozen=True, eq=False)
class Quoted:
    """An item that a prompt quotes from."""

    hit: Hit
    row: Row
    space: Space
    #: What its quotations are cut from.
    text: str
    #: What heads its line, if not its speaker or its kind.
    label: str | None = None
    #: The facts that were learned from it.
    learned: Sequence[Row] = ()
    #: Where it is from, unless that is the user's own space.
    origin: str | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.space.owner, self.space.name, self.row.id

    @cached_property
    def passages(self) -> Passages:
        """Of a document."""
        return Passages(self.row.body)


class Quote(NamedTuple):
    item: Quoted
    start: int
    end: int
    #: What follows it, if it is outdated.
    mark: str = ""
    #: In a document: its headings and page, and the header of a table that it starts within.
    section: str = ""
    columns: str = ""

    @property
    def text(self) -> str:
        return self.item.text[self.start : self.end] + self.mark


#: Quotations that enter a prompt together or not at all.
Group: TypeAlias = list[Quote]


class Span(NamedTuple):
    source: Source
    item_id: str
    start: int
    end: int

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.source.space.owner, self.source.space.name, self.item_id


class Planned(NamedTuple):
    score: float
    spans: list[Span]


def locate(source: Source, corpus: Corpus, choices: Sequence[Choice]) -> Iterator[Planned]:
    """Find where in their items the sentences of each choice are."""
    sentences = np.array([one for choice in choices for one in choice.sentences], np.intp)
    offsets = corpus.column("start", sentences)
    starts, ends = ((offsets + corpus.table[name][sentences]).tolist() for name in ("start", "end"))
    places = zip(corpus.column("item_id", sentences).tolist(), starts, ends, strict=True)
    for choice in choices:
        yield Planned(choice.score, [Span(source, *next(places)) for _ in choice.sentences])


def read(search: Search, plans: Iterable[Iterable[Planned]], characters: int) -> list[Group]:
    """Read the best of several spaces' plans that fit into so many characters, best first."""
    planned = _within(heapq.merge(*plans, key=lambda plan: -plan.score), characters)
    wanted: dict[tuple[Source, str], Placed] = {}
    for score, spans in planned:
        for source, item_id, start, end in spans:
            if (source, item_id) not in wanted:
                ranked = Ranked(item_id, "", start, end, _from_0_to_1(score), None, {})
                wanted[source, item_id] = Placed(source, ranked)
    learned = {
        source.space: learned_from(source.reader, [id for s, id in wanted if s is source])
        for source in search.sources
        if source.may_have(FACT)
    }
    items = {item.identity: item for item in map(quoted, search.read(list(wanted.values())))}
    for space, reply in learned.items():
        for id, facts in reply().items():
            if item := items.get((space.owner, space.name, id)):
                items[item.identity] = replace(item, learned=facts)

    groups = []
    for _, spans in planned:
        found = [(items.get(span.identity), span) for span in spans]
        if found[0][0]:  # It may have been removed or have ended since it was indexed.
            groups.append([_quote(item, span) for item, span in found if item])
    return groups


def quoted(found: Found, label: str | None = None) -> Quoted:
    hit, text = to_hit(found), KINDS[found.row.kind].text(found.row.body) or ""
    passage = text[found.ranked.start : found.ranked.end]
    is_cut = hit.kind in (MESSAGE.name, DOCUMENT.name) or hit.text == passage
    return Quoted(hit, found.row, found.space, text if is_cut else hit.text, label)


def whole(space: Space, row: Row, label: str, text: str) -> Quote:
    """Quote an item that is in a prompt whatever the query is."""
    hit = to_hit(Found(space, row, Ranked(row.id, row.parent, 0, len(text), 1.0, None, {})))
    return Quote(Quoted(hit, row, space, text, label), 0, len(text))


def _quote(item: Quoted, span: Span) -> Quote:
    """A short item that is no message or document is quoted as its hit shows it."""
    if item.hit.kind == DOCUMENT.name:
        start, headings, page, columns = item.passages.setting(span.start, span.end)
        section = ", ".join(filter(None, [" > ".join(headings), f"page {page}" if page else ""]))
        return Quote(item, start, span.end, section=section, columns=columns)
    if item.hit.kind != MESSAGE.name and item.text == item.hit.text:
        return Quote(item, 0, len(item.text))
    return Quote(item, span.start, span.end)


def _within(plans: Iterable[Planned], characters: int) -> list[Planned]:
    kept: list[Planned] = []
    taken: set[Span] = set()
    for plan in plans:
        size = sum(s.end - s.start + _LAYOUT_CHARACTERS for s in plan.spans if s not in taken)
        if size <= characters or not kept:
            kept.append(plan)
            taken.update(plan.spans)
            characters -= size if size <= characters else 0
    return kept


def _from_0_to_1(score: float) -> float:
    return 0.5 + 0.5 * math.tanh((score - _EVEN) / _STEP / 2)
