"""The only place where saved code runs: pydantic-monty's interpreter, in worker processes.

It is given no mounts, host functions or OS handler, so it has no files, network or environment.
"""

from __future__ import annotations

import functools
import json
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wellkept import limits
from wellkept.common import values
from wellkept.common.extras import needs_extra
from wellkept.common.sizes import Allowance
from wellkept.errors import InvalidInput, LimitExceeded, Unavailable
from wellkept.procedures.source import Source

if TYPE_CHECKING:
    from pydantic_monty import Monty

RULES = (
    "The sandbox runs a subset of Python: no yield, del, super() or subclasses of built-in types, "
    "and no files, network or environment. Its modules include json, re, datetime, math, decimal, "
    "statistics, collections, itertools, functools, dataclasses, csv and hashlib."
)

# The result leaves as JSON text, so that its size is bounded before the host sees any of it.
_SERIALISE = f"""
import json as _wellkept_json
_wellkept_text = _wellkept_json.dumps(_wellkept_result, allow_nan=False, ensure_ascii=False)
_wellkept_text[:{limits.RUN_RESULT_CHARACTERS + 1}]
"""
# The worker's own clock stops a run. This only ends a worker that no longer answers.
_WATCHDOG_SECONDS = 3 * limits.RUN_SECONDS
_ABSENCES = (ImportError, NameError, AttributeError, NotImplementedError)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Any = None
    error: str | None = None
    seconds: float = 0.0


class _Failure(Exception):
    """The code went wrong, and the host did not."""

    def __init__(self, message: str, *, line: int | None = None, absence: bool = False) -> None:
        super().__init__(message[: limits.RUN_ERROR_CHARACTERS])
        self.line = line
        #: Whether it asked for something that does not exist in the sandbox.
        self.absence = absence

    def located(self) -> str:
        return f"{self} (line {self.line})" if self.line else str(self)


class Sandbox:
    """Starts its workers on first use. Each use gets a fresh interpreter."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool: Monty | None = None

    def check(self, code: str, entry: str | None) -> str:
        """Refuse code that can't run here, saying what to change. Returns its entry."""
        source = Source(code)
        entry = source.entry(entry)
        with self._interpreter() as feed:
            try:
                _load(feed, code)
            except _Failure as failure:
                problems = [failure.located()]
            else:
                problems = list(_unmet_assumptions(feed, source))
        if problems:
            listed = "; ".join(problems)[: limits.RUN_ERROR_CHARACTERS]
            raise InvalidInput(f"The sandbox can't run this code: {listed}. {RULES}")
        return entry

    def run(self, code: str, entry: str, arguments: Sequence[object]) -> Outcome:
        """Whatever the code does wrong is in the outcome. Only unusable arguments raise."""
        what = "The memory that the arguments need in the sandbox"
        Allowance(what, limits.RUN_MEMORY_BYTES, limits.RUN_VALUE_BYTES).spend(arguments)
        with self._interpreter() as feed:
            try:
                feed("None", _wellkept_arguments=list(arguments))
            except (_Failure, ValueError) as error:
                too_large = str(error).startswith(("MemoryError", "RuntimeError: request frame"))
                raise (LimitExceeded if too_large else InvalidInput)(
                    "The arguments can't be passed to the sandbox. Use lists, dicts, text, numbers "
                    f"and dates, within {limits.RUN_MEMORY_BYTES:,} bytes. {error}"
                ) from None
            started = time.perf_counter()
            try:
                _load(feed, code)
                feed(f"_wellkept_result = {entry}(*_wellkept_arguments)")
                return Outcome(result=_result(feed), seconds=time.perf_counter() - started)
            except _Failure as failure:
                return Outcome(error=failure.located(), seconds=time.perf_counter() - started)

    def close(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool is not None and _first_process() == os.getpid():
            pool.__exit__(None, None, None)

    @contextmanager
    def _interpreter(self) -> Iterator[Callable[..., Any]]:
        """Yields a function that runs source with the given variables, or raises `_Failure`."""
        with needs_extra("sandbox"):
            import pydantic_monty as monty

        def feed(source: str, /, **inputs: object) -> Any:
            try:
                return session.feed_run(source, inputs=inputs, print_callback=printed)
            except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
                ours = (f for f in error.traceback() if "_wellkept" not in (f.source_line or ""))
                raise _Failure(
                    error.display("type-msg"),
                    line=[None, *(frame.line for frame in ours)][-1],
                    absence=isinstance(error.exception(), _ABSENCES),
                ) from None
            except monty.MontyError as error:
                raise _Failure(str(error)) from None

        printed = monty.CollectString(limits.RUN_PRINTED_BYTES)
        with self._started(monty.Monty).checkout(
            limits={
                "max_feed_duration_secs": limits.RUN_SECONDS,
                "max_total_sleep_secs": limits.RUN_SECONDS,
                "max_memory": limits.RUN_MEMORY_BYTES,
                "max_recursion_depth": limits.RUN_CALL_DEPTH,
            },
            os_policy={"sleep_system_max": math.inf},
            assert_message_annotations=False,  # They would quote the arguments in the audit.
        ) as session:
            yield feed

    def _started(self, new_pool: type[Monty]) -> Monty:
        if _first_process() != os.getpid():
            raise Unavailable(
                "The sandbox was started before this process was forked, and can't be used in it. "
                "Save and run procedures only after forking, or use the 'spawn' start method."
            )
        with self._lock:
            if self._pool is None:
                # More than one user of the service can occupy.
                workers = max(2 * limits.USER_TURNS, os.cpu_count() or 1)
                try:
                    pool = new_pool(max_processes=workers, request_timeout=_WATCHDOG_SECONDS)
                    self._pool = pool.__enter__()
                except (OSError, RuntimeError) as error:
                    raise Unavailable(f"The sandbox could not be started: {error}") from error
            return self._pool


@functools.cache
def _first_process() -> int:
    """Monty's own threads don't survive a fork, and a child would wait for them for ever."""
    return os.getpid()


def _load(feed: Callable[..., Any], code: str) -> None:
    # Under this name a `__main__` block stays idle. The last statement's value stays inside.
    feed(f"{code}\nNone", __name__="procedure")


def _unmet_assumptions(feed: Callable[..., Any], source: Source) -> Iterator[str]:
    seen = set()
    for line, statement in source.assumptions():
        try:
            feed(f"{statement}\nNone")
        except _Failure as failure:
            if failure.absence and str(failure) not in seen:
                seen.add(str(failure))
                yield f"{failure} (line {line})"


def _result(feed: Callable[..., Any]) -> Any:
    try:
        text = feed(_SERIALISE)
        if len(text) <= limits.RUN_RESULT_CHARACTERS:
            return values.json_value(json.loads(text), "result")
    except (_Failure, ValueError, TypeError, RecursionError) as error:
        raise _Failure(f"The result must be plain JSON values. {error}") from None
    raise _Failure(f"The result is over the limit of {limits.RUN_RESULT_CHARACTERS:,} characters")
