"""Adapts a LangGraph index's `embed` to our embedders, and gives each model a unique name."""

import asyncio
import itertools
import secrets
import threading
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from langgraph.store.base import ensure_embeddings
from numpy.typing import NDArray

from wellkept.common import values
from wellkept.errors import Unavailable
from wellkept.providers import embedders
from wellkept.storage.base import Storage
from wellkept.storage.queries import properties

#: The event loop of the `abatch` that is running, to which an async `embed` may be tied.
CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop] = ContextVar("callers_loop")
# Stores keep the vectors of these texts, so changing one makes every model look new.
_SAMPLES = (
    "The quick brown fox jumps over the lazy dog.",
    "Invoice 4,096 is due in März; 请明天付款?",
)
# A hosted model's vector for one text varies a little from call to call.
_SAME_COSINE = 0.999


class IndexModel:
    """An index's `embed`, called synchronously whatever its form."""

    def __init__(self, embed: Any) -> None:
        if not (isinstance(embed, str) or callable(embed) or hasattr(embed, "embed_documents")):
            raise values.wrong_type("the index's embed", "Embeddings, a function or a name", embed)
        self._embeddings = embed if hasattr(embed, "embed_documents") else ensure_embeddings(embed)
        self.is_async = hasattr(self._embeddings, "afunc")
        found = (getattr(embed, field, None) for field in ("model", "model_name", "model_id"))
        models = [model for model in found if isinstance(model, str)]
        kind = getattr(embed, "__qualname__", type(embed).__qualname__)
        name = embed if isinstance(embed, str) else " ".join([kind, *models])
        self.name = values.printable(name)[:100]
        #: Whether the name identifies the model. A function's or a class's name does not.
        self.is_named = (isinstance(embed, str) or bool(models)) and self.name == name

    def embed(self, texts: Sequence[str], /) -> Any:
        if not self.is_async:
            return self._embeddings.embed_documents(list(texts))
        work = self._embeddings.aembed_documents(list(texts))
        if (loop := CALLERS_LOOP.get(None)) is None:
            return asyncio.run(work)
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    def embed_queries(self, texts: Sequence[str]) -> Any:
        if self.is_async:
            return self.embed(texts)
        return [self._embeddings.embed_query(text) for text in texts]


class DocumentEmbedder:
    """Embeds stored texts. Its name, which labels the vectors, is final after the first call."""

    def __init__(self, model: IndexModel, storage: Storage) -> None:
        self.model = model
        self.name = model.name
        self._storage = storage
        self._identified = model.is_named
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str], /) -> Any:
        vectors = self.model.embed(texts)
        self.settle_name()
        return vectors

    def settle_name(self) -> None:
        """Identify the model. Call it after a success, so that an outage can't mislead it."""
        with self._lock:
            if not self._identified:
                self.name, self._identified = _identify(self._storage, self.model), True


class QueryEmbedder:
    """Embeds queries, which some models treat differently from stored texts."""

    def __init__(self, documents: DocumentEmbedder) -> None:
        self._documents = documents

    @property
    def name(self) -> str:
        return self._documents.name

    def embed(self, texts: Sequence[str], /) -> Any:
        vectors = self._documents.model.embed_queries(texts)
        self._documents.settle_name()
        return vectors


def _identify(storage: Storage, model: IndexModel) -> str:
    """Return a name that the model has in every process, and that no other model has.

    A model that refuses the samples, or gives both one vector, can't be recognized. It gets a new
    name each time, so that its vectors are never mixed with another's.
    """
    try:
        vectors = embedders.embed(model, _SAMPLES)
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
