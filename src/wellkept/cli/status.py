"""What a store holds, and whether it is well."""

import typer

from wellkept.cli.options import Db, Json, open_database
from wellkept.cli.output import counted, show_json, show_table

app = typer.Typer()


@app.command()
def status(db: Db = None, json: Json = False) -> None:
    """Show where the store is, what it holds, and its model."""
    from wellkept.items.status import store_status

    with open_database(db) as database:
        found = store_status(database._store)
    if json:
        show_json(found)
        return
    holds = ", ".join(counted(count, kind) for kind, count in found.items.items())
    rows = [
        ("Database", found.database),
        ("Format", found.format),
        ("Model", found.model or "none yet"),
        ("Holds", holds or "nothing yet"),
        ("Without vectors", counted(found.backlog, "passage")),
    ]
    show_table(None, rows)
