"""Ranks the items of an index: survey all, shortlist, weigh the signals, and score."""

import math
from collections.abc import Mapping

import numpy as np

from wellkept.recall.arrays import Floats, Rows
from wellkept.recall.index.index import Index
from wellkept.recall.ranking.calibration import scored
from wellkept.recall.ranking.corrections import corrected
from wellkept.recall.ranking.query import Query, Ranked
from wellkept.recall.ranking.selection import best_items, latest_repeats
from wellkept.recall.ranking.shortlisted import NEAR, STEPS, AllPassages, Passages
from wellkept.recall.ranking.signals import EVIDENCE, FACTORS, Signal
from wellkept.recall.ranking.statistics import Statistics
from wellkept.recall.ranking.survey import Survey

_SHORTLIST = 40
# The signals that are cheap and weighty enough to measure for every passage.
_ROUGH_EVIDENCE = "meaning", "keywords"
_ROUGH_FACTORS = "other speaker", "other time", "long reply", "deep in reply", "old question"
_CORRECTED_AMONG = 10
_CIRCUMSTANCE_WEIGHT = 0.5


def rank(index: Index, query: Query, statistics: Statistics | None = None) -> list[Ranked]:
    """The best k items that pass the query's filters, best first."""
    if not len(index):
        return []
    survey = Survey(index, query, statistics)
    ranking = (_by_similarity if query.by_similarity else _by_signals)(survey)
    return [ranked for ranked in ranking[: query.k] if ranked.score >= query.min_score]


def shortlist(survey: Survey) -> Passages:
    """The passages worth every signal: the best by a rough measure, and the turns around them."""
    rough, eligible = _rough_strengths(survey), np.flatnonzero(survey.eligible)
    count = max(_SHORTLIST, 2 * survey.query.k)
    index, accepts, wordings = survey.index, survey.query.accepts, survey.wordings
    best = eligible[best_items(index, eligible, rough[eligible], count, accepts, wordings)]
    rows = np.union1d(best, index.turns.around(best, STEPS[NEAR]))
    rows = rows[(rows >= 0) & survey.eligible[rows]]
    return Passages(survey, latest_repeats(index, rows, survey.eligible, accepts, wordings))


def _rough_strengths(survey: Survey) -> Floats:
    """Weigh every passage by a few signals, leaving out those that this query makes all zero."""
    everything, question = AllPassages(survey), survey.question
    evidence = _weighed(EVIDENCE, everything, _ROUGH_EVIDENCE)
    if question.asks_only_who_or_when:
        evidence |= _circumstance(everything)
    applies = {"other speaker": question.speakers, "other time": question.periods}
    factors = tuple(name for name in _ROUGH_FACTORS if applies.get(name, True))
    return _strengths(evidence, _weighed(FACTORS, everything, factors))


def _by_signals(survey: Survey) -> list[Ranked]:
    candidates = shortlist(survey)
    if not len(candidates.rows):
        return []
    evidence = _weighed(EVIDENCE, candidates) | _circumstance(candidates)
    factors = _weighed(FACTORS, candidates)
    strengths = _strengths(evidence, factors)
    count = max(survey.query.k, _CORRECTED_AMONG)
    best = best_items(survey.index, candidates.rows, strengths, count, survey.query.accepts)

    raised = strengths.copy()
    top = best[:_CORRECTED_AMONG]
    raised[top] = corrected(Passages(survey, candidates.rows[top]), strengths[top])
    best = best[np.argsort(-raised[best], kind="stable")]

    parts = evidence | _effects(evidence, factors) | {"correction": raised - strengths}
    scores = scored(survey, raised[best])
    shares = np.array(list(parts.values()))[:, best] * (scores / np.maximum(raised[best], 1e-12))
    named = [dict(zip(parts, share, strict=True)) for share in shares.T.tolist()]
    return _ranked(survey, candidates.rows[best], scores, named)


def _by_similarity(survey: Survey) -> list[Ranked]:
    def scores(rows: Rows, cosines: Floats) -> Floats:
        if (compared := survey.compared[rows]).all():
            return cosines
        return np.where(compared, cosines, scored(survey, survey.coverage[rows]))

    index, count = survey.index, survey.query.k
    rows = np.flatnonzero(survey.eligible)
    rough = scores(rows, survey.cosines[rows])
    rows = rows[best_items(index, rows, rough, count + _SHORTLIST, survey.query.accepts)]
    exact = scores(rows, survey.similarities(rows))
    best = best_items(index, rows, exact, count, None)
    rows, exact = rows[best], exact[best].clip(0, 1)
    shares = [
        {"meaning" if compared else "keywords": score}
        for compared, score in zip(survey.compared[rows], exact.tolist(), strict=True)
    ]
    return _ranked(survey, rows, exact, shares)


def _weighed(
    signals: Mapping[str, Signal], passages: Passages, names: tuple[str, ...] | None = None
) -> dict[str, Floats]:
    return {
        name: signals[name].weight * signals[name].measure(passages) for name in names or signals
    }


def _circumstance(passages: Passages) -> dict[str, Floats]:
    return {"time or speaker": _CIRCUMSTANCE_WEIGHT * passages.of(passages.survey.circumstance)}


def _strengths(evidence: dict[str, Floats], factors: dict[str, Floats]) -> Floats:
    return np.asarray(sum(evidence.values()) * np.exp(sum(factors.values())))


def _effects(evidence: dict[str, Floats], factors: dict[str, Floats]) -> dict[str, Floats]:
    """What the factors add to the evidence or take from it, shared out by their exponents."""
    total = np.asarray(sum(factors.values()), float)
    gain = np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    per_exponent = gain * sum(evidence.values())
    return {name: per_exponent * exponent for name, exponent in factors.items()}


def _ranked(
    survey: Survey, rows: Rows, scores: Floats, shares: list[dict[str, float]]
) -> list[Ranked]:
    columns = "item_id", "conversation", "start", "end"
    ids, codes, starts, ends = (survey.index[column][rows].tolist() for column in columns)
    parents = map(list(survey.index.conversations).__getitem__, codes)
    cosines = (None if math.isnan(c) else c for c in survey.similarities(rows).tolist())
    given = ({name: share for name, share in parts.items() if share} for parts in shares)
    return list(map(Ranked, ids, parents, starts, ends, scores.tolist(), cosines, given))
