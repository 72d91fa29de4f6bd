"""The options that commands share, and opening the store that they name.

Commands import the library inside their bodies, so that `--help` loads no database or model code.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from wellkept import settings
from wellkept.cli.output import say

if TYPE_CHECKING:
    from wellkept.database import Database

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
Limit = Annotated[int | None, typer.Option(help="At most this many.")]
After = Annotated[str | None, typer.Option(help="The last id of the page before.")]
Where = Annotated[
    list[str] | None,
    typer.Option(metavar="FILTER", help="Metadata, as KEY=VALUE or JSON. May be repeated."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def open_database(url: str | None, *, embedder: str | None = None) -> Database:
    """Unlike `connect`, this takes the default file without a warning."""
    from wellkept.database import connect, default_store

    if url is None:
        url = settings.setting("WELLKEPT_URL") or str(default_store())
    database = connect(url, embedder=embedder)
    # Else a mistyped name would look like a store that has lost everything.
    if (storage := database._store.storage).is_new and url != ":memory:":
        say(f"Made a new, empty store in {storage.location}.")
    return database
