"""Leaving out or marking the words from which a fact was learned that has since been replaced."""

from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter

from wellkept.context.quotes import Group, Quote
from wellkept.items.store import Space
from wellkept.memory.facts import superseded
from wellkept.memory.facts.records import FACT, sentence
from wellkept.storage.rows import Row

_TOPIC = itemgetter("subject", "predicate")
_MARK_CHARACTERS = 120


def brought_up_to_date(groups: list[Group], query: str) -> list[Group]:
    """The current fact takes the place of a sentence that told only the old one.

    A sentence that tells more, or that was asked for, stays and is marked.
    """
    facts = [one for group in groups for one in group if one.item.row.kind == FACT.name]
    if superseded.asks_about_the_past(query):
        facts = []
    current = {
        (one.item.space, _TOPIC(one.item.row.body)): one
        for one in facts
        if one.item.row.body["replaces"]
    }
    return [list(_updated(group, current, query)) for group in groups]


def _updated(
    quotes: Iterable[Quote], current: Mapping[tuple[Space, object], Quote], query: str
) -> Iterator[Quote]:
    for one in quotes:
        outdated: list[Row] = []
        is_replaced = False
        for fact in superseded.ended_among(one.item.learned):
            telling = superseded.clauses_telling(fact, one.item.text, one.text)
            successor = current.get((one.item.space, _TOPIC(fact.body)))
            cited = successor.item.row.body["message_ids"] if successor else ()
            if any(telling) and one.item.row.id not in cited:
                outdated.append(fact)
                if successor:
                    yield successor
                    is_replaced |= all(telling) and not superseded.names_value_of(fact, query)
        if not is_replaced:
            yield one._replace(mark=_mark(outdated)) if outdated else one


def _mark(facts: list[Row]) -> str:
    said = " ".join("; ".join(sentence(fact.body) for fact in facts).split())
    return f" [no longer true: {said[:_MARK_CHARACTERS]}]"
