"""Commands that check, set up or change the store as a whole."""

from typing import Annotated

import typer

from wellkept.api.internals import store_of
from wellkept.cli.options import Db, Json, open_database, open_existing, store_url
from wellkept.cli.output import (
    counted,
    counted_by_kind,
    progress_bar,
    say,
    show_json,
    show_listing,
    show_result,
)
from wellkept.common import settings
from wellkept.errors import InvalidInput, Unavailable

app = typer.Typer()

_ISOLATION = {True: "on", False: "off", None: "needs Postgres"}


@app.command()
def erase(
    user: Annotated[str, typer.Argument(help="Whose data to remove.")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm. This can't be undone.")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove everything that is stored about a user."""
    if not yes:
        raise InvalidInput(f"This removes all data of the user {user!r} for good. Add --yes.")
    with open_existing(db, embedder="none") as database:
        removed = database.erase(user)
    text = f"Erased {counted_by_kind(removed)}." if removed else ""
    show_result(json, removed, text, f"Nothing was stored for the user {user!r}.")


@app.command()
def reindex(
    embedder: Annotated[
        str | None, typer.Option(help="Change the store's model. Default: WELLKEPT_EMBEDDER.")
    ] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Embed whatever lacks a vector, or change the model. Safe to interrupt and run again."""
    embedder = embedder or settings.setting("WELLKEPT_EMBEDDER")
    # The store can't be opened with a model that is not yet its own.
    with (
        open_existing(db, embedder="none" if embedder else None) as database,
        progress_bar("Embedding") as progress,
    ):
        done = database.reindex(embedder, progress=progress)
    show_result(json, {"embedded": done}, f"Embedded {counted(done, 'passage')}.")


@app.command()
def status(db: Db = None, json: Json = False) -> None:
    """Check the database, its model, its vectors and isolation. Exits with 1 if any is wrong."""
    from wellkept.items.status import store_status

    with open_existing(db) as database:
        found = store_status(store_of(database))
    rows = [
        ("Database", found.database),
        ("Engine", found.engine),
        ("Format", found.format),
        ("Model", found.model or "none yet"),
        ("Holds", counted_by_kind(found.items) or "nothing yet"),
        ("Without vectors", counted(found.without_vectors, "passage")),
        ("Isolation", _ISOLATION[found.isolated]),
    ]
    show_listing(json, found, None, rows)
    for note in found.notes:
        say(f"Note: {note}", "yellow")
    for problem in found.problems:
        say(f"Problem: {problem}", "red")
    if found.problems:
        raise typer.Exit(1)


@app.command()
def isolate(db: Db = None, json: Json = False) -> None:
    """Repair row-level security, as after restoring a dump without its roles. Safe to repeat."""
    from wellkept.storage.provisioning import check_can_isolate

    check_can_isolate(store_url(db))
    with open_database(db, embedder="none") as database:
        storage = store_of(database).storage
        storage.isolate()
        found = storage.examine()
    if found.problems:
        raise Unavailable(" ".join(found.problems))
    for note in found.notes:
        say(f"Note: {note}", "yellow")
    result = {"database": storage.location, "isolated": True}
    show_result(json, result, f"Isolation is on in {storage.location}.")


@app.command()
def schema(
    citus: Annotated[
        bool, typer.Option("--citus", help="Also distribute the tables by owner.")
    ] = False,
    db: Annotated[str | None, typer.Option("--db", hidden=True)] = None,
    json: Json = False,
) -> None:
    """Print the SQL that makes an empty store on Postgres. It connects to nothing."""
    from wellkept.storage.provisioning import schema_script

    sql = schema_script(sharded=citus)
    if json:
        show_json({"sql": sql})
    else:
        print(sql, end="")
