"""Everything that the index needs of a text, worked out once when it is written."""

import struct
from dataclasses import dataclass
from datetime import datetime

from wellkept.recall import terms
from wellkept.recall.cutting import cut


@dataclass(frozen=True)
class Piece:
    """One passage: `text[start:end]` is what is embedded and shown."""

    start: int
    end: int
    terms: bytes
    traits: bytes


def analyse(text: str, at: datetime) -> list[Piece]:
    """The passages of a text that was written at `at`."""
    pieces = []
    for start, end in cut(text):
        words = terms.words(terms.fold(text[start:end]))
        hashes = [term for word in words for term in terms.hashes(word)]
        pieces.append(Piece(start, end, struct.pack(f"<{len(hashes)}I", *hashes), b""))
    return pieces
