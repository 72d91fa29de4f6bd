"""The signals that rank a passage, and their weights. docs/ranking.md describes each.

A passage's strength is the weighted sum of its evidence, times e to the weighted sum of its
factors. Factors only scale evidence, so nothing makes an unrelated passage strong.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from wellkept.recall.analysis import english
from wellkept.recall.analysis.traits import Trait
from wellkept.recall.arrays import Floats, Rows
from wellkept.recall.index.index import Index
from wellkept.recall.ranking.selection import best_items
from wellkept.recall.ranking.shortlisted import NEAR, PREVIOUS, Passages
from wellkept.recall.ranking.survey import SAME_QUESTION

# For each of the turns around a message, how much a keyword there counts as the message's own.
_CARRY = np.array([0.4, 0.4, 0.7, 0.8, 0.6, 0.5, 0.3, 0.3], np.float32)[:, None]
_PASTED_TERMS = 40
_BEST_NOTES = _BEST_STATEMENTS = 20
_ECHO_LIKENESS = (0.5, 0.65)
_ECHO_EXTRA_TERMS = 8
_WEEK = 7 * 86_400 * 10**6
_NOTABLE = 0.25  # Of the best message's strength. Weaker conversations are all alike.


def _keywords(p: Passages) -> Floats:
    return p.of(p.survey.coverage)


def _nearby_keywords(p: Passages) -> Floats:
    """What the turns around add to the keywords that the message covers itself."""
    keywords = p.survey.keywords
    lent = (keywords.strengths[:, p.around] * (p.cohesion * _CARRY)).max(axis=1)
    together = keywords.coverage(np.maximum(keywords.strengths[:, p.rows], lent))
    return p.talk * (together - _keywords(p))


def _nearby_meaning(p: Passages) -> Floats:
    lead = np.maximum(p.survey.meaning[p.around[NEAR]] - p.of(p.survey.meaning), 0)
    return np.asarray((lead * p.cohesion[NEAR]).max(axis=0))


def _reply(p: Passages) -> Floats:
    """An answer seldom repeats the words of the question before it."""
    return np.asarray(p.talk * p.answers * p.survey.meaning[p.around[PREVIOUS]])


def _other_time(p: Passages) -> Floats:
    return np.asarray(p.survey.timeliness.max() - p.of(p.survey.timeliness))


def _other_conversation(p: Passages) -> Floats:
    """How far the best message of this conversation falls short of the best of all."""
    conversation, survey = p.index["conversation"], p.survey
    said = p.index["position"] >= 0
    own = survey.match * said
    top = max(own.max(), 1e-6)
    notable = np.flatnonzero(own > _NOTABLE * top)
    best = np.full(conversation.max() + 1, _NOTABLE * top if len(notable) else top)
    np.maximum.at(best, conversation[notable], own[notable])
    return np.asarray(p.of(said) * (1 - best[p.of(conversation)] / top))


def _other_week(p: Passages) -> Floats:
    """How far the best note of about the same time falls short of the best of all."""
    at, alone = p.index["at"], p.index["position"] < 0
    if not p.of(alone).any():
        return np.zeros(len(p.rows), np.float32)
    timeliness = p.survey.timeliness
    own = p.survey.match * alone * np.exp(timeliness - timeliness.max())
    best = _best_rows(p.index, own, _BEST_NOTES)
    nearness = np.exp(-np.abs(p.of(at)[:, None] - at[best]) / _WEEK)
    nearby = (nearness * own[best]).max(axis=1, initial=0)
    shortfall = (own.max() - nearby) / max(own.max(), 1e-6)
    return np.asarray(p.of(alone) * shortfall, np.float32)


def _answer_type(p: Passages) -> Floats:
    """A time for "when", a number for "how many", a name for "who" and "where"."""
    wanted = {
        english.ASKS_WHEN: Trait.TIME,
        english.ASKS_AMOUNT: Trait.NUMBER,
        english.ASKS_NAME: Trait.NAME,
    }
    return p.has(Trait(sum(trait for cue, trait in wanted.items() if p.question.has(cue))))


def _standing_wish(p: Passages) -> Floats:
    """A request for advice should bring back what the user always wants."""
    return p.question.has(english.ASKS_ADVICE) * p.has(Trait.STANDING_WISH) * (1 - p.long_reply)


def _long_reply(p: Passages) -> Floats:
    """An assistant's long replies go over the user's ground, and would crowd the user out."""
    wanted = p.question.has(english.ASKS_ASSISTANT) or p.question.has(english.ASKS_OVERVIEW)
    return p.long_reply * (0 if wanted else p.survey.best_user_match)


def _deep_in_reply(p: Passages) -> Floats:
    """A reply of many passages has many chances to match, and says its main thing first."""
    deep = p.long_reply * (p.of(p.index["number"]) > 0)
    wanted = p.question.has(english.ASKS_ASSISTANT)
    return np.asarray(deep * (0 if wanted else p.survey.best_user_match))


def _pasted(p: Passages) -> Floats:
    """A long prompt is mostly material to work on, and not about the user."""
    excess = np.log(np.maximum(p.of(p.index["length"]) / _PASTED_TERMS, 1))
    return np.asarray((p.assisted - p.long_reply) * excess)


def _old_question(p: Passages) -> Floats:
    """A question tells nothing. The query itself, asked before, also beats any answer's match."""
    is_asked_again = p.survey.query.text.endswith("?") & (_keywords(p) >= SAME_QUESTION)
    return np.asarray(p.of(p.survey.bare_question) * (1 + is_asked_again.astype(np.float32)))


