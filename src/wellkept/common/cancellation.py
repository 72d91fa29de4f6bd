"""Awaiting synchronous work, so that a cancelled caller leaves no write behind.

A thread can't be stopped, but its commits can be refused. One that has begun is waited for.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import ParamSpec, TypeVar

from wellkept import limits
from wellkept.common.forks import ProcessLocal

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Abandoned(BaseException):
    """Raised in a worker thread to stop it once its caller has been cancelled."""


@dataclass
class _Call:
    is_cancelled: bool = False
    commits: set[Future[None]] = field(default_factory=set)


class _Workers(ProcessLocal):
    """A thread pool of our own. A few blocked writes would fill the event loop's default one."""

    def _start_afresh(self) -> None:
        self.pool = ThreadPoolExecutor(limits.ASYNC_WORKERS, "wellkept")


_WORKERS = _Workers()
_CALL: ContextVar[_Call] = ContextVar("call")


async def in_thread(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Like `asyncio.to_thread`, but once cancellation is raised, nothing more is committed."""
    call, context = _Call(), copy_context()
    context.run(_CALL.set, call)
    work = partial(context.run, function, *args, **kwargs)
    try:
        return await asyncio.get_running_loop().run_in_executor(_WORKERS.pool, work)
    except asyncio.CancelledError:
        call.is_cancelled = True
        await uninterrupted(asyncio.gather(*map(asyncio.wrap_future, call.commits.copy())))
        raise


async def uninterrupted(work: Awaitable[Result]) -> Result:
    """Await the work to its end, and only then raise any cancellation."""
    task, cancellation = asyncio.ensure_future(work), None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    if cancellation:
        raise cancellation from None if task.cancelled() else task.exception()
    return task.result()


def is_cancellable() -> bool:
    """Whether this work is being awaited by a caller, who may be cancelled."""
    return _CALL.get(None) is not None


def committing() -> AbstractContextManager[None]:
    """Wrap the step that makes a write take effect."""
    call = _CALL.get(None)
    return nullcontext() if call is None else _unless_cancelled(call)


@contextmanager
def _unless_cancelled(call: _Call) -> Iterator[None]:
    done: Future[None] = Future()
    call.commits.add(done)  # Added before the check, so that a racing cancel waits for it.
    try:
        if call.is_cancelled:
            raise Abandoned
        yield
    finally:
        call.commits.remove(done)
        done.set_result(None)
