"""Counting tokens without a tokenizer, and cutting text to a budget."""

import bisect
import math
import re
from collections.abc import Callable
from typing import TypeAlias

TokenCounter: TypeAlias = Callable[[str], int]

_PIECE = re.compile(r"[A-Za-z]{1,8}|[0-9]{1,3}|[^\sA-Za-z0-9]|\n")
#: Text longer than this many characters for each token of a budget is not worth counting.
LONGEST_TOKEN_CHARACTERS = 64


def estimate(text: str) -> int:
    """Estimate tokens generously: one for each word, sign or ideograph, or for every four bytes."""
    return max(len(_PIECE.findall(text)), math.ceil(len(text.encode(errors="replace")) / 4))


def shortened(text: str, fits: Callable[[str], bool], tokens: int) -> str | None:
    """Truncate a text with an ellipsis until it fits. Return None if nothing does."""
    reach = min(len(text), tokens * LONGEST_TOKEN_CHARACTERS)
    if reach == len(text) and fits(text):
        return text

    def beginning(length: int) -> str:
        return f"{text[:length].rstrip()}…"

    length = bisect.bisect(range(1, reach), False, key=lambda n: not fits(beginning(n)))
    return beginning(length) if length and fits(beginning(length)) else None
