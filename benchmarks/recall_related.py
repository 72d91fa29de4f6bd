"""Makes the table of related English words, wellkept/recall/related.txt.gz, from the default model.

Run it again after a change to the stemmer or to the irregular forms.
"""

import gzip
from collections import defaultdict
from pathlib import Path

import numpy as np
from recall_data import Model, vocabulary

from wellkept.recall import related, terms

MOST_RELATED = 24
LEAST_COSINE = 0.42
CLOSENESS = (0.3, 0.77), (0, 8)  # From a cosine to tenths of an exact match.


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main():
    words = vocabulary()
    vectors = np.array(Model().embed(words))
    by_stem = defaultdict(list)
    for word, vector in zip(words, unit(vectors - vectors.mean(axis=0)), strict=True):
        by_stem[terms.stem(word)].append(vector)
    stems = sorted(by_stem)
    meanings = unit(np.array([np.mean(by_stem[stem], axis=0) for stem in stems]))

    lines = []
    for number, stem in enumerate(stems):
        cosines = meanings @ meanings[number]
        cosines[number] = 0
        close = np.flatnonzero(cosines > LEAST_COSINE)
        closest = close[np.argsort(-cosines[close])][:MOST_RELATED]
        if entries := [f"{stems[i]}{np.interp(cosines[i], *CLOSENESS):.0f}" for i in closest]:
            lines.append(" ".join([stem, *entries]))
    table = "\n".join(lines).encode()
    Path(related.__file__).with_suffix(".txt.gz").write_bytes(gzip.compress(table, mtime=0))


if __name__ == "__main__":
    main()
