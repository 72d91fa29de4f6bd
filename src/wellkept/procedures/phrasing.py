"""Reduces a request to its content words, each with its grammatical role."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from wellkept.common import unicode
from wellkept.procedures import english
from wellkept.recall.analysis.english import BASE_FORMS

PLACED = "placed"

_QUOTED = re.compile(r"""(?<!\w)("[^"]{1,200}"|'[^'\s][^']{0,200}'|`[^`]{1,200}`)(?!\w)""")
_TOKEN = re.compile(r"'s\b|[-.]?\d[\w.,:/-]*\w|\w+(?:[-./@:]\w+)*|!=|\.(?=\w)|[^\s.?!;]")
_CODE = re.compile(r"[A-Za-z]+-?[0-9]+")
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")
_STEM_NEEDS_E = re.compile(r"(?:[cuvz]|[^s]s|[ar]g|[^aeo](?:at|ir|ur)|let|[bdp]l)$")
_PREPOSITIONS = english.LOCATIVES | english.DIRECTIONALS
_PHRASE_ENDS = (english.FUNCTION_WORDS - english.DETERMINERS) | _PREPOSITIONS | {",", "and", "or"}
_KNOWN = (
    english.FUNCTION_WORDS
    | _PREPOSITIONS
    | english.TIME_WORDS
    | english.ANY_POSITION
    | english.LIGHT_VERBS
)


@dataclass(frozen=True)
class Word:
    text: str
    #: As it was typed, with its capitals and its ending.
    written: str
    #: The preposition of its phrase, or "" if that has none.
    preposition: str
    #: Whether it directly follows the word before, as "tables" does in "sales tables".
    adjoins: bool
    #: A name, a number, a symbol or a quotation, rather than a word of the language.
    literal: bool = False
    #: Whether it may be a classifier, like "table" in "the orders_2024 table".
    classifies: bool = False
    #: Whether its phrase starts with "all".
    under_all: bool = False

    @property
    def role(self) -> str:
        placed = self.preposition in english.LOCATIVES or self.preposition in english.TIME_WORDS
        return PLACED if placed else self.preposition


@dataclass
class Phrasing:
    words: list[Word] = field(default_factory=list)
    dropped: set[str] = field(default_factory=set)


class _Token(NamedTuple):
    text: str
    literal: bool = False
    #: The original spelling of a name, since `text` is in lower case.
    written: str = ""


def phrasing(request: str) -> Phrasing:
    found, preposition, adjoins, under_all = Phrasing(), "", False, False
    tokens = [_Token(","), *_to_active_voice(list(_tokens(request))), _Token(",")]
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        text, literal, written = token.text, token.literal, token.written or token.text
        if not literal and (text in english.DETERMINERS or text in _PHRASE_ENDS):
            under_all = text == "all" or (under_all and not adjoins)
        if literal:
            found.words.append(Word(text, written, preposition, adjoins, literal=True))
            adjoins = True
        # A preposition with nothing after it is kept: "what does billing depend on?"
        elif text in english.LOCATIVES and (after.literal or after.text not in _PHRASE_ENDS):
            found.dropped.add(text)
            preposition, adjoins = text, False
        # At the start, a light verb is a command: "include archived tables".
        elif (
            text in english.FUNCTION_WORDS
            or (text in english.LIGHT_VERBS and found.words)
            or text == ","
        ):
            found.dropped.add(text)
            if adjoins or text not in english.DETERMINERS:
                preposition, adjoins = "", False
        elif text == "'s":
            adjoins = False
        else:
            if text in english.DIRECTIONALS or (
                text in english.TIME_WORDS and (adjoins or not preposition)
            ):
                preposition, adjoins = text, False
            form, classifies = _normalized(text, before), _is_classifier(before, text, after)
            found.words.append(
                Word(
                    form, written, preposition, adjoins, classifies=classifies, under_all=under_all
                )
            )
            adjoins = text not in english.DIRECTIONALS
    return found


def _is_classifier(before: _Token, word: str, after: _Token) -> bool:
    return english.SYNONYMS.get(word, word) in english.CLASSIFIERS or (
        before.text in english.LOCATIVES | english.FORMS_OF_BE
        and _CODE.fullmatch(after.text) is not None
        and not (word in _KNOWN or english.NON_NOUN.fullmatch(word))
    )


def _tokens(request: str) -> Iterator[_Token]:
    text = unicode.normalize("NFC", request).translate(_PLAIN_QUOTES).strip()
    for place, piece in enumerate(_QUOTED.split(text)):
        if place % 2:
            yield _Token(f'"{piece[1:-1]}"', literal=True)
            continue
        piece = re.sub(r"\s+", " ", piece if place == 0 else f" {piece}")
        for pattern, spelling in english.REWRITES:
            piece = pattern.sub(spelling, piece)
        for number, token in enumerate(_TOKEN.findall(piece)):
            yield from _classify_token(token, opens=place == number == 0)


def _classify_token(token: str, opens: bool) -> list[_Token]:
    lower = token.lower()
    if token in (",", "'s") or (token.isalpha() and token == lower):
        return [_Token(token)]
    is_known = lower in _KNOWN or (opens and lower in english.SYNONYMS)
    if token.istitle() and is_known and (opens or token not in english.ALSO_NAMES):
        return [_Token(lower)]
    if token.replace("-", "").isalpha():  # A name, or words joined by hyphens.
        return [_Token(part.lower(), True, part) for part in token.split("-")]
    return [_Token(token, literal=True)]


def _to_active_voice(tokens: list[_Token]) -> list[_Token]:
    """Rewrite "which tables are owned by Ada" in the order of "which tables does Ada own"."""
    for place in range(1, len(tokens) - 2):
        being, verb, by = (token.text for token in tokens[place - 1 : place + 2])
        if being in english.FORMS_OF_BE and _is_participle(verb) and by == "by":
            doer = list(takewhile(_continues_phrase, tokens[place + 2 :]))
            active = [_Token(","), *doer, _Token(_base_form(verb))]
            tokens[place : place + len(active)] = active
    return tokens


def _continues_phrase(token: _Token) -> bool:
    return token.literal or not (token.text in _PHRASE_ENDS or token.text in english.TIME_WORDS)


def _is_participle(word: str) -> bool:
    return word.endswith("ed") or word in BASE_FORMS


def _base_form(verb: str) -> str:
    """Guess a verb's base form. A wrong guess only makes two requests look different."""
    if verb in BASE_FORMS:
        return BASE_FORMS[verb]
    stem = re.sub(r"([bgmnpt])\1$", r"\1", re.sub("(?:ed|ing)$", "", verb))
    return f"{stem}e" if _STEM_NEEDS_E.search(stem) else stem


def _normalized(word: str, before: _Token) -> str:
    """Normalize synonyms, plurals and "-ing". A passive stays distinct from the active."""
    if word in english.SYNONYMS:
        return english.SYNONYMS[word]
    if before.text in english.FORMS_OF_BE and _is_participle(word):
        return f"be {word}"
    if before.text in english.FORMS_OF_BE and word.endswith("ing") and len(word) > 6:
        return _base_form(word)
    if len(word) > 3:
        word = re.sub(r"(?<=ss|ch|sh)es$|(?<![su])s$", "", re.sub("ies$", "y", word))
    return english.SYNONYMS.get(word, word)
