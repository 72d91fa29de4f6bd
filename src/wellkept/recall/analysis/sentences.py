"""Cuts a passage of a message into sentences, and records what a prompt needs to know of each."""

import math
import re
from collections.abc import Iterator
from enum import IntFlag, auto
from typing import NamedTuple

import numpy as np

from wellkept.recall.analysis import english
from wellkept.recall.probes.words import Wording


class Mark(IntFlag):
    ASKS = auto()
    DIGIT = auto()
    NAME = auto()
    #: A person said it, and not an assistant.
    PERSONAL = auto()
    #: It is the first of its message.
    OPENS = auto()
    #: It opens its message, and is too short to mean much without the question that it answers.
    FRAGMENT = auto()
    #: A fragment that gives something like an account's number or an address.
    IDENTIFIES = auto()
    #: It starts with a pronoun, and so needs the sentence before it.
    REFERS_BACK = auto()
    MAY_RETRACT = auto()
    RETRACTS = auto()
    SMALL_TALK = auto()
    #: It is embedded by itself, as well as with its passage.
    EMBEDDED = auto()


class Sentence(NamedTuple):
    """Its characters and its terms are counted from the start of its passage."""

    start: int
    end: int
    first_term: int
    terms: int
    marks: int
    #: Log-odds by the word probes, in steps of `ODDS_STEP`.
    fact: int
    change: int


RECORD = np.dtype(list(zip(Sentence._fields, [*["<u2"] * 5, "i1", "i1"], strict=True)))
ODDS_STEP = 0.125

_END = re.compile(r"(?<![.!?…؟।])[.!?…؟।]++[\"”’)*]{0,3}(?=\s)|[。！？]+[”」』）]*|\n")
_ABBREVIATIONS = r"[^\W\d_]|Mr|Mrs|Ms|Dr|St|Prof|vs|Nr|ca|bzw|Sr|Sra|Jr"
# A list's number, an initial or a title, or a German ordinal.
_NOT_AN_END = re.compile(
    rf"(?:^\W*\d{{1,3}}|(?<![\w'’])(?:{_ABBREVIATIONS})"
    r"|\b(?:am|den|dem|der|zum|vom|bis|ab|im) \d{1,2})\.$"
)
_LONGEST_NOT_AN_END = 12
_WORD = re.compile(r"\w")
_CLAUSE_BREAK = re.compile(r"[,;:] | [-–—] |[—，；]")
_MOST_CLAUSES, _CLAUSE_TERMS, _CLAUSE_DOUBT = 8, 4, 1.0
_PRONOUN = re.compile(
    r"\W*(?:(?:and|but|so|also|honestly|actually|yes|no),? )?"
    r"(?:(?:he|she|they|his|her|their|hes|shes|it|its|that|thats|this|these|those"
    r"|er|sie|ella|il|elle|он|она|они)\b|[他她它])"
)
_FRAGMENT_WORDS, _FRAGMENT_CHARACTERS = 6, 40
_RETRACTED_WITHIN = 2  # Sentences from the start of a message.
_LEADING_SPACE = 100
_RETRACTION_WORDS, _SURE = 3, 2.0
_IDENTIFIER = re.compile(r"\d{4}|\w@\w")
_SURE_IDENTIFIER, _SUPPOSED_DOUBT = 4.0, 4.0
# The longer a message is beyond this, the likelier that it was pasted and is not about its sender.
_TYPED_CHARACTERS = 500
_MOST_EMBEDDED, _WORTH_EMBEDDING = 2, -3.0
_ASSISTANTS = ("assistant", "model", "ai", "agent", "bot")


def describe(message: str, start: int, end: int, role: str) -> list[Sentence]:
    """Returns the sentences of the passage `message[start:end]`."""
    passage, is_personal = message[start:end], role.lower() not in _ASSISTANTS
    opens = start <= _LEADING_SPACE and not message[:start].strip()
    pasted = max(math.log2(len(message) / _TYPED_CHARACTERS), 0)
    found: list[Sentence] = []
    first_term = 0
    for left, right in split(passage):
        wording = Wording(passage[left:right])
        if _WORD.search(wording.text):
            marks, fact, change = _marks(wording), 0, 0
            if opens and len(found) < _RETRACTED_WITHIN:
                marks |= _marks_of_opening(wording, is_first=not found)
            if is_personal:
                marks |= Mark.PERSONAL + _is_small_talk(wording) * Mark.SMALL_TALK
                fact, change = (
                    _steps(_fact(wording, marks) - pasted),
                    _steps(wording.verdict.change),
                )
            found.append(Sentence(left, right, first_term, len(wording.terms), marks, fact, change))
        first_term += len(wording.terms)
    return _with_embedded(found) if is_personal and len(found) > 1 else found


