"""What the user docs show keeps working. Additions pass, and so does any change to the rest.

To record the surface anew, at a release or for a break that CHANGELOG.md explains:
python -m tests.test_surface
"""

import asyncio
import dataclasses
import importlib
import inspect
import re
import sys
from enum import Enum
from pathlib import Path

import pytest
import typer.main
from mcp import Client, StdioServerParameters

import wellkept
from tests.support.service import running_service
from wellkept.cli import app

ROOT = Path(__file__).parent.parent
SNAPSHOT = Path(__file__).with_name("surface.txt")
INTEGRATIONS = ("adk", "langchain", "langgraph", "openai_agents", "pydantic_ai")
MODULES = ["", ".nodes", *(f".integrations.{name}" for name in INTEGRATIONS)]

# Each function below yields names with their traits: whatever a caller may rely on.


def parameters(function):
    yield "async" if inspect.iscoroutinefunction(function) else "sync"
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in given if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"needs({', '.join(p.name for p in named if p.default is p.empty)})"
    for number, p in enumerate(given, 1):
        place = f"{number}:" if p.kind is p.POSITIONAL_OR_KEYWORD else ""
        yield f"{place}{p.replace(annotation=p.empty)}"


def members(name, cls):
    if issubclass(cls, Enum):
        yield from ((f"{name}.{member.name}", [repr(member.value)]) for member in cls)
        return
    if issubclass(cls, Exception):
        yield name, [base.__name__ for base in cls.__mro__[1:-2] if base.__name__[0] != "_"]
        return
    fields = (
        [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    # Users construct the classes of the front doors. All others are handed to them.
    if not fields and name.count(".") > 1:
        yield name, parameters(cls.__init__)
    ours = [base for base in cls.__mro__ if base.__module__.startswith("wellkept")]
    for member in sorted({*fields, *(member for base in ours for member in vars(base))}):
        if not member.startswith("_"):
            value = getattr(cls, member, None)
            yield f"{name}.{member}", parameters(value) if callable(value) else []


def python_names(db):
    for suffix in MODULES:
        module = importlib.import_module(f"wellkept{suffix}")
        for name in sorted(module.__all__):
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield from (
                members(path, value) if inspect.isclass(value) else [(path, parameters(value))]
            )
    for path, handed in (("Procedures", db.procedures()), ("Memory", db.memory("ada"))):
        for name, value in vars(handed).items():
            if not name.startswith("_"):
                yield f"wellkept.{path}.{name}", []
                if not isinstance(value, str):
                    yield from members(f"{path.lower()}.{name}", type(value))


def commands(command, path="$ wellkept"):
    shown = [parameter for parameter in command.params if not getattr(parameter, "hidden", False)]
    yield (
        path,
        [
            spelling if parameter.default is None else f"{spelling}={parameter.default}"
            for parameter in shown
            for spelling in (*parameter.opts, *parameter.secondary_opts)
        ],
    )
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def routes(db):
    with running_service(db) as service:
        document = service.client().get("/openapi.json").json()

    def fields(part):
        """The fields of a body, or of each member of a list, whatever its class is called."""
        schema = part.get("content", {}).get("application/json", {}).get("schema", {})
        schema = schema.get("items", schema)
        name = schema.get("$ref", "").rpartition("/")[2]
        return document["components"]["schemas"].get(name, schema).get("properties", ())

    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            yield (
                f"{method.upper()} {path}",
                [
                    *(f"?{parameter['name']}" for parameter in operation.get("parameters", [])),
                    *fields(operation.get("requestBody", {})),
                    *(f"->{field}" for field in fields(operation["responses"].get("200", {}))),
                ],
            )


async def tools():
    arguments = ["-m", "wellkept", "mcp", "--db", ":memory:"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        listed = await client.list_tools()
    return [(f"MCP {tool.name}", tool.input_schema["properties"]) for tool in listed.tools]


def surface(keep_python_name=lambda name: True):
    """The docs leave commands, routes and tools to their own help, so all of those count."""
    with wellkept.connect(":memory:", embedder="none") as db:
        found = [
            *((name, traits) for name, traits in python_names(db) if keep_python_name(name)),
            *commands(typer.main.get_command(app)),
            *routes(db),
            *asyncio.run(tools()),
        ]
    return {name: list(traits) for name, traits in found}


def in_the_user_docs():
    """A test of whether the docs show a name, or the method of which it is the async twin."""
    patterns = ("README.md", "docs/quick-start.md", "docs/how-to/*.md", "docs/reference/*.md")
    pages = [page for pattern in patterns for page in ROOT.glob(pattern)]
    text = "\n".join(page.read_text("utf-8") for page in pages)
    code = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))
    words = set(re.findall(r"\w+", code))
    words |= {f"a{word}" for word in words}
    # An integration has the methods of its framework's interface, which the docs don't repeat.
    return lambda name: name.rpartition(".")[2] in words or ".integrations." in name


def broken(recorded, current):
    for line in recorded:
        name, *traits = line.split(" | ")
        if name not in current:
            yield name
        else:
            yield from (f"{name}: {trait}" for trait in traits if trait not in current[name])


def test_what_the_docs_showed_still_works():
    assert list(broken(SNAPSHOT.read_text("utf-8").splitlines(), surface())) == []


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        (lambda query, k=10, *, added=None: 0, False),
        (lambda query, k=10, *, added: 0, True),
        (lambda query, added=None, k=10: 0, True),
        (lambda query, k=5: 0, True),
        (lambda text, k=10: 0, True),
    ],
)
def test_only_a_change_that_a_caller_would_notice_is_a_break(later, breaks):
    recorded = " | ".join(["recall", *parameters(lambda query, k=10: 0)])

    assert any(broken([recorded], {"recall": list(parameters(later))})) == breaks


if __name__ == "__main__":
    lines = (" | ".join([name, *traits]) for name, traits in surface(in_the_user_docs()).items())
    SNAPSHOT.write_text("".join(f"{line}\n" for line in lines), "utf-8")
