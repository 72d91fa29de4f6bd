"""Fitting quotations into a budget of tokens."""

from collections.abc import Callable, Iterable, Sequence

from wellkept.context import layout
from wellkept.context.quotes import Group, Quote, Quoted
from wellkept.memory.quoting import quote
from wellkept.memory.tokens import TokenCounter, shortened

# Adding up the tokens of parts overstates those of the whole, so each round fills what is left.
_ROUNDS = 3


def pack(
    groups: Sequence[Group], tokens: int, count: TokenCounter, already: Iterable[Quote] = ()
) -> list[Quote]:
    """Add each group that fits, best first. If none does, the best quotation is cut short."""
    first = list(already)
    taken: list[list[Quote]] = []
    chosen = set(first)
    blocks = {layout.block_of(one.item) for one in chosen}
    used = count(layout.render(first) or quote(layout.PREAMBLE))

    def cost(quotes: list[Quote]) -> int:
        new = {layout.block_of(one.item): one.item for one in quotes}
        headings = (f"\n{layout.heading(new[block])}" for block in new.keys() - blocks)
        return count("".join([*headings, *(layout.GAP + one.text for one in quotes)]))

    def everything() -> list[Quote]:
        return [*first, *(one for quotes in taken for one in quotes)]

    for _ in range(_ROUNDS):
        before = len(taken)
        for group in groups:
            new = [one for one in dict.fromkeys(group.quotes) if one not in chosen]
            if new and used + (more := cost(new)) <= tokens:
                taken.append(new)
                chosen.update(new)
                blocks.update(layout.block_of(one.item) for one in new)
                used += more
        if len(taken) == before:
            break
        while (used := count(layout.render(everything()))) > tokens and taken:
            taken.pop()
    if groups and not (first or taken) and len(best := groups[0].quotes) == 1:
        return cut_short(best[0], lambda one: count(layout.render([one])) <= tokens, tokens)
    return everything()


def cut_short(one: Quote, fits: Callable[[Quote], bool], tokens: int) -> list[Quote]:
    """The longest beginning of a quotation that fits, if any does."""

    def saying(text: str) -> Quote:
        item = one.item
        return Quote(Quoted(item.hit, item.row, item.space, text, item.label), 0, len(text))

    beginning = shortened(one.text, lambda text: fits(saying(text)), tokens)
    return [saying(beginning)] if beginning else []
