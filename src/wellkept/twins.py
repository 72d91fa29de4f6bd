"""Async twins: logic is written once, synchronously, and awaited from a worker thread."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

Owner = TypeVar("Owner")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def twin(
    method: Callable[Concatenate[Owner, Arguments], Result],
) -> Callable[Concatenate[Owner, Arguments], Coroutine[Any, Any, Result]]:
    """Make the async form of a method: `arecall = twin(recall)`."""

    @functools.wraps(method)
    async def in_thread(
        self: Owner, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        # Looked up by name, so that a subclass's override serves both forms.
        return await asyncio.to_thread(getattr(self, method.__name__), *args, **kwargs)

    return in_thread
