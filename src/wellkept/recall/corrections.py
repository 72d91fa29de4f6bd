"""Puts a statement ahead of the earlier one that it corrects."""

import numpy as np

from wellkept.recall import english
from wellkept.recall.arrays import Floats, Mask
from wellkept.recall.signals import Passages
from wellkept.recall.traits import Trait

_MARGIN = 1.01
# For a statement that says it is a change ("actually", "no longer"), then for one that doesn't:
# the least cosine with the earlier one, and the least part of its strength.
_ANNOUNCED = 0.3, 0.35
_UNANNOUNCED = 0.6, 0.75
# Two turns this close are on one matter if the later one says that it is a change.
_AT_ONCE = slice(2, 4)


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
    matches = survey.keywords.exact[:, rows].T
    lacks_a_keyword = (~matches[:, None] & matches).any(axis=2)
    alike = np.where(lacks_a_keyword, 0.0, matches.any(axis=1))
    if (compared := survey.compared[rows]).any():
        vectors = index.vectors.take(rows)
        cosines = survey.above_background(np.vecdot(vectors[:, None], vectors))
        alike = np.where(compared[:, None] & compared, cosines, alike)
    at_once = (hits.around[_AT_ONCE, :, None] == rows).any(axis=0)
    part = strengths[:, None] / np.maximum(strengths, 1e-9)

    announces = hits.has(Trait.CHANGE)[:, None] > 0
    announced = announces & (at_once | (alike >= _ANNOUNCED[0])) & (part >= _ANNOUNCED[1])
    unannounced = ~lacks_a_keyword & (alike >= _UNANNOUNCED[0]) & (part >= _UNANNOUNCED[1])

    states = (hits.has(Trait.ENDS_ASKING) + hits.long_reply + index["number"][rows]) == 0
    voice, said = index["voice"][rows], index["position"][rows] >= 0
    one_source = (voice[:, None] == voice) | (said[:, None] != said)
    return np.asarray((announced | unannounced) & states[:, None] & one_source)
