"""What the ranker needs to know of a passage besides its terms, since the index holds no text."""

import re
import struct
from datetime import date
from enum import IntFlag, auto

import numpy as np

from wellkept.recall.analysis import dates, english


class Trait(IntFlag):
    ASKS = auto()
    ENDS_ASKING = auto()
    TIME = auto()
    NUMBER = auto()
    NAME = auto()
    STANDING_WISH = auto()
    ASSENT = auto()
    CHANGE = auto()
    NOVELTY = auto()


# The flags, then the first and last day of the period that the passage speaks of, or zeros.
RECORD = np.dtype([("flags", "<u2"), ("first_day", "<i4"), ("last_day", "<i4")])
_PACKED = struct.Struct("<Hii")

_QUESTION_MARK = re.compile(r"[?؟](?![a-z0-9])")
_LAST_QUESTION_MARK = re.compile(r"[?؟]\W{0,9}$")
_DIGIT = re.compile(r"\d")
# A capital after a word is a name. After a comma it is more often the person spoken to.
_NAME = re.compile(r"(?<=\w) [\"“']?[A-ZÀ-ÞА-Я]\w")
_GREETING = re.compile(r"^\W*\w+ \w+[,!.]")


def describe(text: str, folded: str, today: date) -> bytes:
    """The record of a passage that was written on `today`."""
    periods = dates.periods(folded, today)
    found = {
        Trait.ASKS: _QUESTION_MARK.search(folded),
        Trait.ENDS_ASKING: _LAST_QUESTION_MARK.search(folded),
        Trait.TIME: periods or english.TIME_WORDS.search(folded),
        Trait.NUMBER: _DIGIT.search(folded) or english.NUMBER_WORDS.search(folded),
        Trait.NAME: _NAME.search(_GREETING.sub("", text)),
        Trait.STANDING_WISH: english.STANDING_WISH.search(folded),
        Trait.ASSENT: english.ASSENT.match(folded),
        Trait.CHANGE: english.CHANGE.search(folded),
        Trait.NOVELTY: english.NOVELTY.search(folded),
    }
    flags = sum(trait for trait, present in found.items() if present)
    if not periods:
        return _PACKED.pack(flags, 0, 0)
    shortest = min(periods, key=lambda period: period.last - period.first)
    return _PACKED.pack(flags, shortest.first.toordinal(), shortest.last.toordinal())
