"""Commands for LangGraph's threads. They need no LangGraph."""

from __future__ import annotations

from datetime import datetime
from json import dumps
from typing import TYPE_CHECKING, Annotated

import typer

from wellkept.api.internals import threads_of
from wellkept.cli.options import After, Db, Json, Limit, open_existing
from wellkept.cli.output import counted, show, show_json, show_listing, show_result, table
from wellkept.common.values import json_ready
from wellkept.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from wellkept.threads.threads import ThreadInfo, Threads

app = typer.Typer(name="threads", help="Manage LangGraph's threads.", no_args_is_help=True)


@app.command("list")
def list_(
    user: Annotated[str | None, typer.Option(help="Only this user's. Default: everyone's.")] = None,
    limit: Limit = None,
    after: After = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """List threads, in order of their ids."""
    with open_existing(db, embedder="none") as database:
        found = threads_of(database).page(user=user, limit=limit, after=after)
    headings = ["Thread", "User", "Checkpoints", "Updated (UTC)", "Expires (UTC)"]
    rows = [[t.id, t.user, t.checkpoints, _time(t.updated_at), _time(t.expires_at)] for t in found]
    show_listing(json, found, headings, rows, "There are no threads.")


@app.command("show")
def show_(
    thread: Annotated[str, typer.Argument(help="The thread's id.")],
    checkpoint: Annotated[
        str | None, typer.Option(metavar="ID", help="The checkpoint to show. Default: the latest.")
    ] = None,
    namespace: Annotated[str, typer.Option(help="The subgraph that checkpoint is in.")] = "",
    limit: Annotated[int, typer.Option(help="How many checkpoints to list.")] = 20,
    db: Db = None,
    json: Json = False,
) -> None:
    """Show a thread's latest checkpoints, and its state at one of them."""
    with open_existing(db, embedder="none") as database:
        threads = threads_of(database)
        found = _existing(threads, thread)
        history = threads.checkpoints(thread, limit=limit)
        chosen = threads.checkpoint(thread, checkpoint, namespace=namespace)
    if chosen is None and (checkpoint or namespace):
        raise NotFound(
            f"Thread {thread!r} has no such checkpoint. One in a subgraph needs --namespace."
        )
    contents = {"state": chosen.state(), "writes": chosen.writes()} if chosen else {}
    if json:
        at = {"history": history, "checkpoint": chosen and chosen.id}
        show_json(json_ready(found) | at | contents)
        return
    whose = "with no user" if found.user is None else f"of {found.user}"
    show(f"Thread {thread}, {whose}: {counted(found.checkpoints, 'checkpoint')}\n")
    rows = [[each.id, each.step, _time(each.at), each.namespace] for each in history]
    show(table(["Checkpoint", "Step", "Time (UTC)", "Namespace"], rows))
    if chosen:
        show(f"\nAt {chosen.id}:")
        show(dumps(contents, indent=2, ensure_ascii=False))


@app.command()
def prune(
    ids: Annotated[list[str] | None, typer.Argument(metavar="threads", help="Their ids.")] = None,
    all_: Annotated[bool, typer.Option("--all", help="Prune every thread.")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Delete threads' history, keeping what each needs to resume. Also removes expired threads."""
    if bool(ids) == all_:
        raise InvalidInput("Either name the threads to prune, or give --all.")
    with open_existing(db, embedder="none") as database:
        threads = threads_of(database)
        names = [_existing(threads, id_).id for id_ in ids] if ids else threads.backend.names()
        removed = sum(map(threads.prune, names))
        expired = sum(iter(threads.sweep, 0))
    show_result(
        json,
        {"checkpoints": removed, "expired_threads": expired},
        f"Removed {counted(removed, 'checkpoint')} and {counted(expired, 'expired thread')}.",
    )


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="threads", help="Their ids.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove threads, with all their checkpoints."""
    with open_existing(db, embedder="none") as database:
        threads = threads_of(database)
        deleted = sum(map(threads.delete, [_existing(threads, id_).id for id_ in ids]))
    show_result(json, {"deleted": deleted}, f"Deleted {counted(deleted, 'thread')}.")


def _existing(threads: Threads, thread: str) -> ThreadInfo:
    if (found := threads.get(thread)) is None:
        raise NotFound(f"There is no thread {thread!r}. See: wellkept threads list")
    return found


def _time(at: datetime | None) -> str | None:
    return None if at is None else f"{at:%Y-%m-%d %H:%M:%S}"
