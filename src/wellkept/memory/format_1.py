"""The steps of the migration from format 1 that have to understand the items."""

from dataclasses import replace

from wellkept.common.json_fields import LARGE_CHARACTERS, dump_by_lines
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.items.vectors import Vector
from wellkept.memory.conversations.messages import MESSAGE, spoken_text
from wellkept.memory.documents import DOCUMENT
from wellkept.recall.analysis import sentences
from wellkept.storage.queries import items, passages, spaces
from wellkept.storage.rows import Selection
from wellkept.storage.transaction import Transaction

_PAGE = 20


def _find_sentences(tx: Transaction) -> None:
    """Cut messages into sentences. No model runs here, so their vectors join the backlog."""
    for owner, space in spaces.every_space(tx):
        own = tx.as_owner(owner)
        for page in passages.with_bodies(own, space, MESSAGE.name):
            described = []
            for passage, body in page:
                text = spoken_text(body) or ""
                found = sentences.describe(text, passage.start, passage.stop, body["role"])
                lacks = any(one.marks & sentences.Mark.EMBEDDED for one in found)
                vectors = passages.NOT_EMBEDDED if lacks else None
                described.append(
                    (passage, sentences.pack(found), vectors, sentences.disclosure(found))
                )
            passages.set_sentences(own, space, described)


def _cut_documents(tx: Transaction) -> None:
    """Cut documents at their headings. A passage whose text has changed awaits a new vector."""
    for owner, space in spaces.every_space(tx):
        own = tx.as_owner(owner)
        for row in Reader(own, space).scan(Selection(kind=DOCUMENT.name), expected=_PAGE):
            if not (old := passages.vectors_of(own, space, row.id)):
                continue
            draft = Draft.of(row)
            vectors = {
                draft.text[one.start : one.stop]: Vector(one.vector, one.model)
                for one in old
                if one.vector and one.model
            }
            passages.remove(own, space, [row.id])
            passages.add(own, space, old[0].version, draft.passages(row.id, vectors))


def _split_large_metadata(tx: Transaction) -> None:
    """Store large metadata with a field on each line, so that filters can skip most of it."""
    for owner, space in spaces.every_space(tx):
        own = tx.as_owner(owner)
        for row in Reader(own, space).scan(Selection(), expected=_PAGE):
            if len(row.metadata_json) >= LARGE_CHARACTERS:
                items.put(own, space, [replace(row, metadata_json=dump_by_lines(row.metadata))])


CONTENT_STEPS = (_find_sentences, _cut_documents, _split_large_metadata)
