"""State that a forked child starts afresh.

A child inherits every lock as it was, but not the thread that would release it, nor finish the
change that the lock was guarding.
"""

import os
import threading
from abc import ABC, abstractmethod
from weakref import WeakSet


class ProcessLocal(ABC):
    def __init__(self) -> None:
        self._start_afresh()
        _instances.add(self)

    @abstractmethod
    def _start_afresh(self) -> None: ...


class Lock(ProcessLocal):
    """For a section that leaves nothing half changed."""

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _start_afresh(self) -> None:
        self._lock = threading.Lock()


_instances: WeakSet[ProcessLocal] = WeakSet()


def _after_fork_in_child() -> None:
    for instance in list(_instances):
        instance._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork_in_child)
