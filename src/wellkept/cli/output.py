"""Data goes to stdout, and messages to stderr. Stored text is never markup or a control code."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.cells import cell_len
from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from wellkept.common import values

# Control characters but tab and newline, the ones that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A longer cell pushes its own row aside, and not all the others.
_WIDEST_PADDING = 60


def safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def plain(text: object, style: str = "") -> Text:
    return Text(safe(str(text)), style)


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if re.search("[^aeiou]y$", noun) else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def show(text: str | Text) -> None:
    """Print data. Text is left for the terminal to wrap, so that a pipe gets whole lines."""
    Console().print(plain(text) if isinstance(text, str) else text, soft_wrap=True)


def show_json(value: object) -> None:
    print(json.dumps(values.json_ready(value), indent=2))


def show_table(headings: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """One line to a row, however narrow the terminal, so that an id can be copied or piped."""
    lines = [list(map(_cell, row)) for row in ([headings, *rows] if headings else rows)]
    columns = zip(*lines, strict=True)
    widths = [min(max(map(cell_len, column)), _WIDEST_PADDING) for column in columns]
    padded = (
        [cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        for line in lines
    )
    texts = [Text("  ".join(line).rstrip()) for line in padded]
    if headings:
        texts[0].stylize("bold")
    show(Text("\n").join(texts))


def _cell(value: object) -> str:
    return "" if value is None else re.sub("[\t\n]", " ", safe(str(value)))


def answer(json: bool, data: object, text: str) -> None:
    """Print a command's result, for a script or for a person."""
    if json:
        show_json(data)
    else:
        show(text)


def answer_with_table(
    json: bool,
    data: object,
    headings: Sequence[str],
    rows: Sequence[Sequence[object]],
    if_empty: str = "Nothing found.",
) -> None:
    if json:
        show_json(data)
    elif rows:
        show_table(headings, rows)
    else:
        say(if_empty)


def say(message: str, style: str = "") -> None:
    Console(stderr=True).print(plain(message, style), soft_wrap=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function of the work done and its total. Shows nothing unless on a terminal."""
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task(description, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)
