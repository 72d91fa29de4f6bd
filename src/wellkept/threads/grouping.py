"""Two writes to a thread in one commit.

A graph saves a task's writes in the background, and the step's checkpoint follows them at once. So
they wait a moment for it, and both take one trip to the disk. Neither call returns before that.

Other callers send a checkpoint only once the writes have returned. So waiting starts when a
checkpoint is seen to arrive during a commit of writes, and stops after one wait in vain.
"""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from wellkept.common.forks import ProcessLocal

Key = TypeVar("Key")
Job = TypeVar("Job")
Commit = Callable[[Key, list[Job]], None]

_WAIT_SECONDS = 0.01


class _Waiter(Generic[Job]):
    """A job and its outcome. A Future would cost several times as much."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.error: BaseException | None = None
        self.pending = threading.Lock()
        self.pending.acquire()


class Groups(ProcessLocal, Generic[Key, Job]):
    def _start_afresh(self) -> None:
        self._waiting: dict[Key, list[_Waiter[Job]]] = {}
        self._lock = threading.Lock()
        # Both are only hints, so they need no lock.
        self._leading: set[Key] = set()
        self._waiting_pays = False

    def lead(self, key: Key, job: Job, commit: Commit[Key, Job]) -> None:
        """Commit a job that another may be about to follow."""
        self._leading.add(key)
        try:
            self._join(key, job, commit, patient=self._waiting_pays)
        finally:
            self._leading.discard(key)

    def follow(self, key: Key, job: Job, commit: Commit[Key, Job]) -> None:
        """Commit a job now, with any that are waiting for it."""
        if key in self._leading:
            self._waiting_pays = True
        self._join(key, job, commit, patient=False)

    def _join(self, key: Key, job: Job, commit: Commit[Key, Job], *, patient: bool) -> None:
        """Return once the job has been committed, by this call or by another that took it."""
        own = _Waiter(job)
        with self._lock:
            self._waiting.setdefault(key, []).append(own)
        if not (patient and own.pending.acquire(timeout=_WAIT_SECONDS)):
            group = self._take(key, own)
            if group and patient:
                self._waiting_pays = False
            try:
                if group:
                    commit(key, [waiter.job for waiter in group])
            except BaseException as error:  # noqa: BLE001 - every waiter raises it
                for waiter in group:
                    waiter.error = error
            for waiter in group:
                waiter.pending.release()
            own.pending.acquire()
        if own.error is not None:
            raise own.error

    def _take(self, key: Key, own: _Waiter[Job]) -> list[_Waiter[Job]]:
        """All that is waiting under the key, or nothing if another call took `own`."""
        with self._lock:
            return self._waiting.pop(key) if own in self._waiting.get(key, ()) else []
