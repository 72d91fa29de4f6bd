"""Error handling and clean-up shared by embedders and LLMs."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from wellkept.errors import InvalidInput, Unavailable


class Outage(Unavailable):
    """A failure that is known not to depend on the texts that were sent."""


def refuse_async(function: object, field: str) -> None:
    if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    ):
        raise InvalidInput(f"{field} must not be async. Async methods call it in a worker thread.")


@contextmanager
def as_unavailable(who: str) -> Iterator[None]:
    """Convert any exception from a model into `Unavailable`."""
    try:
        yield
    except Unavailable:
        raise
    except Exception as error:
        raise Unavailable(f"{who} failed: {type(error).__name__}: {error}") from error


class Connected(ABC):
    """An embedder or LLM of ours that may hold connections."""

    @abstractmethod
    def close(self) -> None: ...


def release(*models: object) -> None:
    """Close the connections of embedders and LLMs. An object of the user's is theirs to close."""
    for model in models:
        if isinstance(model, Connected):
            model.close()
