"""The `embed` of a LangGraph index, as embedders of ours."""

import asyncio
import threading
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from langgraph.store.base import ensure_embeddings

from wellkept.common import values
from wellkept.framework_state.entry_models import identify
from wellkept.storage.base import Storage

#: The event loop of the `abatch` that is running, to which an async `embed` may be tied.
CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop] = ContextVar("callers_loop")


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
        #: Whether the name says which model this is. That of a function or a class does not.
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
                self.name, self._identified = identify(self._storage, self.model), True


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
