"""Async twins: logic is written once, synchronously, and awaited from a worker thread."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from wellkept.common.telemetry import observed

Instance = TypeVar("Instance")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def twin(
    method: Callable[Concatenate[Instance, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]:
    """Make the async form of a method: `arecall = twin(recall)`.

    A method that has one is a public operation, so this also gives it a span and metrics.
    """

    @functools.wraps(method)
    async def in_thread(
        self: Instance, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        # Looked up by name, so that a subclass's override serves both forms.
        bound: Callable[..., Result] = getattr(self, method.__name__)
        return await asyncio.to_thread(bound, *args, **kwargs)

    return _Twins(method, in_thread)  # type: ignore[return-value]


class _Twins:
    """Stands in a class's body until the class exists, and then puts both forms in place."""

    def __init__(self, method: Callable[..., Any], in_thread: Callable[..., Any]) -> None:
        self._method, self._in_thread = method, in_thread

    def __set_name__(self, owner: type, name: str) -> None:
        setattr(owner, name, self._in_thread)
        if vars(owner).get(self._method.__name__) is self._method:
            setattr(owner, self._method.__name__, observed(self._method))
