"""Async twins: logic is written once, synchronously, and awaited from a worker thread."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from wellkept.common.cancellation import in_thread
from wellkept.common.interrupts import interruptible
from wellkept.common.telemetry import observed

Instance = TypeVar("Instance")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def twin(
    method: Callable[Concatenate[Instance, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]:
    """Make the async form of a method: `arecall = twin(recall)`.

    A method that has one is a public operation, so this also gives it a span and metrics, and
    makes it safe to interrupt.
    """

    @functools.wraps(method)
    async def awaited(
        self: Instance, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        # Looked up by name, so that a subclass's override serves both forms.
        bound: Callable[..., Result] = getattr(self, method.__name__)
        return await in_thread(bound, *args, **kwargs)

    return _Twins(method, awaited)  # type: ignore[return-value]


class _Twins:
    """A placeholder that installs the sync and async methods once their class is created."""

    def __init__(self, method: Callable[..., Any], awaited: Callable[..., Any]) -> None:
        self._method, self._awaited = method, awaited

    def __set_name__(self, owner: type, name: str) -> None:
        setattr(owner, name, self._awaited)
        for alias in [alias for alias, value in vars(owner).items() if value is self._method]:
            setattr(owner, alias, observed(interruptible(self._method)))
