"""The sections of a document, found in its text: Markdown's headings, or those like them.

A form feed ends a page.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\r?\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL)
PAGE_END = "\f"

_MARK = re.compile(
    r"""(?P<page>\f)
      | (?<![^\n\f]) (?:
            (?P<signs>\#{1,6}|={1,6}) [ \t]+ (?P<marked>[^\s=][^\n\f]*)
          | (?P<underlined>[^\s`|>~=-][^\n\f]{0,120}) \n
            (?P<line>={2,}|-{2,}|~{4,}|\^{4,}) [ \t\r]*$
          | [ \t]* (?P<fence>`{3,}+(?![^\n\f]*`)|~{3,})
        )""",
    re.VERBOSE | re.MULTILINE,
)
_UNDERLINES = "=-~^"
_STARTS_BLOCK = re.compile(r"(?:\A|\f|\n[ \t\r]*\n|[=-]{2}\r?\n)\Z")
_DECORATION = re.compile(r" #+$| =+$| \{#[^{}]*\}$|\*\*|`")
_INK = re.compile(r"\S")
_HEADING_CHARACTERS = 120


class Section(NamedTuple):
    """From one heading or page to the next."""

    start: int
    #: Where the heading that it starts with ends.
    body: int
    end: int
    #: Those that it lies under, outermost first and ending with its own.
    headings: tuple[str, ...]
    page: int | None


class _Heading(NamedTuple):
    level: int
    text: str


def sections(text: str) -> Iterator[Section]:
    """They cover the whole text. The first has any front matter in place of a heading."""
    start, body = 0, front.end() if (front := FRONT_MATTER.match(text)) else 0
    page = 1 if PAGE_END in text else None
    above: list[_Heading] = []
    for mark, heading in _breaks(text, body):
        yield Section(start, body, mark.start(), tuple(one.text for one in above), page)
        start, body = mark.span()
        if heading:
            above = [*(one for one in above if one.level < heading.level), heading]
        elif page:
            page += 1
    yield Section(start, body, len(text), tuple(one.text for one in above), page)


def has_body(text: str, section: Section) -> bool:
    return _INK.search(text, section.body, section.end) is not None


def opening_heading(text: str) -> str | None:
    """The heading that a text starts with, if it does."""
    for section in sections(text):
        if section.headings or has_body(text, section):
            return next(iter(section.headings), None)
    return None


def _breaks(text: str, start: int) -> Iterator[tuple[re.Match[str], _Heading | None]]:
    """Each end of a page, and each heading outside a block of code."""
    fence = ""
    for mark in _MARK.finditer(text, start):
        if mark["page"]:
            yield mark, None
        elif fence:
            fence = "" if (mark["fence"] or mark["line"] or "").startswith(fence) else fence
        elif mark["fence"]:
            fence = mark["fence"]
        elif mark["signs"]:
            yield mark, _Heading(len(mark["signs"]), _plain(mark["marked"]))
        elif _STARTS_BLOCK.search(text, max(mark.start() - 10, 0), mark.start()):
            yield mark, _Heading(1 + _UNDERLINES.index(mark["line"][0]), _plain(mark["underlined"]))


def _plain(heading: str) -> str:
    return _DECORATION.sub("", " ".join(heading[:_HEADING_CHARACTERS].split())).strip()