def split(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence or line. Only white space lies between them."""
    start = 0
    for end in [*(mark.end() for mark in _END.finditer(text)), None]:
        if end and _NOT_AN_END.search(text[max(start, end - _LONGEST_NOT_AN_END) : end]):
            continue
        if sentence := (piece := text[start:end]).strip():
            start += len(piece) - len(piece.lstrip())
            yield start, start + len(sentence)
        start = end or 0


def pack(sentences: list[Sentence]) -> bytes:
    return np.array(sentences, RECORD).tobytes()


def to_embed(passage: str, packed: bytes | None) -> list[str]:
    """The sentences of a stored passage that are embedded by themselves."""
    said = map(Sentence._make, np.frombuffer(packed or b"", RECORD).tolist())
    return [passage[one.start : one.end] for one in said if one.marks & Mark.EMBEDDED]


def disclosure(sentences: list[Sentence]) -> int | None:
    """How surely a person tells a fact here, in whole log-odds, or None if none does."""
    facts = [one.fact * ODDS_STEP for one in sentences if one.marks & Mark.PERSONAL]
    return int(max(facts)) if facts and max(facts) >= 0 else None


def _marks(wording: Wording) -> int:
    return (
        wording.asks * Mark.ASKS
        + wording.has_digit * Mark.DIGIT
        + wording.has_name * Mark.NAME
        + bool(_PRONOUN.match(wording.folded)) * Mark.REFERS_BACK
    )


def _marks_of_opening(wording: Wording, *, is_first: bool) -> int:
    text, words = wording.folded, len(wording.folded.split())
    is_telling = len(wording.terms) >= _RETRACTION_WORDS  # Some scripts have no spaces.
    retraction = wording.verdict.retraction if is_telling else -math.inf
    if english.RETRACTION.search(text):
        retraction = math.inf
    is_short = len(text) <= _FRAGMENT_CHARACTERS and words <= _FRAGMENT_WORDS
    is_fragment = is_first and is_short and not (wording.asks or english.FIRST_PERSON.search(text))
    return (
        is_first * Mark.OPENS
        + is_fragment * Mark.FRAGMENT
        + (is_fragment and bool(_IDENTIFIER.search(text))) * Mark.IDENTIFIES
        + (retraction > 0) * Mark.MAY_RETRACT
        + (retraction > _SURE) * Mark.RETRACTS
    )


def _is_small_talk(wording: Wording) -> bool:
    return wording.verdict.small_talk > 0 and wording.may_be_small_talk()


def _fact(wording: Wording, marks: int) -> float:
    """The log-odds that a person tells a fact, perhaps in passing, as one clause of a question."""
    odds = [wording.verdict.fact]
    if len(clauses := _CLAUSE_BREAK.split(wording.text)) > 1:
        long = (
            one for one in map(Wording, clauses[:_MOST_CLAUSES]) if len(one.terms) >= _CLAUSE_TERMS
        )
        odds += (clause.verdict.fact - _CLAUSE_DOUBT for clause in long)
    if marks & Mark.IDENTIFIES:
        odds.append(_SURE_IDENTIFIER)
    return max(odds) - _SUPPOSED_DOUBT * bool(english.SUPPOSING.match(wording.folded))


def _with_embedded(sentences: list[Sentence]) -> list[Sentence]:
    """Mark the likeliest facts, which their passage's vector would blur."""
    likeliest = sorted(sentences, key=lambda one: -one.fact)[:_MOST_EMBEDDED]
    chosen = [one for one in likeliest if one.fact > _steps(_WORTH_EMBEDDING)]
    return [
        one._replace(marks=one.marks | Mark.EMBEDDED) if one in chosen else one for one in sentences
    ]


def _steps(odds: float) -> int:
    return max(-127, min(round(odds / ODDS_STEP), 127))
