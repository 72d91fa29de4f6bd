"""The step of the migration from format 1 that needs a message's words: finding its sentences."""

from wellkept.memory.conversations.messages import MESSAGE, spoken_text
from wellkept.recall.analysis import sentences
from wellkept.storage.queries import passages, spaces
from wellkept.storage.transaction import Transaction


def find_sentences(tx: Transaction) -> None:
    """No model is run, so until `reindex` each sentence is compared by its passage's vector."""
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
