"""The public surface is kept for good. To accept an addition: python -m tests.test_surface"""

import asyncio
import dataclasses
import importlib
import inspect
from enum import Enum
from pathlib import Path

import typer.main

import wellkept
from wellkept.access.credentials import Credentials
from wellkept.cli import app
from wellkept.server.app import create_app
from wellkept.server.tools import create_server

SNAPSHOT = Path(__file__).with_name("surface.txt")
MODULES = ["", ".nodes", *(f".integrations.{m}" for m in ("adk", "langgraph", "openai_agents"))]


def call(name, function):
    """Names, order and defaults, which is what callers depend on."""
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"
    ]
    prefix = "async " if inspect.iscoroutinefunction(function) else ""
    return f"{prefix}{name}{inspect.Signature(bare)}"


def members(name, cls):
    if issubclass(cls, Enum):
        yield from (f"{name}.{member.name} = {member.value!r}" for member in cls)
        return
    if issubclass(cls, Exception):
        yield f"class {name}({', '.join(base.__name__ for base in cls.__bases__)})"
        return
    fields = (
        [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    ours = [base for base in cls.__mro__ if base.__module__.startswith("wellkept")]
    for member in sorted({*fields, *(member for base in ours for member in vars(base))}):
        # Users construct the classes of the front doors. All others are handed to them.
        constructed = member == "__init__" and not fields and name.count(".") > 1
        if constructed or not member.startswith("_"):
            value = getattr(cls, member, None)
            yield call(f"{name}.{member}", value) if callable(value) else f"{name}.{member}"


def python_names(db):
    for suffix in MODULES:
        module = importlib.import_module(f"wellkept{suffix}")
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield from members(path, value) if inspect.isclass(value) else [call(path, value)]
    yield from (f"wellkept.Procedures.{name}" for name in vars(db.procedures()) if name[0] != "_")
    for name, value in vars(db.memory("ada")).items():
        if not name.startswith("_"):
            yield f"wellkept.Memory.{name}"
            yield from members(f"memory.{name}", type(value)) if not isinstance(value, str) else ()


def flags(command, path="wellkept"):
    yield f"$ {path}"
    for parameter in command.params:
        default = "" if parameter.default is None else f" = {parameter.default}"
        yield f"$ {path} {'|'.join(parameter.opts)}{default}"
    for name, below in getattr(command, "commands", {}).items():
        yield from flags(below, f"{path} {name}")


def routes(db):
    document = create_app(db, Credentials(db._keys, None)).openapi()
    for name, schema in document["components"]["schemas"].items():
        yield from (f"JSON {name}.{field}" for field in schema.get("properties", ()))
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            fields = body.get("schema", {}).get("properties", {})
            names = [parameter["name"] for parameter in operation.get("parameters", [])]
            yield f"{method.upper()} {path} ({', '.join(names)}) {{{', '.join(fields)}}}"


def tools():
    for tool in asyncio.run(create_server(reach_of=None).list_tools()):
        yield f"MCP {tool.name}({', '.join(tool.input_schema['properties'])})"


def surface():
    with wellkept.connect(":memory:") as db:
        return [*python_names(db), *flags(typer.main.get_command(app)), *routes(db), *tools()]


def test_the_public_surface_is_as_recorded():
    assert surface() == SNAPSHOT.read_text("utf-8").splitlines()


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in surface()), "utf-8")
