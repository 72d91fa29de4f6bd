"""Everything that the index needs of a text, worked out once, when it is written."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import starmap

from wellkept.recall.analysis import terms, traits
from wellkept.recall.analysis.cutting import Piece, cut


@dataclass(frozen=True)
class Analysed:
    """One passage: `text[start:end]` is what is shown, and is embedded after its `lead`."""

    start: int
    end: int
    terms: bytes
    """Little-endian 32-bit hashes, the same in every process."""
    traits: bytes
    lead: str


def analyse(text: str, at: datetime, pieces: Iterable[Piece] | None = None) -> list[Analysed]:
    """The passages of a text that was written at `at`. It may come cut into `pieces`."""
    passages = []
    for start, end, lead in starmap(Piece, cut(text)) if pieces is None else pieces:
        passage = text[start:end]
        folded = terms.fold(passage)
        hashes = terms.of(terms.fold(lead) + folded)
        packed = struct.pack(f"<{len(hashes)}I", *hashes)
        described = traits.describe(passage, folded, at.date())
        passages.append(Analysed(start, end, packed, described, lead))
    return passages
