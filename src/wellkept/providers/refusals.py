"""Embedding a batch in which the model may refuse some texts."""

import secrets
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from wellkept.errors import Unavailable
from wellkept.providers.calls import Outage
from wellkept.providers.embedders import Embedder, embed

#: A text's vector, or the error with which the model refused it.
Outcome: TypeAlias = NDArray[np.float32] | Unavailable

_MIN_CHARACTERS = 64  # No model refuses this few for their length.


def embed_each(embedder: Embedder, texts: Sequence[str]) -> tuple[list[Outcome], int]:
    """Return each text's outcome and the model's dimensions. An outage raises `Unavailable`.

    Servers have no common way to say that a text is at fault, so a probe tells a refusal from an
    outage. A refused batch is then halved, and a refused text is shortened.
    """
    answer = _try(embedder, texts)
    if not isinstance(answer, Unavailable):
        return list(answer), answer.shape[1]
    dimensions = probe(embedder)
    return list(_in_halves(embedder, texts)), dimensions


def probe(embedder: Embedder) -> int:
    """Check that the model works, and return its number of dimensions."""
    # A new text each time, so that no cache can answer for a model that is down.
    return int(embed(embedder, [f"probe {secrets.token_hex(4)}"]).shape[1])


def _in_halves(embedder: Embedder, texts: Sequence[str]) -> Iterator[Outcome]:
    if len(texts) == 1:
        yield _shortened(embedder, texts[0])
        return
    middle = len(texts) // 2
    for half in (texts[:middle], texts[middle:]):
        answer = _try(embedder, half)
        yield from _in_halves(embedder, half) if isinstance(answer, Unavailable) else answer


def _shortened(embedder: Embedder, text: str) -> Outcome:
    """Retry a text, halving it after each failure, until the model accepts it."""
    while isinstance(answer := _try(embedder, [text]), Unavailable):
        text = text[: len(text) // 2]
        if len(text) < _MIN_CHARACTERS:
            probe(embedder)  # The model may have gone down since the last one.
            return answer
    vector: NDArray[np.float32] = answer[0]
    return vector


def _try(embedder: Embedder, texts: Sequence[str]) -> NDArray[np.float32] | Unavailable:
    """Return the vectors, or a failure that one of the texts may have caused."""
    try:
        return embed(embedder, texts)
    except Outage:
        raise
    except Unavailable as error:
        return error
