"""Composing a prompt: pinned notes, what is worth quoting, and a conversation's latest turns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.context import choosing, layout, quotes
from wellkept.context.corpus import Corpus
from wellkept.context.matching import Matches
from wellkept.context.outdated import brought_up_to_date
from wellkept.context.packing import Packer
from wellkept.context.probes import meaning_for
from wellkept.context.quotes import Group, Quote, Quoted
from wellkept.context.summaries import SoFar, related_summaries
from wellkept.context.turns import NOTHING_SENT, Sent, Turns
from wellkept.items import filters
from wellkept.items.filters import Where
from wellkept.items.store import Space
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.summaries import SUMMARY
from wellkept.memory.hits import Hit, recalled_kinds
from wellkept.memory.notes import NOTE, PINNED
from wellkept.memory.tokens import TokenCounter
from wellkept.search.search import Search
from wellkept.search.source import Source
from wellkept.storage.owners import name_of

_TURNS_SHARE, _SUMMARY_SHARE = 0.5, 0.15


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
    _lines: list[layout.Line] = field(default_factory=list, repr=False, compare=False)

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
        """A profile has no query. `is_new` is false for what an earlier prompt has quoted."""
        self._is_new = is_new
        self._query, self._tokens = query, values.integer(tokens, "tokens")
        self._packer = Packer(count_tokens)
        self._kinds, self._matches = recalled_kinds(kinds), filters.predicate(where)
        searched = [kind for kind in self._kinds if kind is not SUMMARY]
        self._search = Search(spaces, query, kinds=searched, accepts=self._matches)
        self._own = self._search.sources[0]
        self._pinning = self._search.sources if NOTE in self._kinds else []
        for source in self._pinning:
            source.reader.want_scan(PINNED)

    def profile(self) -> Context:
        return self._context(self.profile_quotes())

    def profile_quotes(self) -> list[Quote]:
        corpus, characters = self._corpora[self._own], self._packer.characters(self._tokens)
        choices = choosing.for_profile(corpus, characters) if len(corpus.table) else []
        groups = quotes.read(self._search, [quotes.locate(self._own, corpus, choices)], characters)
        return self._packer.pack(self._fresh(groups), self._tokens, self._pins)

    def context(self, conversation: str | None, *, profile: bool) -> Context:
        if conversation is None:
            return self._context(self.beside(profile=profile))
        packer, tokens = self._packer, self._tokens
        turns = Turns(self._own.reader, conversation, tokens, self._matches, packer.count)
        has_summary = profile and not {MESSAGE, SUMMARY}.isdisjoint(self._kinds)
        so_far = SoFar(self._own, conversation, self._matches) if has_summary else None

        # Memory and turns each get their share of the budget, and whatever the other leaves.
        left = tokens - packer.cost(self._pins)
        sent, first = turns.within(min(int(tokens * _TURNS_SHARE), left)), self._pins
        if so_far and not turns.all_fit(left) and (summary := so_far.beyond(sent.rows)):
            room = packer.cost([*first, summary._replace(end=0)]) + int(tokens * _SUMMARY_SHARE)
            first = packer.add_beginning(summary, min(room, tokens - sent.tokens), first)
        start = sent.rows[0].position if sent.rows else None
        chosen = self._choose(tokens - sent.tokens, conversation, start, first, profile=profile)

        longer = turns.within(tokens - packer.cost(chosen))
        added = {row.id for row in longer.rows} - {row.id for row in sent.rows}
        unsent = [one for one in chosen if one.item.row.id not in added]
        if len(unsent) < len(chosen) and packer.cost(unsent) + longer.tokens <= tokens:
            chosen = unsent
        return self._context(chosen, longer)

    def beside(
        self, conversation: str | None = None, held_from: int | None = None, *, profile: bool = True
    ) -> list[Quote]:
        """Choose memory alone, for a caller that has the conversation's turns from `held_from`."""
        return self._choose(self._tokens, conversation, held_from, self._pins, profile=profile)

    def _choose(
        self,
        tokens: int,
        conversation: str | None,
        sent_from: int | None,
        first: Sequence[Quote],
        *,
        profile: bool,
    ) -> list[Quote]:
        """Add the most useful quotations to the first ones."""
        characters, plans = self._packer.characters(tokens), []
        for source, corpus in self._corpora.items():
            if len(corpus.table):
                is_own = source is self._own
                matches = Matches(corpus, conversation if is_own else None, sent_from)
                choices = choosing.for_turn(matches, characters, profile=profile, is_own=is_own)
                plans.append(quotes.locate(source, corpus, choices))
        groups = quotes.read(self._search, plans, characters)
        if SUMMARY in self._kinds and self._query:  # They repeat messages, so they must be named.
            spaces = [source.space for source in self._search.sources]
            groups = related_summaries(spaces, self._query, self._matches) + groups
        return self._packer.pack(self._fresh(groups), tokens, first)

    @cached_property
    def _corpora(self) -> dict[Source, Corpus]:
        gathered, vectors = self._search.gather(), self._own.space.store.vectors
        has_vectors = any(one.index.vectors.dimensions for one in gathered)
        meaning = meaning_for(vectors, gathered[0].index.model) if has_vectors else None
        corpora = (Corpus(one, meaning) for one in gathered)
        return dict(zip(self._search.sources, corpora, strict=True))

    @cached_property
    def _pins(self) -> list[Quote]:
        """Those that fit, oldest first."""
        self._search.refresh()  # They travel with it.
        pins = [
            quotes.whole(source.space, row, layout.PINNED, row.body["text"])
            for source in self._pinning
            for row in source.reader.scan(
                PINNED, accept=source.reader.matching(NOTE, self._matches)
            )
        ]
        new = self._with_origins([pin] for pin in pins if self._is_new(pin))
        return self._packer.pack(new, self._tokens)

    def _fresh(self, groups: Iterable[Group]) -> list[Group]:
        """Without outdated words, the pinned notes, and the groups that have nothing new."""
        pinned = {one.item.identity for one in self._pins}
        current = brought_up_to_date(list(groups), self._query or "")
        rest = ([one for one in group if one.item.identity not in pinned] for group in current)
        return self._with_origins(group for group in rest if any(map(self._is_new, group)))

    def _with_origins(self, groups: Iterable[Group]) -> list[Group]:
        @cache
        def marked(item: Quoted) -> Quoted:
            return replace(item, origin=_origin(item.space, self._own.space))

        if len(self._search.sources) == 1 and not _origin(self._own.space, self._own.space):
            return list(groups)
        return [[one._replace(item=marked(one.item)) for one in group] for group in groups]

    def _context(self, chosen: Sequence[Quote], sent: Sent = NOTHING_SENT) -> Context:
        lines, items = layout.traced(chosen), dict.fromkeys(one.item for one in chosen)
        text = "\n".join(line.text for line in lines)
        return Context(
            text=text,
            messages=list(sent.messages),
            tokens=sent.tokens + self._packer.count(text),
            hits=[item.hit for item in sorted(items, key=lambda item: item.label == layout.SO_FAR)],
            _lines=lines,
        )


def _origin(space: Space, own: Space) -> str | None:
    """Another space's words must not pass for the user's."""
    if space.is_shared:
        return f"shared {space.public_name}"
    if space.owner != own.owner:
        return f"space {space.name} of {name_of(space.owner)}"
    return None if space.name == own.name else f"space {space.name}"
