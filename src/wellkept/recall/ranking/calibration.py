"""Turns strengths into scores from 0 to 1 that mean the same in a space of any size."""

import math

import numpy as np

from wellkept.recall.arrays import Floats
from wellkept.recall.ranking.survey import Survey

# A strength of 0.35 is a paraphrase with no word in common, and 1.5 has every word of the query.
_STRENGTHS = 0, 0.15, 0.24, 0.32, 0.6, 1.0, 1.6, 2.5, 20
_SCORES = 0, 0.12, 0.29, 0.5, 0.68, 0.8, 0.92, 0.98, 1
# The best match in the whole space: up to the first figure it may be chance, from the second not.
_CHANCE_COVERAGE = (0.5, 0.7)
# The part of its strength that such a match loses, by the logarithm of the number of passages.
_DOUBT = (0, math.log(1000)), (0.25, 0.55)
# A shared word lifts the cosine even when it is used in another sense, as in "black holes" and
# "black coffee". If the model sees little more than that, the match is doubted in any space.
_SHARED_WORD_LIFT = 0.08
_SHARED_WORD_DOUBT = 0.68
_SHARED_COVERAGE = (0.1, 0.35)
# In terms. The vector of a longer passage blurs its details, so a low cosine proves nothing.
_ONE_THOUGHT = (16, 26)


def scored(survey: Survey, strengths: Floats) -> Floats:
    trusted = strengths.astype(float) * (1 - _doubt(survey))
    return np.asarray(np.interp(trusted, _STRENGTHS, _SCORES))


def _doubt(survey: Survey) -> float:
    """Among many passages, some share a word or a tone with any query. Is that all there is?"""
    coverage = max(survey.coverage.max(), survey.circumstance.max())
    if coverage >= _CHANCE_COVERAGE[1]:
        return 0
    sharing = _sharing(survey)
    meaning = survey.meaning * survey.visible - _SHARED_WORD_LIFT * sharing
    by_chance = min(
        np.interp(meaning.max(), survey.trust.chance, (1, 0)),
        np.interp(coverage, _CHANCE_COVERAGE, (1, 0)),
    )
    by_size = np.interp(math.log(max(survey.statistics.passages, 1)), *_DOUBT)
    by_word = _SHARED_WORD_DOUBT * sharing[survey.match.argmax()]
    return float(by_chance * max(by_size, by_word, survey.trust.doubt * survey.compared.any()))


def _sharing(survey: Survey) -> Floats:
    """From 0 to 1, how far a passage rests on shared words that the model can be asked about."""
    rows = np.flatnonzero(survey.keywords.matched & survey.compared)
    brevity = np.interp(survey.index["length"][rows], _ONE_THOUGHT, (1, 0))
    sharing = np.zeros_like(survey.coverage)
    sharing[rows] = brevity * np.interp(survey.coverage[rows], _SHARED_COVERAGE, (0, 1))
    return sharing
