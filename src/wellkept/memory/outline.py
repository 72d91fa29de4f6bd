"""The sections of a document, found in its text: Markdown's headings, or those like them.

A form feed ends a page.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\r?\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL)
PAGE_END = "\f"

# It starts with the break before a line, which is ten times as fast to look for as a line's start.
_MARK = re.compile(
    r"""[\n\f] (?:
          (?P<signs>\#{1,6}|={1,6}) [ \t]+ (?P<heading>[^\s=][^\n\f]*)
        | [ \t]*+ (?P<fence>`{3,}+(?![^\n\f]*`)|~{3,}+(?=[ \t]*\w))
        | (?P<line>={2,}+|-{2,}+|~{3,}+|\^{3,}+) [ \t\r]*+ $
        | (?<=\f)
    )""",
    re.VERBOSE | re.MULTILINE,
)
_LONE_LINE = re.compile(r"(?:\f|\n[ \t\r]*\n|[=-]{2}\r?\n)([^\s`|>~=-][^\n\f]*)\Z")
_UNDERLINES = "=-~^"
_DECORATION = re.compile(r" #+$| =+$| \{#[^{}]*\}$|\*\*|`")
_NON_SPACE = re.compile(r"\S")
_HEADING_CHARACTERS = 120


class Section(NamedTuple):
    """From one heading or page to the next."""

    start: int
    #: Where the heading that it starts with ends.
    body: int
    end: int
    #: The headings that it is under, outermost first and ending with its own.
    headings: tuple[str, ...]
    page: int | None


class _Heading(NamedTuple):
    level: int
    text: str


def sections(text: str) -> Iterator[Section]:
    """Split a whole text into sections. Front matter counts as the first one's heading."""
    start, body = 0, front.end() if (front := FRONT_MATTER.match(text)) else 0
    page = 1 if PAGE_END in text else None
    above: list[_Heading] = []
    for end, next_body, heading in _breaks(text, body):
        yield Section(start, body, end, tuple(one.text for one in above), page)
        start, body = end, next_body
        if heading:
            above = [*(one for one in above if one.level < heading.level), heading]
        elif page:
            page += 1
    yield Section(start, body, len(text), tuple(one.text for one in above), page)


def has_body(text: str, section: Section) -> bool:
    return _NON_SPACE.search(text, section.body, section.end) is not None


def opening_heading(text: str) -> str | None:
    """Return the heading that a text starts with, or None."""
    for section in sections(text):
        if section.headings or has_body(text, section):
            return next(iter(section.headings), None)
    return None


def _breaks(text: str, first: int) -> Iterator[tuple[int, int, _Heading | None]]:
    """Yield the start and end of each page break, and of each heading outside a code block."""
    fence, rest = "", f"\n\n{text[first:]}"
    shift = first - 2
    for mark in _MARK.finditer(rest):
        start, end = mark.start() + shift, mark.end() + shift
        if mark[0].startswith(PAGE_END):
            yield start, start + 1, None
        if fence:
            fence = "" if (mark["fence"] or mark["line"] or "").startswith(fence) else fence
        elif mark["signs"]:
            yield start + 1, end, _Heading(len(mark["signs"]), _plain(mark["heading"]))
        elif mark["line"] and (above := _underlined(rest, mark)):
            level = 1 + _UNDERLINES.index(mark["line"][0])
            yield above.start(1) + shift, end, _Heading(level, _plain(above[1]))
        elif mark["fence"] or mark[0].startswith("~", 1):
            fence = mark["fence"] or mark["line"]


def _underlined(text: str, mark: re.Match[str]) -> re.Match[str] | None:
    """Find the heading above an underline. Tildes shorter than that line open a code block."""
    above = _LONE_LINE.search(text, max(mark.start() - _HEADING_CHARACTERS, 0), mark.start())
    if above is None or mark[0].startswith(PAGE_END) or above[1].startswith("#"):
        return None
    return None if mark["line"][0] == "~" and len(mark["line"]) < len(above[1].strip()) else above


def _plain(heading: str) -> str:
    return _DECORATION.sub("", " ".join(heading[:_HEADING_CHARACTERS].split())).strip()
