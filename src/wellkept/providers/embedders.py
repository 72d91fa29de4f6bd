"""The embedder protocol, and functions to create and call an embedder."""

import os
import re
import reprlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wellkept import limits
from wellkept.common import values
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.errors import InvalidInput, Unavailable
from wellkept.providers.calls import as_unavailable, refuse_async
from wellkept.providers.local import LocalEmbedder

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_CHOICES = (
    f'a model name such as "{DEFAULT_MODEL}", a model\'s folder, "openai:MODEL", "google:MODEL", '
    '"none", or an object with a name and an embed method'
)


class Embedder(Protocol):
    """Turns texts into vectors. Two embedders with one name must give the same vectors."""

    @property
    def name(self) -> str: ...

    def embed(self, texts: Sequence[str], /) -> ArrayLike:
        """Return one vector for each text, in order. It may be called from several threads."""


def make_embedder(spec: str | os.PathLike[str] | Embedder) -> Embedder | None:
    """Create an embedder without loading its model. Returns None for "none".

    A built-in embedder can be created again from its `name`.
    """
    if isinstance(spec, os.PathLike):
        return _from_folder(os.fspath(spec))
    if isinstance(spec, str):
        return _from_name(spec.strip())
    if isinstance(spec, type) or not callable(getattr(spec, "embed", None)):
        raise values.wrong_type("embedder", _CHOICES, spec)
    if values.identifier(getattr(spec, "name", None), "the embedder's name").lower() == "none":
        raise InvalidInput('the embedder\'s name must not be "none", which means keywords alone')
    refuse_async(spec.embed, "the embedder's embed method")
    return spec


def _from_name(name: str) -> Embedder | None:
    if values.identifier(name, "embedder").lower() == "none":
        return None
    if name.startswith(("openai:", "google:")):
        from wellkept.providers.hosted import GoogleEmbedder, OpenAiEmbedder

        return OpenAiEmbedder(name) if name.startswith("openai:") else GoogleEmbedder(name)
    # A local folder takes precedence, except that the default name always means the hub's model.
    if _HUB_NAME.fullmatch(name) and (name == DEFAULT_MODEL or not os.path.isdir(name)):  # noqa: PTH112
        return LocalEmbedder(name)
    return _from_folder(name)


def _from_folder(path: str) -> Embedder:
    folder = Path(os.path.expanduser(values.identifier(path, "embedder")))  # noqa: PTH111
    # An absolute path may be a store's record of a folder that isn't mounted now. That store
    # must still open, and work by keyword.
    if not folder.is_absolute() and not os.path.isdir(folder):  # noqa: PTH112
        raise InvalidInput(f"embedder must be {_CHOICES}, not {reprlib.repr(path)}")
    return LocalEmbedder(values.identifier(os.path.abspath(folder), "the model's folder"))  # noqa: PTH100


def embed(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32]:
    """Embed texts as unit vectors; a zero vector stays zero. Failures raise `Unavailable`."""
    if not texts:
        return np.empty((0, 0), np.float32)
    who = f"The embedder {embedder.name!r}"
    with as_unavailable(who):
        answer = embedder.embed(list(texts))
        vectors = _checked_matrix(
            list(answer) if isinstance(answer, Iterator) else answer, len(texts), who
        )
    # Scaling by the largest member first keeps the squares from overflowing or vanishing.
    vectors = _divided(vectors, np.abs(vectors).max(axis=1, keepdims=True))
    return _divided(vectors, np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def _checked_matrix(answer: object, count: int, who: str) -> NDArray[np.float64]:
    try:
        vectors = np.asarray(answer)
    except ValueError:
        raise Unavailable(f"{who} returned vectors of different lengths") from None
    if vectors.ndim != 2 or vectors.dtype.kind not in "biuf":
        raise Unavailable(f"{who} returned {reprlib.repr(answer)}, not a vector for each text")
    rows, dimensions = vectors.shape
    if rows != count:
        raise Unavailable(f"{who} returned {rows:,} vectors for {count:,} texts")
    if not 1 <= dimensions <= limits.VECTOR_DIMENSIONS:
        raise Unavailable(
            f"{who} returned vectors of {dimensions:,} dimensions; "
            f"the limit is 1 to {limits.VECTOR_DIMENSIONS:,}"
        )
    if not np.isfinite(vectors).all():
        raise Unavailable(f"{who} returned a vector with NaN or infinity in it")
    return vectors.astype(np.float64)


def _divided(vectors: NDArray[np.float64], sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    return vectors / np.where(sizes == 0, 1, sizes)
