"""Cutting a document into passages, and finding the headings and page that each stands under."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from wellkept.common.values import JsonObject
from wellkept.memory.outline import Section, has_body, sections
from wellkept.recall.analysis.cutting import Piece, cut

# Past this many sections, short ones are merged, to bound the number of passages.
_FREE_SECTIONS, _SHORT_SECTION = 1000, 100
_TITLE_CHARACTERS = 200
_TABLE = re.compile(r"^(\|.{0,300}\n\|[ :|-]{1,300})\r?\n(?:\|.*\n?)*+", re.MULTILINE)


class Setting(NamedTuple):
    """What a passage needs to be understood alone."""

    #: Where its own words start, after any title, front matter or heading.
    start: int
    #: Outermost first, and without the title.
    headings: list[str]
    page: int | None
    #: The header of a table that it starts within.
    columns: str


def searched_text(body: JsonObject) -> str:
    return "\n".join(filter(None, (body["title"], body["description"], body["text"])))


class Passages:
    """The passages of one document. Offsets are into its `searched_text`."""

    def __init__(self, body: JsonObject) -> None:
        self._text, self._title = searched_text(body), body["title"] or ""
        self._sections = _with_bodies(body["text"])
        self._offset = len(self._text) - len(body["text"])

    def __iter__(self) -> Iterator[Piece]:
        """Yield passages, each within one section and prefixed with its title and headings."""
        ends = [self._offset + section.end for section in self._sections[:-1]]
        for first, last in zip([0, *ends], [*ends, len(self._text)], strict=True):
            for start, end in cut(self._text[first:last]):
                start, end = first + start, first + end
                setting = self.setting(start, end)
                path = " > ".join(
                    filter(None, [self._title[:_TITLE_CHARACTERS], *setting.headings])
                )
                lead = "".join(f"{line}\n" for line in (path, setting.columns) if line)
                yield Piece(start, end, lead if start else "")

    def setting(self, start: int, end: int) -> Setting:
        place = bisect_right(self._sections, start - self._offset, key=lambda one: one.end)
        section = self._sections[min(place, len(self._sections) - 1)]
        body = self._offset + section.body
        headings = [heading for heading in section.headings if heading and heading != self._title]
        own = body if start < body < end else start
        return Setting(own, headings, section.page, self._columns(start))

    def _columns(self, start: int) -> str:
        place = bisect_right(self._tables, start, key=lambda table: table.end(1))
        table = self._tables[place - 1] if place else None
        return table[1] if table and start < table.end() else ""

    @cached_property
    def _tables(self) -> list[re.Match[str]]:
        return list(_TABLE.finditer(self._text))


def _with_bodies(text: str) -> list[Section]:
    """List the sections that have text. A bare heading joins the section that follows it."""
    kept: list[Section] = []
    for section in sections(text):
        is_short = section.end - section.start < _SHORT_SECTION
        if is_short and len(kept) > _FREE_SECTIONS + section.start // _SHORT_SECTION:
            kept[-1] = kept[-1]._replace(end=section.end)
        elif has_body(text, section):
            kept.append(section)
    return kept or [Section(0, 0, len(text), (), None)]
