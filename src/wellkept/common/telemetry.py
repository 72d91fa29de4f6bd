"""A span, a duration and an error count for each operation, through the OpenTelemetry API.

Only the names of classes and methods are recorded, and the ids that a context quoted. No argument,
text or error message is.
"""

import functools
import inspect
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

_API = ("opentelemetry.trace", "opentelemetry.metrics")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)
_in_operation = ContextVar("wellkept_in_operation", default=False)
_span: ContextVar[Any] = ContextVar("wellkept_span", default=None)


@contextmanager
def _as_current(using: AbstractContextManager[Any]) -> Iterator[None]:
    with using as span:
        outer = _span.set(span)
        try:
            yield
        finally:
            _span.reset(outer)


class _Instruments:
    def __init__(self) -> None:
        from opentelemetry import metrics, trace

        self._trace, self._metrics = trace, metrics
        self._tracer = trace.get_tracer("wellkept")
        meter = metrics.get_meter("wellkept")
        self._duration = meter.create_histogram(
            "wellkept.operation.duration",
            "s",
            "How long operations took.",
            explicit_bucket_boundaries_advisory=_SECONDS,
        )
        self._errors = meter.create_counter(
            "wellkept.operation.errors", "{error}", "Operations that raised."
        )

    def have_a_provider(self) -> bool:
        """Whether an SDK is set up. Libraries often import only the API, which records nothing."""
        return not (
            type(self._trace.get_tracer_provider()).__module__.startswith(_API)
            and type(self._metrics.get_meter_provider()).__module__.startswith(_API)
        )

    @contextmanager
    def measure(self, operation: str, as_parent: bool) -> Iterator[None]:
        attributes = {"wellkept.operation": operation}
        span = self._tracer.start_span(f"wellkept.{operation}", attributes=attributes)
        # Left to itself, `use_span` would record an error's message, which may quote user text.
        parent = self._trace.use_span(span, record_exception=False, set_status_on_exception=False)
        started = time.perf_counter()
        try:
            with _as_current(parent) if as_parent else nullcontext():
                yield
        except Exception as error:
            attributes = attributes | {"error.type": type(error).__name__}
            span.set_attributes(attributes)
            span.set_status(self._trace.StatusCode.ERROR)
            self._errors.add(1, attributes)
            raise
        finally:
            self._duration.record(time.perf_counter() - started, attributes)
            span.end()


_instruments = functools.cache(_Instruments)


def _is_wanted() -> bool:
    # Nothing can have set up a provider without importing the API, which is slow to import.
    imported = not sys.modules.keys().isdisjoint(_API)
    return imported and not _in_operation.get() and _instruments().have_a_provider()


def record_quoted(ids: Sequence[str]) -> None:
    """Put the ids of the items that a prompt quotes on the operation's span, if it has one."""
    if span := _span.get():
        span.set_attribute("wellkept.quoted_ids", list(ids))


def observed(function: Function) -> Function:
    """Trace and time a function, generator or coroutine. `twin` does this for its method.

    A nested call gets no span of its own, unless its caller is a coroutine: those are front doors,
    which may turn the errors of nested calls into results.
    """

    def measure(args: tuple[Any, ...], as_parent: bool = True) -> AbstractContextManager[None]:
        if not _is_wanted():
            return nullcontext()
        name = function.__name__
        if name != function.__qualname__:  # A method is named for the class that inherits it.
            name = f"{type(args[0]).__name__}.{name}"
        return _instruments().measure(name, as_parent)

    def called(*args: Any, **kwargs: Any) -> Any:
        with measure(args):
            outside = _in_operation.set(True)
            try:
                return function(*args, **kwargs)
            finally:
                _in_operation.reset(outside)

    def iterated(*args: Any, **kwargs: Any) -> Any:
        with measure(args, as_parent=False):  # The caller's own code runs between the items.
            yield from function(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        with measure(args):
            return await function(*args, **kwargs)

    wrapper = called
    if inspect.isgeneratorfunction(function):
        wrapper = iterated
    elif inspect.iscoroutinefunction(function):
        wrapper = awaited
    return cast(Function, functools.wraps(function)(wrapper))


def front_door(cls: Class) -> Class:
    """Apply `observed` to each public coroutine that the class defines."""
    for name, member in list(vars(cls).items()):
        is_twin = hasattr(member, "__wrapped__")
        if inspect.iscoroutinefunction(member) and not name.startswith("_") and not is_twin:
            setattr(cls, name, observed(member))
    return cls
