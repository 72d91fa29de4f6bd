"""The `embed` of a LangGraph index, as embedders of ours."""

import asyncio
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any

from langgraph.store.base import ensure_embeddings

from wellkept import values

#: The event loop of the `abatch` that is running, to which an async `embed` may be tied.
CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop] = ContextVar("callers_loop")


class DocumentEmbedder:
    def __init__(self, embed: Any) -> None:
        if not (isinstance(embed, str) or callable(embed) or hasattr(embed, "embed_documents")):
            raise values.wrong_type("the index's embed", "Embeddings, a function or a name", embed)
        self.embeddings = embed if hasattr(embed, "embed_documents") else ensure_embeddings(embed)
        self.is_async = hasattr(self.embeddings, "afunc")
        self.name = values.printable(_name_of(embed))[:100]

    def embed(self, texts: Sequence[str], /) -> Any:
        if not self.is_async:
            return self.embeddings.embed_documents(list(texts))
        work = self.embeddings.aembed_documents(list(texts))
        if (loop := CALLERS_LOOP.get(None)) is None:
            return asyncio.run(work)
        return asyncio.run_coroutine_threadsafe(work, loop).result()


class QueryEmbedder:
    """Some models embed a question differently from the text that answers it."""

    def __init__(self, documents: DocumentEmbedder) -> None:
        self._documents = documents
        self.name = documents.name

    def embed(self, texts: Sequence[str], /) -> Any:
        if self._documents.is_async:
            return self._documents.embed(texts)
        return [self._documents.embeddings.embed_query(text) for text in texts]


def _name_of(embed: object) -> str:
    """What tells this model's vectors from another's, in every process."""
    if isinstance(embed, str):
        return embed
    name = getattr(embed, "__qualname__", type(embed).__qualname__)
    models = (getattr(embed, field, None) for field in ("model", "model_name", "model_id"))
    return " ".join([name, *(model for model in models if isinstance(model, str))])
