"""English words of like meaning, so that "pet" counts for a little where a passage says "puppy".

benchmarks/recall_related.py makes the table from the default model. Its lines are sorted, and each
is a stem, then its related stems, each followed by one digit for how close it is.
"""

import gzip
from bisect import bisect_left
from functools import cache
from importlib.resources import files

from wellkept.recall import terms


@cache
def _lines() -> list[bytes]:
    return gzip.decompress(files(__package__).joinpath("related.txt.gz").read_bytes()).splitlines()


def related_terms(word: str) -> tuple[tuple[int, float], ...]:
    """The terms related to a folded word, each with its closeness, from 0 to 1."""
    lines, head = _lines(), f"{terms.stem(word)} ".encode()
    line = lines[min(bisect_left(lines, head), len(lines) - 1)]
    entries = line[len(head) :].decode().split() if line.startswith(head) else []
    return tuple((terms.hashed(entry[:-1]), int(entry[-1]) / 10) for entry in entries)
