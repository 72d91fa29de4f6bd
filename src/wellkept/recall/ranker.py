"""Ranks the items of an index: survey all, shortlist, weigh the signals, and score."""

from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from wellkept.recall.arrays import Floats, Rows
from wellkept.recall.calibration import scored
from wellkept.recall.corrections import corrected
from wellkept.recall.index import Index
from wellkept.recall.query import Query, Ranked
from wellkept.recall.selection import best_items
from wellkept.recall.signals import EVIDENCE, FACTORS, NEAR_STEPS, Passages, Signal
from wellkept.recall.statistics import Statistics
from wellkept.recall.survey import Survey

_SHORTLIST = 50
# The signals that are cheap and weighty enough to measure for every passage.
_ROUGH_EVIDENCE = "meaning", "keywords"
_ROUGH_FACTORS = "other speaker", "other time", "long reply", "deep in reply"
_CORRECTED_AMONG = 10
_CIRCUMSTANCE_WEIGHT = 0.5

_Accepts = Callable[[str], bool] | None


def rank(index: Index, query: Query, statistics: Statistics | None = None) -> list[Ranked]:
    """The best k items that pass the query's filters, best first."""
    if not len(index):
        return []
    survey = Survey(index, query, statistics)
    accepts = cache(query.accepts) if query.accepts else None
    ranking = (_by_similarity if query.by_similarity else _by_signals)(survey, accepts)
    return [ranked for ranked in ranking[: query.k] if ranked.score >= query.min_score]


def shortlist(survey: Survey, accepts: _Accepts = None) -> Passages:
    """The passages worth every signal: the best by a rough measure, and the turns around them."""
    everything = Passages(survey, np.flatnonzero(survey.eligible))
    rough = _strengths(
        _weighed(EVIDENCE, everything, _ROUGH_EVIDENCE) | _circumstance(everything),
        _weighed(FACTORS, everything, _ROUGH_FACTORS),
    )
    count = max(_SHORTLIST, 2 * survey.query.k)
    best = everything.rows[best_items(survey.index, everything.rows, rough, count, accepts)]
    rows = np.union1d(best, survey.index.turns.around(best, NEAR_STEPS))
    return Passages(survey, rows[(rows >= 0) & survey.eligible[rows]])


def _by_signals(survey: Survey, accepts: _Accepts) -> list[Ranked]:
    candidates = shortlist(survey, accepts)
    if not len(candidates.rows):
        return []
    evidence = _weighed(EVIDENCE, candidates) | _circumstance(candidates)
    factors = _weighed(FACTORS, candidates)
    strengths = _strengths(evidence, factors)
    count = max(survey.query.k, _CORRECTED_AMONG)
    best = best_items(survey.index, candidates.rows, strengths, count, accepts)

    raised = strengths.copy()
    top = best[:_CORRECTED_AMONG]
    raised[top] = corrected(Passages(survey, candidates.rows[top]), strengths[top])
    best = best[np.argsort(-raised[best], kind="stable")]

    parts = (
        evidence | _effects(factors, sum(evidence.values())) | {"correction": raised - strengths}
    )
    scores = scored(survey, raised[best])
    shares = np.array(list(parts.values()))[:, best] * (scores / np.maximum(raised[best], 1e-12))
    return [
        _ranked(survey, row, score, dict(zip(parts, share, strict=True)))
        for row, score, share in zip(
            candidates.rows[best], scores.tolist(), shares.T.tolist(), strict=True
        )
    ]


def _by_similarity(survey: Survey, accepts: _Accepts) -> list[Ranked]:
    rows = np.flatnonzero(survey.eligible)
    scores = survey.cosines[rows]
    if not (compared := survey.compared[rows]).all():
        scores = np.where(compared, scores, survey.coverage[rows] / (survey.coverage[rows] + 0.3))
    ranking = []
    for place in best_items(survey.index, rows, scores, survey.query.k, accepts):
        score, name = float(scores[place].clip(0, 1)), "meaning" if compared[place] else "keywords"
        ranking.append(_ranked(survey, rows[place], score, {name: score}))
    return ranking


def _weighed(
    signals: Mapping[str, Signal], passages: Passages, names: tuple[str, ...] | None = None
) -> dict[str, Floats]:
    return {
        name: signals[name].weight * signals[name].measure(passages) for name in names or signals
    }


def _circumstance(passages: Passages) -> dict[str, Floats]:
    return {"time or speaker": _CIRCUMSTANCE_WEIGHT * passages.survey.circumstance[passages.rows]}


def _strengths(evidence: dict[str, Floats], factors: dict[str, Floats]) -> Floats:
    return np.asarray(sum(evidence.values()) * np.exp(sum(factors.values())))


def _effects(factors: dict[str, Floats], evidence: Floats) -> dict[str, Floats]:
    """What the factors add to the evidence or take from it, shared out by their exponents."""
    total = np.asarray(sum(factors.values()), float)
    gain = np.divide(np.expm1(total), total, out=np.ones_like(total), where=total != 0)
    return {name: evidence * gain * exponent for name, exponent in factors.items()}


def _ranked(survey: Survey, row: Rows, score: float, shares: dict[str, float]) -> Ranked:
    index = survey.index
    return Ranked(
        item_id=index["item_id"][row],
        start=int(index["start"][row]),
        end=int(index["end"][row]),
        score=score,
        similarity=survey.similarity(row),
        shares={name: share for name, share in shares.items() if share},
    )
