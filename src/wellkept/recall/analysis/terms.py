"""Turns text in any script into the terms that keyword matching compares."""

import re
import threading
import zlib
from functools import lru_cache

import Stemmer  # type: ignore[import-not-found]

from wellkept.common import unicode
from wellkept.recall.analysis import english

_IDEOGRAPHS = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
# Scripts that part no words with spaces, and Korean, which joins its particles to them.
_UNSPACED = f"{_IDEOGRAPHS}\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7a3"
# Python's \w leaves out the vowel signs of the Indic scripts.
_LETTERS = rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])++"
_TOKEN = re.compile(
    rf"[{_UNSPACED}]+|{_LETTERS}(?:[-._/@:']{_LETTERS})*+(?:(?:\+\+?|#)(?![a-z0-9]))?"
    r"|[\u2600-\u27bf\U0001f300-\U0001faff]"
)
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]")
_IDEOGRAPH = re.compile(f"[{_IDEOGRAPHS}]")
_JOINT = re.compile(r"[-._/@:'+#]+")
_CLITIC = re.compile(r"'(?:s|m|d|re|ve|ll)$")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Accents, and the optional vowel points of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200c\u200d]")
_PLAIN_LETTERS = str.maketrans(
    {"’": "'", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)

_LONGEST_KEPT = 30


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("english", 0)  # One can't be shared between threads.


_THIS_THREAD = _ThisThread()


def fold(text: str) -> str:
    """The text without differences of case, accent or width."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicode.normalize("NFKD", text).casefold())
    return unicode.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def words(folded: str) -> list[str]:
    """The words of folded text. `node.js` and `c++` are one word each."""
    return _TOKEN.findall(_THOUSANDS.sub("", folded))


def is_unspaced(word: str) -> bool:
    """Whether a word is really a run of them, in a script that has no spaces."""
    return _UNSPACED_RUN.match(word) is not None


def of(folded: str) -> list[int]:
    """The terms of folded text, in order."""
    return [term for word in words(folded) for term in hashes(word)]


def content_terms(text: str) -> set[int]:
    """The terms of any text, without its stop words."""
    return set(of(fold(text))) - STOP_TERMS


def hashes(word: str) -> tuple[int, ...]:
    """The terms that stand for one word, as 32-bit hashes."""
    return _kept_hashes(word) if len(word) <= _LONGEST_KEPT else _hashes(word)


def _hashes(word: str) -> tuple[int, ...]:
    return tuple(map(hashed, _terms(word)))


_kept_hashes = lru_cache(maxsize=15_000)(_hashes)


def hashed(term: str) -> int:
    return zlib.crc32(term.encode())


def _terms(word: str) -> list[str]:
    if is_unspaced(word):
        pairs = [word[i : i + 2] for i in range(len(word) - 1)]
        return [*pairs, *_IDEOGRAPH.findall(word)] or [word]
    word = _CLITIC.sub("", word)
    if word in english.STOP_WORDS:
        return [f" {word}"]  # Apart from every stem, so that "doing" and "willing" stay apart.
    parts = [part for part in _JOINT.split(word) if part]
    if parts == [word]:
        return [stem(word)]
    return [word, *(stem(part) for part in parts if part not in english.STOP_WORDS)]


def stem(word: str) -> str:
    stemmed: str = _THIS_THREAD.stemmer.stemWord(english.BASE_FORMS.get(word, word))
    return stemmed


STOP_TERMS = frozenset(hashes(word)[0] for word in english.STOP_WORDS)
