"""Composing a prompt: pinned notes, what is worth quoting, and a conversation's latest turns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.context import choosing, layout, quotes
from wellkept.context.corpus import Corpus
from wellkept.context.matching import Matches
from wellkept.context.packing import cut_short, pack
from wellkept.context.probes import meaning_for
from wellkept.context.quotes import Group, Quote
from wellkept.context.turns import Sent, Turns, newest_turns
from wellkept.items import filters
from wellkept.items.filters import Where
from wellkept.items.store import Space
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.summaries import SUMMARY, all_turns_pass, current_summary
from wellkept.memory.conversations.turns import said_in
from wellkept.memory.hits import Hit, recalled_kinds, search_memory
from wellkept.memory.notes import NOTE, PINNED
from wellkept.memory.tokens import TokenCounter, estimate
from wellkept.memory.wording import plain
from wellkept.search.search import Search
from wellkept.search.source import Source
from wellkept.storage.rows import Row
from wellkept.storage.transaction import Later

# Sentences are chosen by their length before they are read and counted, so with some to spare.
_SPARE = 1.25
_USUAL_TEXT = "We moved to a small flat near the river in May, and I still take the bus to work. "
_SUMMARY_SHARE = 0.25
_SUMMARIES, _RELATED_SUMMARY = 10, 0.3


@dataclass(frozen=True, kw_only=True)
class Context:
    #: For the prompt. Empty if there is nothing to quote.
    text: str
    #: The conversation's latest turns, ready to send.
    messages: list[JsonObject]
    #: What `text` and `messages` take together.
    tokens: int
    #: The items that `text` quotes, the most useful first.
    hits: list[Hit]

    def __str__(self) -> str:
        return self.text


class Composer:
    """Makes one prompt, in two round trips. The first of the spaces is the user's own."""

    def __init__(
        self,
        spaces: Sequence[Space],
        query: str | None,
        *,
        tokens: int,
        kinds: Iterable[str] | None = None,
        where: Where | None = None,
        count_tokens: TokenCounter | None = None,
        is_new: Callable[[Quote], bool] = lambda quote: True,
    ) -> None:
        """`is_new` says whether an earlier prompt lacked a quotation. Others aren't repeated."""
        self._is_new = is_new
        self._tokens = values.integer(tokens, "tokens")
        if count_tokens is not None and not callable(count_tokens):
            expected = "a function from text to a number"
            raise values.wrong_type("count_tokens", expected, count_tokens)
        self._counter, self._query = count_tokens or estimate, query
        self._kinds, self._matches = recalled_kinds(kinds), filters.predicate(where)
        searched = [kind for kind in self._kinds if kind is not SUMMARY]
        self._search = Search(spaces, query, kinds=searched, accepts=self._matches)
        self._own = self._search.sources[0]
        if NOTE in self._kinds:
            for source in self._search.sources:
                source.reader.want_scan(PINNED)

    def profile(self) -> Context:
        return self._context(self.profile_quotes(), Sent([], [], 0))

    def profile_quotes(self) -> list[Quote]:
        (source, corpus), *_ = self._corpora()
        choices = choosing.for_profile(corpus) if len(corpus.table) else []
        plans = [quotes.locate(source, corpus, choices)]
        groups = quotes.read(self._search, plans, self._characters(self._tokens))
        return self._after(self._pins(), groups, self._tokens)

    def beside(self, conversation: str, held_from: int | None, *, profile: bool) -> list[Quote]:
        """Choose memory alone, for a caller that has the conversation's turns from `held_from`."""
        corpora, pins = self._corpora(), self._pins()
        groups = self._choose(corpora, conversation, held_from, self._tokens, profile=profile)
        return self._after(pins, groups, self._tokens)

    def context(self, conversation: str | None, *, profile: bool) -> Context:
        """Memory and turns each get half the budget, and whatever the other leaves."""
        name, tokens = values.optional_identifier(conversation, "conversation"), self._tokens
        reader, profile = self._own.reader, values.flag(profile, "profile")
        newest: Later[list[Row]] = (
            newest_turns(reader, name, tokens, self._matches) if name else list
        )
        summary = self._ask_summary(name if profile else None)
        corpora = self._corpora()

        pins, turns = self._pins(), Turns(rows := newest(), self._count)
        sent = turns.within(min(tokens // 2, tokens - self._cost(pins)))
        room = tokens - sent.tokens
        sent_from = sent.rows[0].position if sent.rows else None
        groups = self._choose(corpora, name, sent_from, room, profile=profile)
        chosen = pins
        if (
            len(sent.rows) < len(rows)
            and turns.within(tokens - self._cost(pins)).rows[:1] != rows[-1:]
        ):
            chosen = self._with_summary(pins, summary(), sent, int(tokens * _SUMMARY_SHARE))
        chosen = self._after(chosen, groups, room)

        longer = turns.within(tokens - self._cost(chosen))
        also_sent = {row.id for row in longer.rows[:-1]} - {row.id for row in sent.rows}
        kept = [one for one in chosen if one.item.row.id not in also_sent]
        return self._context(kept if self._cost(kept) + longer.tokens <= tokens else chosen, longer)

    def _corpora(self) -> list[tuple[Source, Corpus]]:
        gathered, vectors = self._search.gather(), self._own.space.store.vectors
        has_vectors = any(one.index.vectors.dimensions for one in gathered)
        meaning = meaning_for(vectors, gathered[0].index.model) if has_vectors else None
        corpora = (Corpus(one, meaning) for one in gathered)
        return list(zip(self._search.sources, corpora, strict=True))

    def _choose(
        self,
        corpora: Sequence[tuple[Source, Corpus]],
        conversation: str | None,
        sent_from: int | None,
        tokens: int,
        *,
        profile: bool,
    ) -> list[Group]:
        characters, plans = self._characters(tokens), []
        for source, corpus in corpora:
            if len(corpus.table):
                is_own = source is self._own
                matches = Matches(corpus, conversation if is_own else None, sent_from)
                choices = choosing.for_turn(matches, characters, profile=profile and is_own)
                plans.append(quotes.locate(source, corpus, choices))
        return [*self._summaries(), *quotes.read(self._search, plans, characters)]

    def _pins(self) -> list[Quote]:
        """Those that fit, oldest first."""
        groups = []
        for source in self._search.sources if NOTE in self._kinds else ():
            reader = source.reader
            for row in reader.scan(PINNED, accept=reader.matching(NOTE, self._matches)):
                pin = quotes.whole(source.space, row, layout.PINNED, row.body["text"])
                if self._is_new(pin):
                    groups.append(Group(1, [pin]))
        return pack(groups, self._tokens, self._count)

    def _after(self, first: list[Quote], groups: Sequence[Group], tokens: int) -> list[Quote]:
        """Add what fits of the groups, less the pinned notes among them."""
        pins = {(one.item.space, one.item.row.id) for one in first}
        rest = [
            Group(g.score, [q for q in g.quotes if (q.item.space, q.item.row.id) not in pins])
            for g in groups
            if any(map(self._is_new, g.quotes))
        ]
        return pack(rest, tokens, self._count, first)

    def _summaries(self) -> Iterator[Group]:
        """They repeat messages, so they are searched only if `kinds` names them."""
        if SUMMARY in self._kinds and self._query:
            for found in search_memory(
                [source.space for source in self._search.sources],
                self._query,
                kinds=[SUMMARY.name],
                k=_SUMMARIES,
                accepts=self._matches,
                min_score=_RELATED_SUMMARY,
            ):
                summary = quotes.quoted(found)
                yield Group(1, [Quote(summary, 0, len(summary.text))])

    def _ask_summary(self, conversation: str | None) -> Later[Row | None]:
        if conversation is None or {MESSAGE, SUMMARY}.isdisjoint(self._kinds):
            return lambda: None
        summary = current_summary(self._own.reader, conversation)
        passes = all_turns_pass(self._own.reader, conversation, self._matches)
        return lambda: summary() if passes() else None

    def _with_summary(
        self, pins: list[Quote], summary: Row | None, sent: Sent, tokens: int
    ) -> list[Quote]:
        """Add the start of a summary, less what the turns that are sent say themselves."""
        if summary is None:
            return pins
        words = plain(" ".join(map(said_in, sent.rows)))
        lines = [line for line in summary.body["text"].splitlines() if not _is_in(line, words)]
        whole = quotes.whole(self._own.space, summary, layout.SO_FAR, "\n".join(lines))
        room = min(
            max(self._cost(pins), self._count(layout.PREAMBLE) * 2) + tokens,
            self._tokens - sent.tokens,
        )
        return pins + cut_short(whole, lambda one: self._cost([*pins, one]) <= room, tokens)

    def _context(self, chosen: list[Quote], sent: Sent) -> Context:
        text = layout.render(chosen)
        items = list(dict.fromkeys(one.item for one in chosen))
        items.sort(key=lambda item: (item.label != layout.PINNED, item.label == layout.SO_FAR))
        hits = [item.hit for item in items]
        return Context(
            text=text, messages=sent.messages, tokens=sent.tokens + self._count(text), hits=hits
        )

    def _characters(self, tokens: int) -> int:
        return int(_SPARE * tokens * len(_USUAL_TEXT) / max(self._count(_USUAL_TEXT), 1))

    def _cost(self, chosen: Iterable[Quote]) -> int:
        return self._count(layout.render(chosen))

    def _count(self, text: str) -> int:
        return values.integer(self._counter(text), "the result of count_tokens") if text else 0


def _is_in(summary_line: str, words: str) -> bool:
    speaker, _, sentence = summary_line.partition(": ")
    return plain(sentence or speaker).rstrip("…") in words
