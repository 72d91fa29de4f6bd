"""The options that commands share, and opening the store that they name.

Commands import the library inside their bodies, so that `--help` loads no database or model code.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellkept.api.internals import store_of
from wellkept.cli.output import say
from wellkept.common import settings, values
from wellkept.errors import InvalidInput

if TYPE_CHECKING:
    from wellkept.api.database import Database
    from wellkept.api.memory import Memory

Db = Annotated[
    str | None,
    typer.Option(
        "--db",
        metavar="URL",
        help="A file or a Postgres URL. Default: WELLKEPT_URL, else a file in your data folder.",
        show_default=False,
    ),
]
User = Annotated[str, typer.Option("--user", help="Whose memory to use.")]
Space = Annotated[str, typer.Option("--space", help="Which of the user's spaces to use.")]
Shared = Annotated[
    str | None, typer.Option("--shared", metavar="NAME", help="Use this shared space instead.")
]
Also = Annotated[
    list[str] | None,
    typer.Option("--also", metavar="NAME", help="Search this shared space too. May be repeated."),
]
Kinds = Annotated[
    list[str] | None,
    typer.Option("--kind", metavar="KIND", help="Only this kind, such as note. May be repeated."),
]
Limit = Annotated[int | None, typer.Option(help="Show at most this many.")]
After = Annotated[str | None, typer.Option(help="The last id of the previous page.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FILTER", help="Metadata, as KEY=VALUE or JSON. May be repeated."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def open_database(url: str | None, *, embedder: str | None = None) -> Database:
    """Open the store for a command that adds something, creating it if need be."""
    from wellkept.api.database import connect, default_store

    database = connect(_configured_url(url) or default_store(), embedder=embedder)
    if (storage := store_of(database).storage).is_new and url != ":memory:":
        say(f"Made a new, empty store in {storage.location}.")
    return database


def open_existing(url: str | None, *, embedder: str | None = None) -> Database:
    """Open a store that must exist, so that a mistyped name isn't taken for an empty one."""
    from wellkept.storage.urls import location_of

    if url != ":memory:" and not store_exists(url):
        place = location_of(store_url(url))
        raise InvalidInput(
            f"There is no store in {place}. Check --db or WELLKEPT_URL. "
            "A command that adds something, such as remember or import, makes one."
        )
    return open_database(url, embedder=embedder)


def chosen_memory(
    database: Database, user: str, space: str, shared: str | None, by: str | None = None
) -> Memory:
    """Return the memory that --user and --space name, or --shared."""
    if shared is None:
        return database.memory(user, space, by=by)
    if (user, space) != ("default", "default"):
        raise InvalidInput("A shared space has no user. Give --shared, or --user and --space.")
    return database.shared(shared, by=by)


def extra_spaces(database: Database, names: list[str] | None) -> list[Memory]:
    """Return the spaces that --also names. Warns of an empty one, which may be a typo."""
    for name in sorted(set(names).difference(database.shared_spaces())) if names else ():
        say(f"The shared space {name!r} is empty.", "yellow")
    return [database.shared(name) for name in names or ()]


def describe_space(memory: Memory) -> str:
    if memory.user is None:
        return f"the shared space {memory.space!r}"
    return f"the space {memory.space!r} of the user {memory.user!r}"


def store_exists(url: str | None) -> bool:
    from wellkept.storage.urls import holds_store

    return holds_store(store_url(url))


def store_url(url: str | None) -> str | Path:
    return _configured_url(url) or settings.default_store_path()


def _configured_url(url: str | None) -> str | None:
    return settings.setting("WELLKEPT_URL") if url is None else values.text(url, "--db")
