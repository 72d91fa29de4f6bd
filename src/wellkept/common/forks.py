"""State that is reset in a forked child.

A child inherits each lock as it was, but not the thread that would have finished the guarded change
and released it.
"""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from weakref import WeakKeyDictionary


class ProcessLocal(ABC):
    def __init__(self) -> None:
        self._start_afresh()
        _instances[self] = None

    @abstractmethod
    def _start_afresh(self) -> None: ...

    def _before_fork(self) -> None:  # noqa: B027
        """Called in the order in which the instances were made."""

    def _after_fork_in_parent(self) -> None:  # noqa: B027
        pass


class Lock(ProcessLocal):
    """A lock that is reset in a forked child. Use it only where a fork can't corrupt state."""

    # `with` gets the lock's own methods, since Ctrl+C could strike inside any that we wrote.
    @property
    def __enter__(self) -> Callable[[], bool]:
        return self._lock.__enter__

    @property
    def __exit__(self) -> Callable[..., None]:
        return self._lock.__exit__

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()


_instances: WeakKeyDictionary[ProcessLocal, None] = WeakKeyDictionary()


def _call_each(method: str) -> None:
    for instance in list(_instances):
        getattr(instance, method)()


def _before_fork() -> None:
    # A hook may wait for other threads, which can create more instances meanwhile.
    called: set[ProcessLocal] = set()
    while waiting := [instance for instance in list(_instances) if instance not in called]:
        called.update(waiting)
        for instance in waiting:
            instance._before_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _call_each("_after_fork_in_parent"),
        after_in_child=lambda: _call_each("_start_afresh"),
    )
