"""A text or Markdown file, as one document. Importing it again after an edit replaces it."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from wellkept import limits
from wellkept.common.values import JsonObject
from wellkept.errors import LimitExceeded
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.items.store import Space, Store
from wellkept.memory.documents import DOCUMENT
from wellkept.storage.digests import digest
from wellkept.transfer.entries import Add, Entry
from wellkept.transfer.options import Options
from wellkept.transfer.parsing.fields import as_identifier
from wellkept.transfer.parsing.sources import Source

MARKUP_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org")
SUFFIXES = (*MARKUP_SUFFIXES, ".txt", ".text")

_FRONT_MATTER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)
_TITLE_FIELD = re.compile(r"^title: *[\"']?(.*?)[\"']?$", re.IGNORECASE | re.MULTILINE)
_HEADING = re.compile(r"#{1,6} +(.+?)(?: #+)?\n|(.+)\n=+\n")
_TITLE_WITHIN = 4096
# A digest of the file's full path, which tells it from its namesakes and gives nothing away.
_ORIGIN = "origin"


def read(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    with source.text() as file:
        text = file.read(limits.ITEM_BYTES + 1)
    if len(text) > limits.ITEM_BYTES:
        raise LimitExceeded(f"a document may be at most {limits.ITEM_BYTES:,} bytes. Split it")
    title = _title(text) or source.name.stem
    place, metadata = options.place(), {"file": source.name.as_posix()}
    key = digest(text)
    if source.address is not None:
        metadata[_ORIGIN] = digest(source.address)
        with Space(store, place.owner, place.space).read() as reader:
            key = _key(reader, metadata["file"], source.address, text)
    body: JsonObject = {"title": title, "description": None, "category": None, "tags": []}
    yield Add(place, Draft(DOCUMENT, body | {"text": text}, key=key, metadata=metadata))


def _key(reader: Reader, name: str, address: str, text: str) -> str:
    """The file's name, unless it is here under another or a namesake from elsewhere has that."""
    origin, parts = digest(address), PurePath(address).parts
    # An earlier import may have named the file itself, or any folder above it.
    earlier = ("/".join(parts[start:]) for start in range(1, len(parts)))
    keys = [str(as_identifier(key, "path")) for key in (name, f"{name}#{origin}", *earlier)]
    stored = reader.by_keys(DOCUMENT, keys)
    for key, row in stored.items():
        if row.metadata.get(_ORIGIN) == origin:
            return key
    namesake = stored.get(keys[0])
    has_moved = namesake and _ORIGIN in namesake.metadata and namesake.body["text"] == text
    return keys[0] if namesake is None or has_moved else keys[1]


def _title(text: str) -> str | None:
    start = "".join(f"{line.rstrip()}\n" for line in text[:_TITLE_WITHIN].lstrip().split("\n"))
    if front := _FRONT_MATTER.match(start):
        if field := _TITLE_FIELD.search(front[1]):
            return field[1].strip()
        start = start[front.end() :].lstrip()
    heading = _HEADING.match(start)
    return (heading[1] or heading[2]).strip() if heading else None
