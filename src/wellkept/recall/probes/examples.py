"""The labelled sentences that the probes are fitted on.

In each file of examples/, a line that starts with # labels the lines below it. A fact is labelled
with its topics, and starts with ~ if it reports a change. A request is labelled with the topics
that are worth knowing for it, the most useful first.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

_FILES = [
    Path(__file__).with_name("examples") / f"{n}.txt" for n in ("facts", "requests", "others")
]


class Example(NamedTuple):
    text: str
    #: "fact", "request", or a label of others.txt.
    sort: str
    topics: tuple[str, ...] = ()
    changes: bool = False


def read() -> list[Example]:
    facts, requests, others = map(_labelled, _FILES)
    return [
        *(
            Example(line.removeprefix("~ "), "fact", tuple(topics.split()), line.startswith("~ "))
            for topics, line in facts
        ),
        *(Example(line, "request", tuple(topics.split())) for topics, line in requests),
        *(Example(line, sort) for sort, line in others),
    ]


@cache
def digest() -> str:
    """Identifies the examples, so that what was fitted on others is not taken for current."""
    return hashlib.sha256("".join(path.read_text("utf-8") for path in _FILES).encode()).hexdigest()


def _labelled(path: Path) -> Iterator[tuple[str, str]]:
    label = ""
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("# "):
            label = line.removeprefix("# ")
        elif line:
            yield label, line
