"""Cuts a long text into passages of a size that a sentence-embedding model reads whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Sizes are in UTF-8 bytes, which follow a model's tokens across scripts better than characters.
_WHOLE_BYTES = 1000
_PASSAGE_BYTES = 750

_INK = re.compile(r"\S")
# Where to cut, best first: a paragraph, a line, a sentence, a clause, a word.
_BREAKS = (
    ("\n\n", "\n\r\n"),
    ("\n",),
    (". ", "? ", "! ", "。", "？", "！", "।", "؟"),
    ("; ", ", ", "，", "、"),
    (" ", "\t"),
    (",", ";", "/"),
)


class Piece(NamedTuple):
    """A passage of a text, and what is put before it for searching."""

    start: int
    end: int
    lead: str = ""


def cut(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each passage. Only white space lies between them."""
    end = 0
    while ink := _INK.search(text, end):
        start = ink.start()
        if _reach(text, start, _WHOLE_BYTES) == len(text):
            end = len(text)
        else:
            end = _last_break(text, start, _reach(text, start, _PASSAGE_BYTES))
        yield start, start + len(text[start:end].rstrip())


def _reach(text: str, start: int, size: int) -> int:
    """About where `size` bytes from `start` end."""
    window = text[start : start + size]
    encoded = len(window.encode(errors="replace"))
    return start + min(len(window), len(window) * size // encoded)


def _last_break(text: str, start: int, limit: int) -> int:
    middle = (start + limit) // 2
    for marks in _BREAKS:
        place, mark = max((text.rfind(mark, middle, limit), mark) for mark in marks)
        if place >= 0:
            return place + len(mark)
    return limit
