"""Puts a statement ahead of the earlier one that it corrects."""

from typing import NamedTuple

import numpy as np

from wellkept.recall.analysis import english
from wellkept.recall.analysis.traits import Trait
from wellkept.recall.arrays import Floats, Mask
from wellkept.recall.ranking.shortlisted import Passages

_MARGIN = 1.01
_LEAST_STRENGTH = 0.6  # Of the earlier statement. Among weak hits there is nothing to correct.


class _Bar(NamedTuple):
    """What a correction must reach. The more plainly it announces a change, the less."""

    likeness: float  # To the earlier statement.
    part: float  # Of that one's strength.


_CHANGE = _Bar(0.35, 0.18)
_NOVELTY = _Bar(0.55, 0.35)
_RESTATEMENT = _Bar(0.55, 0.83)


def corrected(hits: Passages, strengths: Floats) -> Floats:
    """The strengths of a few hits, with each correction raised just above what it corrects."""
    question = hits.question
    if question.has(english.ASKS_PAST) or question.periods:
        return strengths
    index, rows = hits.index, hits.rows
    by_age = np.lexsort((index["item_id"][rows], index["position"][rows], index["at"][rows]))
    corrects = _may_correct(hits, strengths)
    raised = strengths.copy()
    for age, later in enumerate(by_age):
        earlier = by_age[:age][corrects[later, by_age[:age]]]
        raised[later] = max(raised[later], _MARGIN * raised[earlier].max(initial=0))
    return raised


def _may_correct(hits: Passages, strengths: Floats) -> Mask:
    """For each pair of hits, whether the first would correct the second if it came later."""
    survey, index, rows = hits.survey, hits.index, hits.rows
    repeated, likeness = survey.shared_keywords(rows, rows), survey.likeness(rows, rows)
    part = strengths[:, None] / np.maximum(strengths, 1e-9)

    def clears(bar: _Bar) -> Mask:
        return np.asarray((likeness >= bar.likeness) & (part >= bar.part))

    corrects = (
        (hits.has(Trait.CHANGE)[:, None] > 0) & clears(_CHANGE)
        | (hits.has(Trait.NOVELTY)[:, None] > 0) & clears(_NOVELTY)
        # Without a word of change, "room 102" must not displace the "room 101" that was asked for.
        | (repeated == 1) & clears(_RESTATEMENT)
    )
    states = (hits.has(Trait.ENDS_ASKING) + hits.long_reply + index["number"][rows]) == 0
    voice, said = index["voice"][rows], index["position"][rows] >= 0
    one_source = (voice[:, None] == voice) | (said[:, None] != said)
    return np.asarray(corrects & states[:, None] & one_source & (strengths >= _LEAST_STRENGTH))
