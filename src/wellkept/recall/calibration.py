"""Turns strengths into scores from 0 to 1 that mean the same in a space of any size."""

import math

import numpy as np

from wellkept.recall.arrays import Floats
from wellkept.recall.survey import Survey

# A strength of 0.35 is a paraphrase with no word in common, and 1.5 has every word of the query.
_STRENGTHS = 0, 0.15, 0.24, 0.32, 0.6, 1.0, 1.6, 2.5, 20
_SCORES = 0, 0.12, 0.29, 0.5, 0.68, 0.8, 0.92, 0.98, 1
# The best match in the whole space: up to the first figure it may be chance, from the second not.
_CHANCE_MEANING = (0.28, 0.37)
_CHANCE_COVERAGE = (0.5, 0.7)
# The part of its strength that such a match loses, by the logarithm of the number of passages.
_DOUBT = (0, math.log(1000)), (0.25, 0.55)


def scored(survey: Survey, strengths: Floats) -> Floats:
    trusted = strengths.astype(float) * (1 - _doubt(survey))
    return np.asarray(np.interp(trusted, _STRENGTHS, _SCORES))


def _doubt(survey: Survey) -> float:
    """Among many passages, some share a word or a tone with any query. Is that all there is?"""
    meaning = (survey.meaning * survey.visible).max()
    coverage = max(survey.coverage.max(), survey.circumstance.max())
    by_chance = min(
        float(np.interp(meaning, _CHANCE_MEANING, (1, 0))),
        float(np.interp(coverage, _CHANCE_COVERAGE, (1, 0))),
    )
    return by_chance * float(np.interp(math.log(max(survey.statistics.passages, 1)), *_DOUBT))
