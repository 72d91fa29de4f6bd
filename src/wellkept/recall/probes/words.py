"""Judging a sentence by its words. This needs no model, and is the same for every store."""

import re
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.analysis import english, terms
from wellkept.recall.arrays import Floats, Rows, softmax

FITTED = Path(__file__).with_name("fitted") / "words.npz"
#: The feature that every sentence has. Its weights are the probes' biases.
ALWAYS = terms.hashed(":always")

_ENDS_ASKING = re.compile(r"[?؟？]\W{0,9}$")
_DIGIT = re.compile(r"\d")
_NAME = re.compile(r"(?<=\w) [\"“']?[A-ZÀ-ÞА-Я]\w")
_LONGEST_CLASS = 4
_TOPIC_SHARPNESS = 4


class Verdict(NamedTuple):
    """The log-odds that a sentence is of each sort."""

    #: It tells something lasting about its speaker.
    fact: float
    #: If it is a fact, it ends or changes an earlier one.
    change: float
    retraction: float
    small_talk: float
    #: It asks for general knowledge.
    general: float
    #: It asks about the last conversation.
    last_time: float


class Wording:
    """What the probes see of a sentence."""

    def __init__(self, text: str) -> None:
        self.text, self.folded = text, terms.fold(text)
        self.terms = terms.of(self.folded)
        self.asks = _ENDS_ASKING.search(text) is not None
        self.has_digit = _DIGIT.search(text) is not None
        self.has_name = _NAME.search(text) is not None

    def features(self) -> set[int]:
        """Its terms, stop words included, and a few marks that are hashed as terms are."""
        length_class = min((len(self.terms) + 1).bit_length() - 1, _LONGEST_CLASS)
        marks = {
            f":length {length_class}": True,
            f":first {self.terms[:1]}": True,
            ":asks": self.asks,
            ":digit": self.has_digit,
            ":name": self.has_name,
            ":describes": english.SELF_DESCRIPTION.search(self.folded) is not None,
        }
        return {ALWAYS, *self.terms, *(terms.hashed(mark) for mark in marks if marks[mark])}

    @cached_property
    def verdict(self) -> Verdict:
        known = _rows_of_features()
        rows = [known[feature] for feature in self.features() if feature in known]
        return Verdict(*_fitted("weights").take(rows, axis=0).sum(axis=0, dtype=float).tolist())

    def may_be_small_talk(self) -> bool:
        """To the probe a search term looks like small talk, but it has none of its words."""
        content = set(self.terms) - terms.STOP_TERMS
        return not content or not content.isdisjoint(_chatty_terms())


def topics(uses: NDArray[np.uint32], sentences: Rows, count: int) -> Floats:
    """For each of `count` sentences, how likely each topic is. `sentences` says whose a term is."""
    return softmax(_TOPIC_SHARPNESS * _votes("topics", uses, sentences, count))


def needs(uses: NDArray[np.uint32]) -> Floats:
    """From 0 to 1, how much a request with these terms needs to know of each topic."""
    [votes] = _votes("needs", uses, np.zeros(len(uses), np.intp), 1)
    return np.asarray(votes / max(votes.max(), 0.5))


def _votes(table: str, uses: NDArray[np.uint32], sentences: Rows, count: int) -> Floats:
    voters, votes = _fitted("voters"), _fitted(table)
    places = voters.searchsorted(uses).clip(max=len(voters) - 1)
    places, sentences = (column[voters[places] == uses] for column in (places, sentences))
    totals = np.zeros((count, votes.shape[1]), np.float32)
    np.add.at(totals, sentences, votes[places])
    return totals


@cache
def _rows_of_features() -> dict[int, int]:
    return {feature: row for row, feature in enumerate(_fitted("features").tolist())}


@cache
def _chatty_terms() -> frozenset[int]:
    return frozenset(_fitted("chatty").tolist())


@cache
def _fitted(name: str) -> NDArray[Any]:
    with np.load(FITTED) as tables:
        return np.asarray(tables[name])
