"""Releasing locks and connections that Ctrl+C would leave held.

KeyboardInterrupt can be raised at the start of an `__exit__` or inside a `finally`, so no block can
promise to clean up. Each resource's release function is therefore registered here, and an operation
that fails calls those that are left. A release must be safe to repeat, even if it was interrupted
halfway.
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

#: The pending releases, each with its thread and a sequence number.
_owed: dict[Release, tuple[int, int]] = {}
_clock = itertools.count()


def owe(release: Release) -> None:
    """Register a resource's release function. Call this before acquiring the resource."""
    _owed[release] = threading.get_ident(), next(_clock)


def settle(release: Release) -> None:
    """Call a release function, unless it has already run."""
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
