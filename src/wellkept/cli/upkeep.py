"""Commands that change the store as a whole."""

from typing import Annotated

import typer

from wellkept.cli.options import Db, Json, open_existing
from wellkept.cli.output import answer, counted, progress_bar, say, show, show_json
from wellkept.common import settings
from wellkept.errors import InvalidInput

app = typer.Typer()


@app.command()
def erase(
    user: Annotated[str, typer.Argument(help="Whose data to remove.")],
    yes: Annotated[bool, typer.Option("--yes", help="Confirm that this is for good.")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove everything that is stored about a user."""
    if not yes:
        raise InvalidInput(f"This removes all data of the user {user!r} for good. Add --yes.")
    with open_existing(db, embedder="none") as database:
        removed = database.erase(user)
    if json:
        show_json(removed)
    elif removed:
        show(f"Erased {', '.join(counted(count, kind) for kind, count in removed.items())}.")
    else:
        say(f"Nothing was stored for the user {user!r}.")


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
    answer(json, {"embedded": done}, f"Embedded {counted(done, 'passage')}.")
