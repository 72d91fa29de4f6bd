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
# A worker enforces the time limit itself. This only kills one that has hung.
_WATCHDOG_SECONDS = 3 * limits.RUN_SECONDS
_MISSING_FEATURE_ERRORS = (ImportError, NameError, AttributeError, NotImplementedError)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    result: Any = None
    error: str | None = None
    seconds: float = 0.0


class _Failure(Exception):
    """An error in the saved code, as opposed to one in the host."""

    def __init__(
        self, message: str, *, line: int | None = None, is_missing_feature: bool = False
    ) -> None:
        super().__init__(message[: limits.RUN_ERROR_CHARACTERS])
        self.line = line
        #: Whether the code used a module, name or attribute that the sandbox lacks.
        self.is_missing_feature = is_missing_feature

    def with_line(self) -> str:
        return f"{self} (line {self.line})" if self.line else str(self)


class Sandbox:
    """A pool of workers, started on first use. Each call gets a fresh interpreter."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pool: Monty | None = None

    def check(self, code: str, entry: str | None) -> str:
        """Check that the sandbox can run this code, and return the name of its entry function."""
        source = Source(code)
        entry = source.entry(entry)
        with self._interpreter() as feed:
            try:
                _load(feed, code)
            except _Failure as failure:
                problems = [failure.with_line()]
            else:
                problems = list(_missing_features(feed, source))
        if problems:
            listed = "; ".join(problems)[: limits.RUN_ERROR_CHARACTERS]
            raise InvalidInput(f"The sandbox can't run this code: {listed}. {RULES}")
        return entry

    def run(self, code: str, entry: str, arguments: Sequence[object]) -> Outcome:
        """Call the entry function. Errors in the code go in the outcome; bad arguments raise."""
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
                return Outcome(error=failure.with_line(), seconds=time.perf_counter() - started)

    def close(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool is not None and _owning_process() == os.getpid():
            pool.__exit__(None, None, None)

    @contextmanager
    def _interpreter(self) -> Iterator[Callable[..., Any]]:
        """Yield a function that runs source with the given variables, or raises `_Failure`."""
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
                    is_missing_feature=isinstance(error.exception(), _MISSING_FEATURE_ERRORS),
                ) from None
            except monty.MontyError as error:
                raise _Failure(str(error)) from None

        printed = monty.CollectString(limits.RUN_PRINTED_BYTES)
        with self._start_pool(monty.Monty).checkout(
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

    def _start_pool(self, new_pool: type[Monty]) -> Monty:
        if _owning_process() != os.getpid():
            raise Unavailable(
                "The sandbox was started before this process was forked, and can't be used in it. "
                "Save and run procedures only after forking, or use the 'spawn' start method."
            )
        with self._lock:
            if self._pool is None:
                # Enough that one user of the service can't occupy them all.
                workers = max(2 * limits.USER_TURNS, os.cpu_count() or 1)
                try:
                    pool = new_pool(max_processes=workers, request_timeout=_WATCHDOG_SECONDS)
                    self._pool = pool.__enter__()
                except (OSError, RuntimeError) as error:
                    raise Unavailable(f"The sandbox could not be started: {error}") from error
            return self._pool


@functools.cache
def _owning_process() -> int:
    """Return the id of the process that first used Monty, whose threads don't survive a fork."""
    return os.getpid()


def _load(feed: Callable[..., Any], code: str) -> None:
    # The name skips a `__main__` block. `None` keeps the last expression from being returned.
    feed(f"{code}\nNone", __name__="procedure")


def _missing_features(feed: Callable[..., Any], source: Source) -> Iterator[str]:
    """Try each import and built-in that the code uses, and describe those that are missing."""
    seen = set()
    for line, statement in source.assumptions():
        try:
            feed(f"{statement}\nNone")
        except _Failure as failure:
            if failure.is_missing_feature and str(failure) not in seen:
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
