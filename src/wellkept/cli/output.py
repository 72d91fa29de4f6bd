"""Prints data to stdout and messages to stderr. Stored text is escaped, and never markup."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from wellkept.common import values

# Control characters but tab and newline, the ones that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A longer cell overflows its column instead of widening it for every row.
_MAX_COLUMN_WIDTH = 60


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def plain(text: object, style: str = "") -> Text:
    return Text(_escaped(str(text)), style)


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def counted_by_kind(counts: Mapping[str, int]) -> str:
    return ", ".join(counted(count, kind) for kind, count in counts.items())


def show(text: str | Text) -> None:
    """Print data. Text is left for the terminal to wrap, so that a pipe gets whole lines."""
    Console().print(plain(text) if isinstance(text, str) else text, soft_wrap=True)


def show_json(value: object) -> None:
    print(json.dumps(values.json_ready(value), indent=2))


def table(headings: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> Text:
    """Lay out one line for each row, without wrapping, so that an id can be copied or piped."""
    lines = [list(map(_cell, row)) for row in ([headings, *rows] if headings else rows)]
    columns = zip(*lines, strict=True)
    widths = [min(max(map(cell_len, column)), _MAX_COLUMN_WIDTH) for column in columns]
    padded = (
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        for line in lines
    )
    texts = [Text("  ".join(line).rstrip()) for line in padded]
    if headings:
        texts[0].stylize("bold")
    return Text("\n").join(texts)


def _cell(value: object) -> str:
    return "" if value is None else re.sub("[\t\n]", " ", _escaped(str(value)))


def show_result(json: bool, data: object, text: str | Text, otherwise: str = "") -> None:
    """Print a command's result as JSON or as text. If the text is empty, say `otherwise`."""
    if json:
        show_json(data)
    elif text:
        show(text)
    else:
        say(otherwise)


def show_listing(
    json: bool,
    data: object,
    headings: Sequence[str] | None,
    rows: Sequence[Sequence[object]],
    otherwise: str = "Nothing found.",
) -> None:
    show_result(json, data, table(headings, rows) if rows else "", otherwise)


def say(message: str, style: str = "") -> None:
    """Print a message to stderr."""
    Console(stderr=True).print(plain(message, style), soft_wrap=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a bar if stderr is a terminal. Yields a callback for the work done and its total."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
