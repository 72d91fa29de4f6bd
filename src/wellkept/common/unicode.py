"""Unicode normalisation in linear time."""

import re
import unicodedata
from typing import Literal

#: A run of what may be combining marks, far longer than any language has. The two that are named
#: are letters, but decompose to marks.
MANY_MARKS = re.compile(r"(?:[^\w\x00-\x7f]|[\uff9e\uff9f]){64}")


def normalize(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    """Like `unicodedata.normalize`, which takes quadratic time to sort a run of combining marks.

    A long run is normalised in pieces, much as in Unicode's stream-safe format.
    """
    if text.isascii():
        return text
    ends = [run.end() for run in MANY_MARKS.finditer(text)]
    pieces = (text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
    return "".join(unicodedata.normalize(form, piece) for piece in pieces)
