"""A file as one document. Importing it again after an edit replaces it."""

from collections.abc import Iterator

from wellkept.common.extras import MissingExtra
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.items.store import Space, Store
from wellkept.memory.documents import DOCUMENT
from wellkept.memory.outline import opening_heading
from wellkept.transfer.documents import origins
from wellkept.transfer.documents.converting import Converted, convert, format_of
from wellkept.transfer.documents.front_matter import FrontMatter
from wellkept.transfer.entries import Add, Done, Entry, Remark, Skip
from wellkept.transfer.options import Options
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times

MARKUP_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org")
SUFFIXES = (*MARKUP_SUFFIXES, ".txt", ".text")

_NEEDS_EXTRA = "PDF, DOCX or HTML file. To read them, run: pip install 'wellkept[documents]'"


def read(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    try:
        content = content_of(source)
    except MissingExtra:
        if not source.found:
            raise
        yield Skip(_NEEDS_EXTRA)
        return
    if not (text := content.text).strip():
        raise InvalidInput("it has no text")
    front, at = FrontMatter(""), None
    try:
        front = FrontMatter(text)
        at = Times(options.date_order).read(front.text("date", "created"))
    except InvalidInput as error:
        yield Remark(f"{error}. It was imported without that")
    if content.remark:
        yield Remark(content.remark)

    place = options.place()
    with Space(store, place.owner, place.space).read() as reader:
        key, old = origins.find(reader, source, text)
    metadata = origins.metadata_of(source, old)
    if url := content.url or front.text("url", "source"):
        metadata["source"] = url
    body: JsonObject = {
        "title": content.title or front.text("title") or opening_heading(text) or source.name.stem,
        "description": front.text("description"),
        "category": front.text("category"),
        "tags": front.texts("tags"),
        "text": text,
    }
    if at is None and old and old.body == body:
        at = old.at  # A file that has only moved keeps its time, and so its vectors.
    draft = Draft(DOCUMENT, body, key=key, at=at, metadata=metadata)
    yield Done(0, 1) if old and draft.changes_nothing_in(old) else Add(place, draft)


def content_of(source: Source) -> Converted:
    format = format_of(source)
    return convert(source, format) if format else Converted(source.whole_text())
