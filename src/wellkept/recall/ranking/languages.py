"""How far the default model, which knows only English, can be trusted with a query.

It finds any two texts of another language somewhat alike. Within the Latin alphabet it still
knows names, loanwords and the parts of words. In another it sees letters, or nothing.
"""

from collections.abc import Set
from typing import NamedTuple

from wellkept.common.settings import DEFAULT_MODEL
from wellkept.recall.analysis import english, function_words, terms


class Trust(NamedTuple):
    #: What meaning counts for, beside keywords.
    weight: float
    #: The best meaning in a space: up to the first figure it may be chance, from the second not.
    chance: tuple[float, float]
    #: The least part of its strength that a match by chance loses.
    doubt: float


FULL = Trust(1, (0.28, 0.37), 0)
_LATIN = Trust(1, (0.55, 0.7), 0.75)
_LETTERS = Trust(0.3, (0.26, 0.3), 0.75)
_NONE = Trust(0, FULL.chance, 0)


def trust_in(model: str | None, query: str, nearest: Set[int] = frozenset()) -> Trust:
    """`model` is a label: a name and a size.

    A few nouns don't show their language, so the terms of the `nearest` passage stand in.
    """
    if (model or "").rpartition(":")[0] != DEFAULT_MODEL:
        return FULL
    words = terms.words(terms.fold(query))
    spelled = [word for word in words if word[0].isalpha()]
    other_script = [word for word in spelled if not word[0].isascii()]
    if 2 * sum(map(len, other_script)) > sum(map(len, spelled)):
        return _NONE if any(map(terms.is_unspaced, other_script)) else _LETTERS
    if function_words.among(set(words)) or "¿" in query:
        return _LATIN
    is_unmarked = english.STOP_WORDS.isdisjoint(words)
    return _LATIN if is_unmarked and function_words.prevail_in(nearest) else FULL
