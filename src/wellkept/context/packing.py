"""Fitting quotations into a budget of tokens."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from wellkept.common import values
from wellkept.context import layout
from wellkept.context.quotes import Group, Quote
from wellkept.memory.quoting import quote
from wellkept.memory.tokens import TokenCounter, estimate, shortened

# Adding up the tokens of parts overstates those of the whole, so each round fills what is left.
_ROUNDS = 3
# Sentences are chosen by their length before they are read and counted, so with some to spare.
_SPARE = 1.25
_USUAL_TEXT = "We moved to a small flat near the river in May, and I still take the bus to work. "


class Packer:
    def __init__(self, count_tokens: TokenCounter | None) -> None:
        if count_tokens is not None and not callable(count_tokens):
            raise values.wrong_type(
                "count_tokens", "a function from text to a number", count_tokens
            )
        self._count_tokens = cache(count_tokens or estimate)
        self._costs: dict[tuple[Quote, ...], int] = {}

    def count(self, text: str) -> int:
        return values.integer(self._count_tokens(text), "the result of count_tokens") if text else 0

    def cost(self, quotes: Iterable[Quote]) -> int:
        if (chosen := tuple(quotes)) not in self._costs:
            self._costs[chosen] = self.count(layout.render(chosen))
        return self._costs[chosen]

    def characters(self, tokens: int) -> int:
        """Somewhat more than so many tokens are likely to hold."""
        return int(_SPARE * tokens * len(_USUAL_TEXT) / max(self.count(_USUAL_TEXT), 1))

    def pack(
        self, groups: Sequence[Group], tokens: int, first: Sequence[Quote] = ()
    ) -> list[Quote]:
        """Add each group that fits, in turn. If none does, a lone best quotation is cut short."""
        taken = [list(first)]
        used = self.cost(first) or self.count(quote(layout.PREAMBLE))
        sizes: dict[Quote, int] = {}
        for _ in range(_ROUNDS):
            if not (more := self._fitting(groups, tokens - used, set(chain(*taken)), sizes)):
                break
            taken += more
            while (used := self.cost(chain(*taken))) > tokens and len(taken) > 1:
                taken.pop()
        if groups and not any(taken) and len(groups[0]) == 1:
            return self.add_beginning(groups[0][0], tokens)
        return list(chain(*taken))

    def add_beginning(self, one: Quote, tokens: int, first: Sequence[Quote] = ()) -> list[Quote]:
        """Add as much of a quotation as fits."""

        def saying(text: str) -> list[Quote]:
            return [*first, Quote(replace(one.item, text=text), 0, len(text), section=one.section)]

        beginning = shortened(one.text, lambda text: self.cost(saying(text)) <= tokens, tokens)
        return saying(beginning) if beginning else list(first)

    def _fitting(
        self, groups: Iterable[Group], tokens: int, chosen: set[Quote], sizes: dict[Quote, int]
    ) -> list[Group]:
        """Returns what is new in each group that fits, going by the sum of its parts."""
        fitting, blocks = [], {layout.block_of(one.item) for one in chosen}
        for group in groups:
            new = [one for one in dict.fromkeys(group) if one not in chosen]
            sizes |= {one: self.count(layout.addition(one)) for one in new if one not in sizes}
            if not new or (cost := sum(map(sizes.__getitem__, new))) > tokens:
                continue
            items = {layout.block_of(one.item): one.item for one in new}
            cost += sum(self.count(layout.heading(items[b])) for b in items.keys() - blocks)
            if cost <= tokens:
                fitting.append(new)
                chosen.update(new)
                blocks.update(items)
                tokens -= cost
        return fitting
