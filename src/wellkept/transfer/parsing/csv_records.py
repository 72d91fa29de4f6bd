"""The rows of a CSV file as spreadsheets save it: any separator, titles above, blank rows."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from wellkept import limits
from wellkept.errors import InvalidInput, LimitExceeded
from wellkept.transfer.entries import Broken
from wellkept.transfer.parsing.sources import Source

SUFFIXES = (".csv", ".tsv")

_SEPARATORS = ",;\t|"
_TITLE_LINES = 30
_FENCE = "```"


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]


class Row(NamedTuple):
    where: str
    #: As many as the header has.
    cells: list[str]


def find_header(source: Source, is_header: Callable[[list[str]], bool]) -> Header | None:
    """Find the header among the first lines. The widest match wins over a one-word title."""
    found = []
    for number, line in enumerate(islice(io.StringIO(source.head), _TITLE_LINES), 1):
        for separator in _SEPARATORS:
            cells = _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if is_header(cells):
                found.append(Header(number, separator, cells))
        if found and len(found[-1].cells) > 1:
            break
    return max(found, key=lambda header: len(header.cells), default=None)


def rows(source: Source, header: Header) -> Iterator[Row | Broken]:
    # The csv module has one limit for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.ITEM_BYTES))
    width = len(header.cells)
    with source.text() as text:
        lines = islice(_lines(text), header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        while True:
            first = header.line + reader.line_num + 1
            where = f"line {first:,}"
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                yield Broken(where, _explain(error, first, header.line + reader.line_num))
                continue
            filled = [] if cells == [_FENCE] else _trimmed(cells)
            if len(filled) > width:
                cause = f"the row has {len(filled)} cells, but the header has {width}"
                remedy = f"Put quotes around text that holds {header.separator!r}"
                yield Broken(where, InvalidInput(f"{cause}. {remedy}"))
            elif len(cells) == len(filled) == 1 < width:
                yield Broken(where, InvalidInput(f"the row has 1 cell, but the header has {width}"))
            elif filled and filled != header.cells:
                yield Row(where, filled + [""] * (width - len(filled)))


def _lines(text: TextIO) -> Iterator[str]:
    while line := text.readline(limits.ITEM_BYTES + 1):
        if len(line) > limits.ITEM_BYTES:
            raise LimitExceeded(f"a line is longer than the limit of {limits.ITEM_BYTES:,} bytes")
        yield line


def _trimmed(cells: Iterable[str]) -> list[str]:
    """Strip padding and empty last cells. A cell of several lines keeps its indentation."""
    trimmed = [cell if "\n" in cell.strip() else cell.strip().strip("\ufeff\x1a") for cell in cells]
    while trimmed and not trimmed[-1]:
        trimmed.pop()
    return trimmed


def _explain(error: csv.Error, first: int, last: int) -> InvalidInput:
    lost = f", so lines {first:,} to {last:,} were skipped" if last > first else ""
    return InvalidInput(f"a quote is not closed, or not doubled within its cell ({error}){lost}")
