"""Every public call releases what Ctrl+C leaves held, and commits nothing once cancelled."""

import importlib
import inspect
import re
from pathlib import Path

import wellkept
from tests.test_surface import MODULES
from wellkept.common.interrupts import interruptible


def steps():
    yield


GUARDS = {interruptible(len).__code__, interruptible(steps).__code__}
# These reach the store only through calls that are guarded, if at all.
NEED_NO_GUARD = {
    "Database": "memory procedures shared",
    "Embedder": "embed name",
    "Memory": "conversation",
    "Conversation": "name",
    "MemoryNodeExecutor": "create_memory_instance",
    "Message": "to_dict",
    "WellkeptMemory": "get_serialization_name",
    "WellkeptMiddleware": "after_agent before_agent wrap_model_call",
    "WellkeptSaver": "get_next_version",
    "wellkept.integrations.adk": "procedure_tools",
}


def is_guarded(function):
    is_guard = getattr(function, "__code__", None) in GUARDS
    return is_guard or (hasattr(function, "__wrapped__") and is_guarded(function.__wrapped__))


def members(cls):
    for base in cls.__mro__:
        if base.__module__.startswith("wellkept"):
            for name in vars(base):
                yield cls.__name__, name, inspect.getattr_static(cls, name)


def public_calls(db):
    for module in (importlib.import_module(f"wellkept{suffix}") for suffix in MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            yield from (
                members(value) if inspect.isclass(value) else [(module.__name__, name, value)]
            )
    for handed in db, db.memory("ada"), db.shared("handbook"), db.procedures():
        for name, value in vars(handed).items():
            if not name.startswith("_"):
                yield from members(type(value))


def blocks(value):
    is_async = inspect.iscoroutinefunction(value) or inspect.isasyncgenfunction(value)
    kinds = property, classmethod, staticmethod
    return isinstance(value, kinds) or (inspect.isfunction(value) and not is_async)


def test_every_public_call_is_guarded_against_ctrl_c():
    with wellkept.connect(":memory:", embedder="none") as db:
        unguarded = {
            (owner, name)
            for owner, name, value in public_calls(db)
            # Closing is guarded where it holds something, which is in the storage.
            if blocks(value) and not (is_guarded(value) or name.startswith("_") or name == "close")
        }

    excused = {(owner, name) for owner, names in NEED_NO_GUARD.items() for name in names.split()}
    assert unguarded == excused, "Give it an async twin, or mark it @interruptible."


def test_the_library_hands_work_to_threads_only_where_cancelling_stops_its_commit():
    root = Path(wellkept.__file__).parent
    handing = {
        path.relative_to(root).as_posix()
        for path in root.rglob("*.py")
        # The service never cancels a request.
        if not path.is_relative_to(root / "server")
        and re.search(r"\b(to_thread|run_in_executor)\b", path.read_text("utf-8"))
    }

    assert handing == {"common/cancellation.py"}
