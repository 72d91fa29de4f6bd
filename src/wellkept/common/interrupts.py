"""Releasing what Ctrl+C would leave held.

KeyboardInterrupt can strike at the start of an `__exit__` or inside a `finally`, so no block can
promise to clean up. Whatever others wait for is therefore noted here, and an operation that fails
releases what it left. A release must be safe to repeat, wherever the first was cut short.
"""

import functools
import inspect
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Release: TypeAlias = Callable[[], None]

#: With the thread that owes each, and a number that tells since when.
_owed: dict[Release, tuple[int, int]] = {}
_clock = itertools.count()


def owe(release: Release) -> None:
    """Call this before acquiring."""
    _owed[release] = threading.get_ident(), next(_clock)


def settle(release: Release) -> None:
    """Release now, unless that has been done. A block left by Ctrl+C ends when it is collected."""
    if release in _owed:
        release()
        _owed.pop(release, None)


def interruptible(operation: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make an operation release whatever it still holds when it raises."""

    @functools.wraps(operation)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        started = next(_clock)
        try:
            return operation(*args, **kwargs)
        except BaseException:
            for release, (thread, since) in reversed(_owed.copy().items()):
                if thread == threading.get_ident() and since > started:
                    settle(release)
            raise

    @functools.wraps(operation)
    def guarded_at_each_step(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        steps, end = cast(Iterator[object], operation(*args, **kwargs)), object()
        yield from iter(interruptible(lambda: next(steps, end)), end)

    return guarded_at_each_step if inspect.isgeneratorfunction(operation) else guarded
