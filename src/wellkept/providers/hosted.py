"""Embedders and LLMs on OpenAI, OpenAI-compatible servers and Google."""

import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar
from urllib.parse import quote

from wellkept import limits
from wellkept.common import values
from wellkept.common.chunking import chunks, chunks_by_weight
from wellkept.common.settings import setting
from wellkept.errors import InvalidInput, Unavailable
from wellkept.providers.calls import Connected, Outage
from wellkept.providers.http import HttpClient, Refused

# The APIs' limits are in tokens, and a token is at least a byte. OpenAI takes 8,192 for a text
# and 300,000 for a request; a third of that keeps a request short on a server without a GPU.
_TEXT_BYTES = 8_000
_REQUEST_BYTES = 100_000
_SLOWEST_BYTES_A_SECOND = 1_000
# llama.cpp answers 500 to a text that is too long, and a firewall 403 to one that it dislikes.
_MAYBE_CAUSED_BY_INPUT = (400, 403, 413, 422, 424, 500)
_HARMLESS_CHARACTERS = 16  # A 500 for so little text is the server's fault, and is retried.
_MAX_PAUSE_SECONDS = 3600  # A quota may be raised long before it would have been reset.


class _HostedModel(Connected):
    """A model named "provider:MODEL", and the connections to its server."""

    def __init__(self, name: str) -> None:
        provider, _, model = name.partition(":")
        self._model = model.strip()
        if not self._model:
            raise InvalidInput(f'{name!r} lacks the name of a model: write "{provider}:MODEL"')
        self.name = f"{provider}:{self._model}"
        self._client = _google() if provider == "google" else _openai()
        self._paused_until = 0.0

    def close(self) -> None:
        self._client.close()

    def _post(self, path: str, body: object, **options: Any) -> Any:
        """Send a request, unless a delay that the service asked for has yet to pass."""
        if (left := self._paused_until - time.monotonic()) > 0:
            raise self._client.failure(f"asked for a pause (try again in {left:.0f} seconds)")
        try:
            return self._client.json("POST", path, json=body, **options)
        except Refused as refusal:
            self._paused_until = time.monotonic() + min(refusal.retry_after, _MAX_PAUSE_SECONDS)
            raise


def _openai() -> HttpClient:
    base_url = setting("OPENAI_BASE_URL")
    return HttpClient(
        "The OpenAI-compatible API" if base_url else "OpenAI's API",
        base_url or "https://api.openai.com/v1",
        key=setting("OPENAI_API_KEY"),
        key_name="OPENAI_API_KEY",
        key_required=base_url is None,
    )


def _google() -> HttpClient:
    base_url = setting("GOOGLE_GEMINI_BASE_URL")
    # With both keys set, Google's own client takes this one.
    key_name = "GOOGLE_API_KEY" if setting("GOOGLE_API_KEY") else "GEMINI_API_KEY"
    return HttpClient(
        "Google's API",
        base_url or "https://generativelanguage.googleapis.com",
        key=setting(key_name),
        key_name=key_name,
        key_header="x-goog-api-key",
        key_required=base_url is None,
    )


class _HostedEmbedder(_HostedModel):
    _REQUEST_TEXTS: ClassVar[int]

    @abstractmethod
    def _request(self, texts: Sequence[str]) -> tuple[str, values.JsonObject]:
        """Build the path and body of an embedding request."""

    @abstractmethod
    def _vectors(self, answer: Any) -> list[Any]:
        """Extract an answer's vectors, in the order of the texts."""

    def embed(self, texts: Sequence[str]) -> list[Any]:
        batches = _batches(map(_truncated, texts), self._REQUEST_TEXTS)
        return [vector for batch in batches for vector in self._embed(batch)]

    def _embed(self, texts: Sequence[str]) -> list[Any]:
        path, body = self._request(texts)
        size = sum(map(len, texts))
        timeout = limits.HTTP_WAIT_SECONDS + size / _SLOWEST_BYTES_A_SECOND
        try:
            answer = self._post(path, body, timeout=timeout, retry_500=size <= _HARMLESS_CHARACTERS)
        except Unavailable as error:
            if isinstance(error, Refused) and error.status in _MAYBE_CAUSED_BY_INPUT:
                raise
            raise Outage(str(error)) from None
        try:
            vectors = self._vectors(answer)
        except (LookupError, TypeError, AttributeError):
            raise self._client.failure(f"sent no vectors: {self._client.quote(answer)}") from None
        if len(vectors) != len(texts):
            raise self._client.failure(f"sent {len(vectors)} vectors for {len(texts)} texts")
        return vectors


def _truncated(text: str) -> str:
    """Truncate a text to what the APIs accept. A blank one, which they refuse, becomes a dot."""
    head = values.printable(text[:_TEXT_BYTES]).encode()[:_TEXT_BYTES].decode(errors="ignore")
    return head if head.strip() else "."


def _batches(texts: Iterable[str], max_texts: int) -> Iterator[Sequence[str]]:
    for batch in chunks_by_weight(texts, lambda text: len(text.encode()), _REQUEST_BYTES):
        yield from chunks(batch, max_texts)


class OpenAiEmbedder(_HostedEmbedder):
    _REQUEST_TEXTS = 2048

    def _request(self, texts: Sequence[str]) -> tuple[str, values.JsonObject]:
        return "embeddings", {"model": self._model, "input": texts, "encoding_format": "float"}

    def _vectors(self, answer: Any) -> list[Any]:
        # Some servers leave out an index of 0, and some all of them.
        rows = sorted(answer["data"], key=lambda row: row.get("index") or 0)
        return [row["embedding"] for row in rows]


class GoogleEmbedder(_HostedEmbedder):
    _REQUEST_TEXTS = 100

    def _request(self, texts: Sequence[str]) -> tuple[str, values.JsonObject]:
        model = self._model.removeprefix("models/")
        requests = [
            {"model": f"models/{model}", "content": {"parts": [{"text": text}]}} for text in texts
        ]
        return f"v1/models/{quote(model, safe='')}:batchEmbedContents", {"requests": requests}

    def _vectors(self, answer: Any) -> list[Any]:
        return [row["values"] for row in answer["embeddings"]]


class OpenAiLlm(_HostedModel):
    def __call__(self, prompt: str) -> str:
        # No temperature or response format: for each, there are models that refuse it.
        message = {"role": "user", "content": values.printable(prompt)}
        body = {"model": self._model, "messages": [message]}
        answer = self._post("chat/completions", body, timeout=limits.LLM_WAIT_SECONDS)
        match answer:
            case {"choices": [{"message": {"refusal": str(reason)}}, *_]} if reason:
                fault = f"refused to answer: {self._client.quote(reason)}"
            case {"choices": [{"finish_reason": "content_filter"}, *_]}:
                fault = "refused to answer: its content filter stepped in"
            case {"choices": [{"finish_reason": "length"}, *_]}:
                fault = "cut its answer short. Give the model a larger context or output limit."
            case {"choices": [{"message": {"content": str(text)}}, *_]}:
                return text
            case _:
                fault = f"sent no text: {self._client.quote(answer)}"
        raise self._client.failure(fault)
