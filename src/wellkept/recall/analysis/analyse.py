"""Everything that the index needs of a text, worked out once, when it is written."""

import struct
from dataclasses import dataclass
from datetime import datetime

from wellkept.recall.analysis import terms, traits
from wellkept.recall.analysis.cutting import cut


@dataclass(frozen=True)
class Analysed:
    """One passage: `text[start:end]` is what is embedded and shown."""

    start: int
    end: int
    terms: bytes
    """Little-endian 32-bit hashes, the same in every process."""
    traits: bytes


def analyse(text: str, at: datetime) -> list[Analysed]:
    """The passages of a text that was written at `at`."""
    passages = []
    for start, end in cut(text):
        passage = text[start:end]
        folded = terms.fold(passage)
        hashes = terms.of(folded)
        packed = struct.pack(f"<{len(hashes)}I", *hashes)
        passages.append(Analysed(start, end, packed, traits.describe(passage, folded, at.date())))
    return passages
