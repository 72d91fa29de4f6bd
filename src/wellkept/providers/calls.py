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
    """A built-in embedder or LLM that may hold connections."""

    @abstractmethod
    def close(self) -> None: ...


def release(*models: object) -> None:
    """Close the connections of built-in models. Users close their own objects."""
    for model in models:
        if isinstance(model, Connected):
            model.close()
