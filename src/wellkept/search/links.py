"""The links that are shown with an entity. They are read with it, so they are never stale."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from wellkept.items.kinds import KINDS
from wellkept.items.reader import Reader
from wellkept.recall.analysis import terms
from wellkept.storage.queries import neighbours
from wellkept.storage.rows import Row

_MOST_SHOWN = 12

#: Given the items that were found and a test of others, returns each item's links in words.
Describe = Callable[[Mapping[str, Row], Callable[[Row], bool]], dict[str, tuple[str, ...]]]


def ask_for_links(reader: Reader, ids: list[str], query: str) -> Describe:
    """Ask for the links at some items. One is shown only if its other end passes the test."""
    outward = neighbours.targets(reader.tx, reader.space, ids)
    inward = neighbours.sources(reader.tx, reader.space, ids, derived=False)

    def describe(
        found: Mapping[str, Row], passes: Callable[[Row], bool]
    ) -> dict[str, tuple[str, ...]]:
        links: dict[str, set[str]] = defaultdict(set)
        for reply, is_outward in ((outward, True), (inward, False)):
            for id, type, other in reply():
                if id in found and passes(other) and not reader.retention.hides(other):
                    ends = _name(found[id]), _name(other)
                    source, target = ends if is_outward else ends[::-1]
                    links[id].add(f"{source} {type} {target}")
        return {id: _most_relevant(sorted(some), query) for id, some in links.items()}

    return describe


def _name(row: Row) -> str | None:
    return KINDS[row.kind].title(row.body)


def _most_relevant(links: Sequence[str], query: str) -> tuple[str, ...]:
    asked = terms.content_terms(query)
    best = sorted(links, key=lambda link: -len(asked.intersection(terms.of(terms.fold(link)))))
    more = [f"And {len(links) - _MOST_SHOWN:,} more links"] if len(links) > _MOST_SHOWN else []
    return *best[:_MOST_SHOWN], *more
