"""Ranking messages lower when a fact that was learned from them has since been replaced."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import and_

from wellkept.common import values
from wellkept.items.reader import Reader
from wellkept.memory.facts.records import FACT, ended_at, latest_replacement
from wellkept.memory.wording import in_words
from wellkept.recall.analysis import dates, english, terms
from wellkept.recall.analysis.terms import content_terms
from wellkept.recall.ranking.query import Ranked
from wellkept.search.search import Found
from wellkept.search.source import Source
from wellkept.storage.queries import neighbours
from wellkept.storage.rows import Row
from wellkept.storage.transaction import Later

_CLAUSE_BREAK = re.compile(r"[.!?;,]\s|[\n。！？；，]|\s(?:and|but)\s")
_SCORE_KEPT = 0.7


def learned_from(reader: Reader, ids: list[str]) -> Later[dict[str, list[Row]]]:
    """Ask for the facts that were learned from each of these messages."""
    derived = neighbours.sources(reader.tx, reader.space, ids, derived=True)

    def facts() -> dict[str, list[Row]]:
        by_message = defaultdict(list)
        for id, _, row in derived():
            if row.kind == FACT.name and id in row.body["message_ids"]:
                by_message[id].append(row)
        return dict(by_message)

    return facts


def asks_about_the_past(query: str) -> bool:
    folded = terms.fold(query)
    return bool(english.ASKS_PAST.search(folded) or dates.periods(folded, values.now().date()))


def ended_among(facts: Iterable[Row]) -> list[Row]:
    now = values.now()
    return [fact for fact in facts if (end := ended_at(fact)) and end <= now]


def clauses_telling(fact: Row, message: str, part: str) -> list[bool]:
    """For each clause in `part` of a message, return whether it may have stated the fact.

    Those are the clauses that name the fact's value, or all if the message never names it.
    """
    value = _value_of(fact) & content_terms(message)
    return [not value or bool(value & clause) for clause in _clauses(part)]


def names_value_of(fact: Row, query: str) -> bool:
    """Whether the query names a fact's value, in which case the old message is wanted."""
    return bool(value := _value_of(fact)) and value <= content_terms(query)


def current_facts_first(
    source: Source,
    found: Sequence[Found],
    learned: Mapping[str, list[Row]],
    query: str,
    accept: Callable[[Row], bool],
) -> list[Found]:
    """Lower each superseded message, and rank the current fact above it and its own sources.

    That fact may share no word with the query, so it is fetched whether or not it was found.
    """
    hits = {one.row.id: one for one in found if one.space is source.space}
    outdated = [
        (message, latest_replacement(source.reader, fact))
        for id, message in hits.items()
        for fact in ended_among(learned.get(id, ()))
        if _is_asked_about(fact, message, learned[id], query)
    ]
    if not outdated:
        return list(found)
    scores = {id: one.ranked.score for id, one in hits.items()}
    for message, replacement in outdated:
        if (current := replacement()) and accept(current) and source.passes(current):
            old, cited = message.row.id, current.body["message_ids"]
            fact = hits.get(current.id) or _unranked(current, message)
            best = max(fact.ranked.score, *(scores.get(id, 0) for id in (old, *cited)))
            hits[current.id] = _rescored(fact, "current fact", best)
            if old not in cited:  # It may tell of both: "I moved from Leeds to Bristol".
                hits[old] = _rescored(message, "superseded", _SCORE_KEPT * scores[old])
    everything = [*hits.values(), *(one for one in found if one.space is not source.space)]
    return sorted(everything, key=lambda one: (-one.ranked.score, one.row.kind != FACT.name))


def _is_asked_about(fact: Row, message: Found, learned: Sequence[Row], query: str) -> bool:
    """Whether the query is about the clause of the message that stated this fact."""
    if names_value_of(fact, query):
        return False
    asked, text = content_terms(query), message.text
    if any(matching := [bool(clause & asked) for clause in _clauses(text)]):
        return any(map(and_, matching, clauses_telling(fact, text, text)))
    return bool(content_terms(fact.body["predicate"]) & asked) or ended_among(learned) == learned


def _clauses(text: str) -> list[set[int]]:
    return list(filter(None, map(content_terms, _CLAUSE_BREAK.split(text))))


def _value_of(fact: Row) -> set[int]:
    return content_terms(in_words(fact.body["object"]))


def _unranked(fact: Row, beside: Found) -> Found:
    end = len(FACT.text(fact.body) or "")
    return Found(beside.space, fact, Ranked(fact.id, "", 0, end, 0, None, {}))


def _rescored(found: Found, signal: str, score: float) -> Found:
    ranked = found.ranked
    share = ranked.shares.get(signal, 0) + score - ranked.score
    shares = ranked.shares | ({signal: share} if share else {})
    return replace(found, ranked=replace(ranked, score=score, shares=shares))
