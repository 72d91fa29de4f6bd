"""Telling apart embedding models that have no name, by the vectors that they give."""

import itertools
import secrets

import numpy as np
from numpy.typing import NDArray

from wellkept.errors import Unavailable
from wellkept.providers.embedders import Embedder, embed
from wellkept.storage.base import Storage
from wellkept.storage.queries import properties

# Stores keep the vectors of these texts, so changing one makes every model look new.
_SAMPLES = (
    "The quick brown fox jumps over the lazy dog.",
    "Invoice 4,096 is due in März; 请明天付款?",
)
# A hosted model's vector for one text varies a little from call to call.
_SAME_COSINE = 0.999


def identify(storage: Storage, embedder: Embedder) -> str:
    """Return a name that the model has in every process, and that no other model has.

    A model that refuses the samples, or gives both one vector, can't be recognized. It gets a new
    name each time, so that its vectors are never mixed with another's.
    """
    try:
        vectors = embed(embedder, _SAMPLES)
    except Unavailable:
        return _unique_name()
    if not vectors.any(axis=1).all() or _alike(vectors[:1], vectors[1:]):
        return _unique_name()
    names = (f"unnamed model {number}" for number in itertools.count(1))
    return next(name for name in names if _alike(vectors, _recorded(storage, name, vectors)))


def _unique_name() -> str:
    return f"unknown model {secrets.token_hex(8)}"


def _recorded(storage: Storage, name: str, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the vectors stored under a name, storing the given ones if the name is free."""
    with storage.administer() as tx:
        found = properties.get(tx, name)()
    if found is None:
        with storage.administer(writing=True) as tx:
            properties.put_if_absent(tx, name, vectors.tolist())
            found = properties.get(tx, name)()
    return np.array(found, np.float32)


def _alike(some: NDArray[np.float32], others: NDArray[np.float32]) -> bool:
    return some.shape == others.shape and bool((some * others).sum(axis=1).min() >= _SAME_COSINE)
