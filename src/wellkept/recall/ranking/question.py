"""Reads a query: its keywords, the days and the speakers that it names."""

import re
from collections.abc import Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from wellkept.recall.analysis import dates, english, function_words, terms
from wellkept.recall.index.index import Voice

_FRAMING_TERMS = frozenset(terms.of(english.FRAMING_WORDS))
_FAINT = 0.2
_MOST_PERIODS = 4


class Keyword(NamedTuple):
    term: int
    emphasis: float


class Question:
    def __init__(self, text: str, today: date, voices: Iterable[Voice]) -> None:
        self.folded = terms.fold(text)
        self.periods = list(dict.fromkeys(dates.periods(self.folded, today)))[:_MOST_PERIODS]
        words = {term: word for word in terms.words(self.folded) for term in terms.hashes(word)}
        undated = dates.without_periods(self.folded) if self.periods else self.folded
        subject = set(terms.of(english.FRAMING_PHRASES.sub(" ", undated)))
        subject -= terms.STOP_TERMS | _FRAMING_TERMS
        subject -= set(terms.of(" ".join(function_words.among(set(words.values())))))

        #: In the order in which the query names them.
        self.speakers = _named(text, voices)
        names = {term for name in self.speakers for term in terms.of(terms.fold(name))}
        subject -= names
        # Names and dates have signals of their own, so as keywords they count for little.
        self.keywords = [
            Keyword(term, 1.0 if term in subject else _FAINT)
            for term in sorted(words.keys() - terms.STOP_TERMS or words)
        ]
        #: As "what happened yesterday?" does.
        self.asks_only_who_or_when = bool(self.periods or self.speakers) and not subject

    def has(self, cue: re.Pattern[str]) -> bool:
        return cue.search(self.folded) is not None


def in_first_person(text: str, voices: Iterable[Voice]) -> str:
    """A query as the speaker whom it names would put it: "Where is Ada's cat?" has "my cat".

    People seldom say their own name, so a vector that holds it is drawn to what others said.
    """
    if not (names := _named(text, voices)):
        return text
    folded = terms.fold(text)
    if english.FIRST_PERSON.search(folded) or not english.QUESTION_WORDS.search(folded):
        return text  # Someone else is "I" already, or the query isn't in English.
    for name, (pronoun, possessive) in zip(names, [("I", "my"), ("you", "your")], strict=False):
        forms = "|".join(map(re.escape, (name, name.split()[0])))
        written = rf"(?i)\b(?:{forms})"
        text = re.sub(rf"{written}['’]s\b", possessive, text)
        text = re.sub(rf"{written}\b", pronoun, text)
    return text


def _named(text: str, voices: Iterable[Voice]) -> list[str]:
    folded = terms.fold(text)
    places: dict[str, int] = {}
    for voice in voices:
        if (name := _spoken_name(voice)) and name in folded and voice.speaker:
            # A name that is also a word, as Will is, counts only with its capital.
            within, sought = (
                (text, name.title()) if name in english.WORDLIKE_NAMES else (folded, name)
            )
            if match := re.search(_alone(sought), within):
                places[voice.speaker] = match.start()
    return sorted(places, key=lambda speaker: (places[speaker], speaker))


@lru_cache(maxsize=10_000)
def _spoken_name(voice: Voice) -> str:
    """A person goes by a first name, but "travel" does not name an agent called Travel Agent."""
    words = terms.fold(voice.speaker or "").split()
    name = " ".join(words if voice.role == "assistant" else words[:1])
    return "" if voice.role is None or name in english.NOT_NAMES else name


def _alone(name: str) -> str:
    return rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])" if name.isascii() else re.escape(name)