def _echo(p: Passages) -> Floats:
    """An assistant's short reply that only says back what it was told."""
    survey, index = p.survey, p.index
    at, length = index["at"], index["length"]
    replies = np.flatnonzero(p.of(index["by_assistant"]) & (p.long_reply == 0))
    echo = np.zeros(len(p.rows), np.float32)
    if not len(replies):
        return echo
    told = survey.match * ~(index["by_assistant"] | survey.bare_question)
    rows, told_rows = p.rows[replies], _best_rows(index, told, _BEST_STATEMENTS)
    # Without vectors only the query's words can be compared, so it must follow their telling or
    # an old question.
    before = p.around[PREVIOUS][replies]
    prompted = (before >= 0) & (survey.bare_question[before] | np.isin(before, told_rows))
    compared = survey.compared[rows, None] & survey.compared[told_rows]
    alike = np.interp(survey.likeness(rows, told_rows), _ECHO_LIKENESS, (0, 1))
    adds_little = length[rows, None] <= length[told_rows] + _ECHO_EXTRA_TERMS
    flags = index["flags"][rows, None] & ~index["flags"][told_rows]
    adds_little &= flags & int(Trait.NAME | Trait.NUMBER | Trait.CHANGE) == 0
    possible = adds_little & (at[rows, None] >= at[told_rows]) & (compared | prompted[:, None])
    echo[replies] = (alike * possible).max(axis=1, initial=0)
    return echo * (not p.question.has(english.ASKS_ASSISTANT))


def _best_rows(index: Index, values: Floats, count: int) -> Rows:
    """The rows with the highest values above 0. Their order in the index settles no tie."""
    rows = np.flatnonzero(values > 0)
    return rows[best_items(index, rows, values[rows], count, None)]


def _specifics(p: Passages) -> Floats:
    return (1 - p.assisted) * (p.has(Trait.NAME) + p.has(Trait.TIME))


def _opening(p: Passages) -> Floats:
    """News is told first."""
    return np.asarray(p.talk * (p.of(p.index["position"]) == 0))


class Signal(NamedTuple):
    weight: float
    measure: Callable[[Passages], Floats]


# benchmarks/recall/fit.py fits these weights, and shows what leaving out each signal costs.
EVIDENCE: Mapping[str, Signal] = {
    "meaning": Signal(1.0, lambda p: p.of(p.survey.meaning)),
    "keywords": Signal(0.69, _keywords),
    "nearby keywords": Signal(0.67, _nearby_keywords),
    "nearby meaning": Signal(0.5, _nearby_meaning),
    "reply": Signal(0.33, _reply),
}
FACTORS: Mapping[str, Signal] = {
    "other speaker": Signal(-0.46, lambda p: p.of(p.survey.by_another)),
    "other time": Signal(-1.04, _other_time),
    "other conversation": Signal(-0.3, _other_conversation),
    "other week": Signal(-0.5, _other_week),
    "answer type": Signal(0.23, _answer_type),
    "standing wish": Signal(0.32, _standing_wish),
    "long reply": Signal(-0.95, _long_reply),
    "deep in reply": Signal(-0.42, _deep_in_reply),
    "old question": Signal(-1.2, _old_question),
    "echo": Signal(-1.2, _echo),
    "pasted": Signal(-0.27, _pasted),
    "assent": Signal(-0.12, lambda p: p.assisted * p.has(Trait.ASSENT)),
    "specifics": Signal(0.06, _specifics),
    "opening": Signal(0.16, _opening),
}
