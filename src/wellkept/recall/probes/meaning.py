"""Judging a sentence by its vector, with tables that are fitted for one embedding model."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np

from wellkept.recall.arrays import Floats, softmax, unit

#: The tables of the default model.
FITTED = Path(__file__).with_name("fitted") / "default_model.npz"

_WORDS_WEIGHT, _VECTOR_WEIGHT = 0.7, 0.8
_TOPIC_SHARPNESS, _REQUEST_SHARPNESS = 12, 15
_OWN_TOPIC_NEED = 0.5


@dataclass(frozen=True, eq=False)
class Meaning:
    """Vectors are centred on the examples' mean, which puts every model's cosines on one scale."""

    mean: Floats
    #: A column for each field of a `Verdict`. The last row is the biases.
    weights: Floats
    #: The centre of each topic.
    centres: Floats
    #: The example requests, and how much each needs to know of each topic.
    requests: Floats
    request_needs: Floats

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as tables:
            return cls(**{name: tables[name].astype(np.float32) for name in tables})

    def save(self, file: IO[bytes]) -> None:
        np.savez(file, **{name: table.astype(np.float16) for name, table in vars(self).items()})

    def centred(self, vectors: Floats) -> Floats:
        return unit(vectors - self.mean)

    def judge(self, centred: Floats, by_words: Floats) -> Floats:
        """Revise the first few fields of verdicts that were reached by words alone."""
        weights = self.weights[:, : by_words.shape[-1]]
        by_vector = centred @ weights[:-1] + weights[-1]
        return np.asarray(_WORDS_WEIGHT * by_words + _VECTOR_WEIGHT * by_vector)

    def topics(self, centred: Floats) -> Floats:
        """How likely each topic is."""
        return softmax(_TOPIC_SHARPNESS * centred @ self.centres.T)

    def needs(self, centred: Floats) -> Floats:
        """How much a request needs to know of each topic, going by the examples that it is like."""
        likeness = softmax(_REQUEST_SHARPNESS * (self.requests @ centred))
        return np.asarray(likeness @ self.request_needs + _OWN_TOPIC_NEED * self.topics(centred))
