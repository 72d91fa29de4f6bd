"""English words of like meaning, so that "pet" counts for a little where a passage says "puppy".

The table is made from the default model by benchmarks/recall_related.py. Each line is a stem,
then its related stems, each followed by one digit for how close it is.
"""

import gzip
from functools import cache, lru_cache
from importlib.resources import files

from wellkept.recall import terms


@cache
def _table() -> bytes:
    return gzip.decompress(files(__package__).joinpath("related.txt.gz").read_bytes())


@lru_cache(maxsize=2000)
def related(word: str) -> tuple[tuple[int, float], ...]:
    """The terms related to a folded word, each with its closeness, from 0 to 1."""
    table = _table()
    start = table.find(f"\n{terms.stem(word)} ".encode()) if word.isascii() else -1
    if start < 0:
        return ()
    _, *entries = table[start : table.index(b"\n", start + 1)].decode().split()
    return tuple((terms.hashed(entry[:-1]), int(entry[-1]) / 10) for entry in entries)
