"""Giving several spaces the same statistics, so that a text scores alike in any of them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from wellkept.recall.ranking.statistics import Statistics
from wellkept.recall.ranking.survey import Survey
from wellkept.search.source import Gathered


def pooled(parts: Sequence[Gathered]) -> Sequence[Gathered]:
    """Alone, a small space can tell neither a rare word nor the cosine of an unrelated text."""
    filled = [part for part in parts if len(part.index)]
    if len(filled) < 2:
        return parts
    surveys = [Survey(*part) for part in filled]
    terms = sorted({keyword.term for survey in surveys for keyword in survey.question.keywords})
    frequencies = Counter[int]()
    for survey in surveys:
        frequencies.update(_frequencies(survey, terms))
    largest = max(surveys, key=lambda survey: survey.statistics.passages)
    passages = sum(survey.statistics.passages for survey in surveys)
    statistics = Statistics(passages, frequencies, largest.background)
    return [part._replace(statistics=statistics) for part in parts]


def _frequencies(survey: Survey, terms: list[int]) -> dict[int, int]:
    uses = survey.index.postings.find(np.array(terms, np.uint32))
    counted = np.bincount(uses.term[survey.visible[uses.row]], minlength=len(terms)).tolist()
    known = survey.statistics.frequencies
    return {term: known.get(term, count) for term, count in zip(terms, counted, strict=True)}
