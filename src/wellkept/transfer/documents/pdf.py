"""A PDF's text as Markdown, with a form feed after each page. Large type is taken for headings."""

import logging
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from pypdf import PageObject, PdfReader

from wellkept import limits
from wellkept.common.sizes import too_large
from wellkept.errors import InvalidInput
from wellkept.memory.outline import PAGE_END
from wellkept.transfer.documents.converting import Converted
from wellkept.transfer.parsing.sources import Source

_HEADING_SIZE, _HEADING_CHARACTERS, _LEVELS = 1.12, 200, 6
_RUNNING_PAGES = 3
_NUMBER = re.compile(r"\d+")
_BULLET = re.compile(r"^[•◦▪●‣\x7f\uf0b7] *")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_LEADER = re.compile(r"(?:\. ?){5,}")
_LOOKS_MARKED = re.compile(r"(#|=|--|~~~|```)")
# What programs put where the author gave no title.
_NO_TITLE = re.compile(r"(?i)\(?(untitled|anonymous|about:|microsoft \w+ - )|.*\.[a-z]{3,4}$")

# It logs each flaw that it works around, which would otherwise go to the terminal.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


@dataclass(eq=False)
class _Line:
    text: str = ""
    #: How many of its characters are in each size of type.
    sizes: Counter[int] = field(default_factory=Counter)

    @property
    def size(self) -> int:
        return self.sizes.most_common(1)[0][0]


def convert(source: Source) -> Converted:
    with source.open_bytes() as stream:
        reader = PdfReader(stream)
        if reader.is_encrypted and not reader.decrypt(""):
            raise InvalidInput("it is encrypted. Save a copy without a password")
        pages = list(_pages(reader))
        title = str((reader.metadata and reader.metadata.title) or "").strip()
    if not any(pages):
        raise InvalidInput("it has no text, as a scan doesn't. Run it through OCR first")
    blank = sum(not lines for lines in pages)
    remark = f"{blank:,} of its {len(pages):,} pages have no text" if blank else None
    pages = _without_running_lines(pages)
    levels = _heading_levels([line for lines in pages for line in lines])
    text = "".join(_as_markdown(lines, levels) + PAGE_END for lines in pages)
    return Converted(text, None if _NO_TITLE.match(title) else title, remark=remark)


def _pages(reader: PdfReader) -> Iterator[list[_Line]]:
    characters = 0
    for page in reader.pages:
        yield (lines := _lines(page))
        if (characters := characters + sum(len(line.text) for line in lines)) > limits.ITEM_BYTES:
            raise too_large("its text", limits.ITEM_BYTES)


def _lines(page: PageObject) -> list[_Line]:
    lines = [_Line()]

    def take(text: str, cm: Sequence[float], tm: Sequence[float], _: object, size: float) -> None:
        points = round(size * math.hypot(*tm[2:4]) * math.hypot(*cm[2:4]))
        for number, part in enumerate(text.split("\n")):
            if number:
                lines.append(_Line())
            lines[-1].text += part
            lines[-1].sizes[points] += len(part.strip())

    page.extract_text(visitor_text=take)
    return [_Line(text, line.sizes) for line in lines if (text := _tidy(line.text))]


def _tidy(text: str) -> str:
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return " ".join(_LEADER.sub(" … ", text).split())


def _without_running_lines(pages: list[list[_Line]]) -> list[list[_Line]]:
    """A header or footer that most pages have is kept only where it first stands."""
    ends = [
        (line, _shapes(line.text, page))
        for page, lines in enumerate(pages)
        if len(lines) > 2
        for line in (lines[0], lines[-1])
    ]
    totals = Counter(shape for _, shapes in ends for shape in shapes)
    often, said, repeats = max(_RUNNING_PAGES, len(pages) / 2), set(), set()
    for line, shapes in ends:
        if any(shape in said and totals[shape] >= often for shape in shapes):
            repeats.add(line)
        said.update(shapes)
    return [[line for line in lines if line not in repeats] for lines in pages]


def _shapes(text: str, page: int) -> set[object]:
    """Returns keys that match a header on other pages, even if it has a page number."""
    numbers = _NUMBER.finditer(text[:_HEADING_CHARACTERS])
    return {text, *((text[: n.start()], int(n[0]) - page, text[n.end() :]) for n in numbers)}


def _heading_levels(lines: list[_Line]) -> dict[int, int]:
    """Map each size of type that is larger than the body's to a level of heading."""
    characters = Counter[int]()
    for line in lines:
        characters[line.size] += len(line.text)
    [(usual, _)] = characters.most_common(1)
    large = sorted((size for size in characters if size > usual * _HEADING_SIZE), reverse=True)
    return {size: min(level, _LEVELS) for level, size in enumerate(large, 1)}


def _as_markdown(lines: list[_Line], levels: dict[int, int]) -> str:
    blocks = []
    for level, run in groupby(lines, key=lambda line: levels.get(line.size)):
        texts = [line.text for line in run]
        if level and len(heading := " ".join(texts)) <= _HEADING_CHARACTERS:
            blocks.append(f"{'#' * level} {heading}")
        else:
            blocks.append("\n".join(map(_body_line, texts)))
    return "\n\n".join(blocks) + "\n"


def _body_line(text: str) -> str:
    """Turn a bullet into Markdown's, and escape what would pass for a heading or a fence."""
    return f"\\{text}" if _LOOKS_MARKED.match(text) else _BULLET.sub("- ", text)
