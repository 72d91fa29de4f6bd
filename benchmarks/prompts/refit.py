"""Renews the probes' tables that ship with wellkept, from their examples.

python -m benchmarks.prompts.refit
"""

import numpy as np

from wellkept.common.settings import DEFAULT_MODEL
from wellkept.providers.embedders import embed, make_embedder
from wellkept.recall.probes import examples, fitting, meaning, words

if __name__ == "__main__":
    labelled = examples.read()
    vectors = embed(make_embedder(DEFAULT_MODEL), [example.text for example in labelled])
    with meaning.FITTED.open("wb") as file:
        fitting.fit_meaning(labelled, vectors).save(file)
    np.savez_compressed(words.FITTED, **fitting.fit_words(labelled), examples=examples.digest())
