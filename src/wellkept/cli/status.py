"""What a store holds, and whether it is well."""

import typer

from wellkept.api.internals import store_of
from wellkept.cli.options import Db, Json, open_existing
from wellkept.cli.output import counted, say, show_json, show_table

app = typer.Typer()

_ISOLATION = {True: "on", False: "off", None: "needs Postgres"}


@app.command()
def status(db: Db = None, json: Json = False) -> None:
    """Check the database, its model, its vectors and isolation. Exits with 1 if any is wrong."""
    from wellkept.items.status import store_status

    with open_existing(db) as database:
        found = store_status(store_of(database))
    if json:
        show_json(found)
    else:
        holds = ", ".join(counted(count, kind) for kind, count in found.items.items())
        rows = [
            ("Database", found.database),
            ("Engine", found.engine),
            ("Format", found.format),
            ("Model", found.model or "none yet"),
            ("Holds", holds or "nothing yet"),
            ("Without vectors", counted(found.without_vectors, "passage")),
            ("Isolation", _ISOLATION[found.isolated]),
        ]
        show_table(None, rows)
    for note in found.notes:
        say(f"Note: {note}", "yellow")
    for problem in found.problems:
        say(f"Problem: {problem}", "red")
    if found.problems:
        raise typer.Exit(1)
