"""Two writes to a thread in one commit.

A task's writes are saved in the background, and the step's checkpoint follows them at once. So
they wait a moment for it, and both take one trip to the disk. Neither call returns before that.
"""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Job = TypeVar("Job")

_WAIT_SECONDS = 0.01
# Some callers send the checkpoint only once the writes have returned. After a wait in vain, this
# many go without one, so those callers lose little.
_IMPATIENT_FOR = 50


class _Waiter(Generic[Job]):
    """A job and its outcome. A Future would cost several times as much."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.error: BaseException | None = None
        self.pending = threading.Lock()
        self.pending.acquire()


class Groups(Generic[Job]):
    def __init__(self) -> None:
        self._waiting: dict[str, list[_Waiter[Job]]] = {}
        self._lock = threading.Lock()
        self._impatient = 0

    def commit(
        self, thread: str, job: Job, commit: Callable[[str, list[Job]], None], *, patient: bool
    ) -> None:
        """Return once the job has been committed, by this call or by another that took it."""
        own = _Waiter(job)
        with self._lock:
            self._waiting.setdefault(thread, []).append(own)
            if patient and self._impatient:
                patient, self._impatient = False, self._impatient - 1
        if not (patient and own.pending.acquire(timeout=_WAIT_SECONDS)):
            group = self._take(thread, own, waited=patient)
            try:
                if group:
                    commit(thread, [waiter.job for waiter in group])
            except BaseException as error:  # noqa: BLE001 - every waiter raises it
                for waiter in group:
                    waiter.error = error
            for waiter in group:
                waiter.pending.release()
            own.pending.acquire()
        if own.error is not None:
            raise own.error

    def _take(self, thread: str, own: _Waiter[Job], *, waited: bool) -> list[_Waiter[Job]]:
        """All that is waiting for the thread, or nothing if another call took `own`."""
        with self._lock:
            if own not in self._waiting.get(thread, ()):
                return []
            if waited:
                self._impatient = _IMPATIENT_FOR
            return self._waiting.pop(thread)
