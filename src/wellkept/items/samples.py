"""Noticing that another model has taken a name, by its vector for a sample text."""

import numpy as np

from wellkept.providers.embedders import Embedder, embed
from wellkept.storage.base import Storage
from wellkept.storage.queries import properties

# Stores keep the vector of this text, so changing it makes every model look new.
_SAMPLE = "The quick brown fox paid invoice 4,096 in March."
# One model's vectors vary a little with its server and its quantization.
_SAME_COSINE = 0.9


def is_same_model(storage: Storage, embedder: Embedder, label: str, *, storing: bool) -> bool:
    """Whether the embedder gave the vectors that have this label. The first to store any did."""
    name, [vector] = f"sample of {label}", embed(embedder, [_SAMPLE])
    with storage.administer() as tx:
        recorded = properties.get(tx, name)()
    if recorded is None and storing and vector.any():
        with storage.administer(writing=True) as tx:
            properties.put_if_absent(tx, name, vector.tolist())
    if recorded is None:
        return True
    return len(recorded) == len(vector) and bool(np.dot(recorded, vector) >= _SAME_COSINE)
