"""Commands that set up Postgres for production."""

from typing import Annotated

import typer

from wellkept.api.internals import store_of
from wellkept.cli.options import Db, Json, open_database, store_url
from wellkept.cli.output import answer, say, show_json
from wellkept.errors import InvalidInput, Unavailable

app = typer.Typer()


@app.command()
def isolate(db: Db = None, json: Json = False) -> None:
    """Repair row-level security, as after restoring a dump without its roles. Safe to repeat."""
    from wellkept.storage.urls import is_postgres

    if not is_postgres(store_url(db)):  # Opening it would create a file.
        raise InvalidInput("Row-level security needs Postgres. Check --db or WELLKEPT_URL.")
    with open_database(db, embedder="none") as database:
        storage = store_of(database).storage
        storage.isolate()
        found = storage.examine()
    if found.problems:
        raise Unavailable(" ".join(found.problems))
    for note in found.notes:
        say(f"Note: {note}", "yellow")
    answer(
        json,
        {"database": storage.location, "isolated": True},
        f"Isolation is on in {storage.location}.",
    )


@app.command()
def schema(
    citus: Annotated[
        bool, typer.Option("--citus", help="Also distribute the tables by owner.")
    ] = False,
    db: Annotated[str | None, typer.Option("--db", hidden=True)] = None,
    json: Json = False,
) -> None:
    """Print the SQL that makes an empty store on Postgres. It connects to nothing."""
    from wellkept.storage.postgres import ddl

    sql = ddl.script(sharded=citus)
    if json:
        show_json({"sql": sql})
    else:
        print(sql, end="")
