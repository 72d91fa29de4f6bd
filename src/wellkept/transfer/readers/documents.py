"""A text or Markdown file, as one document. Importing it again after an edit replaces it."""

import re
from collections.abc import Iterator

from wellkept import limits
from wellkept.errors import LimitExceeded
from wellkept.items.drafts import Draft, digest
from wellkept.memory.documents import DOCUMENT
from wellkept.transfer.entries import Add, Entry, Options
from wellkept.transfer.fields import as_identifier
from wellkept.transfer.sources import Source

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org")

_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?\n)---\n", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title: *[\"']?(.*?)[\"']?$", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"\s*(?:#{1,6} +(.+)|(.+)\n=+\n)")
_TITLE_WITHIN = 4096


def read(source: Source, options: Options) -> Iterator[Entry]:
    with source.text() as file:
        text = file.read(limits.ITEM_BYTES + 1)
    if len(text) > limits.ITEM_BYTES:
        raise LimitExceeded(f"a document may be at most {limits.ITEM_BYTES:,} bytes. Split it")
    title = _title(text[:_TITLE_WITHIN].lstrip()) or source.name.stem
    draft = Draft(
        DOCUMENT,
        {"title": title, "description": None, "category": None, "tags": [], "text": text},
        key=as_identifier(source.address, "path") or digest(text),
        metadata={"file": source.name.as_posix()},
    )
    yield Add(options.place(), draft)


def _title(start: str) -> str | None:
    if front := _FRONT_MATTER.match(start):
        if field := _TITLE_FIELD.search(front[1]):
            return field[1].strip()
        start = start[front.end() :].lstrip()
    heading = _HEADING.match(start)
    return (heading[1] or heading[2]).strip() if heading else None
