"""Commands for the store's policy, and for the history that it keeps."""

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellkept.api.internals import store_of
from wellkept.cli.options import (
    Db,
    Json,
    Shared,
    Space,
    User,
    chosen_memory,
    open_database,
    open_existing,
)
from wellkept.cli.output import counted_by_kind, say, show_listing, show_result
from wellkept.common import values
from wellkept.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from wellkept.api.database import Database

app = typer.Typer()

_Id = Annotated[str, typer.Argument(help="The item's id.")]
_NOT_CONTENT = ("id", "key", "created_at", "updated_at", "at", "conversation", "position")


@app.command()
def policy(
    history: Annotated[bool | None, typer.Option(help="Keep earlier revisions.")] = None,
    redact: Annotated[bool | None, typer.Option(help="Redact secrets before storing.")] = None,
    review: Annotated[bool | None, typer.Option(help="Require approval of procedures.")] = None,
    keep_days: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND=DAYS", help="Such as message=90 or note=none. May be repeated."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask before removing items.")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Show or change the store's policy: history, retention, redaction and review."""
    flags = {"history": history, "redact": redact, "review": review}
    changes: dict[str, Any] = {name: on for name, on in flags.items() if on is not None}
    limits = dict(map(_parse_limit, keep_days or ()))
    with (open_database if changes or limits else open_existing)(db, embedder="none") as database:
        current = database.policy()
        if limits:
            merged = {**current.keep_days, **limits}
            changes["keep_days"] = {kind: days for kind, days in merged.items() if days is not None}
            _confirm(database, {k: days for k, days in limits.items() if days is not None}, yes)
        if changes:
            current = database.set_policy(**changes)
    kept = ", ".join(f"{kind}={days:g}" for kind, days in current.keep_days.items())
    lines = [f"{name}: {'on' if getattr(current, name) else 'off'}" for name in flags]
    show_result(json, current, "\n".join([*lines, f"keep-days: {kept or 'no limits'}"]))


@app.command()
def sweep(db: Db = None, json: Json = False) -> None:
    """Remove expired items now."""
    with open_existing(db, embedder="none") as database:
        removed = database.sweep()
    show_result(json, removed, f"Removed {counted_by_kind(removed) or 'nothing'}.")


@app.command("history")
def show_history(
    id: _Id,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """List an item's revisions, oldest first."""
    with open_existing(db, embedder="none") as database:
        revisions = chosen_memory(database, user, space, shared).history(id)
    if not revisions:
        raise NotFound(f"There is no item with the id {id!r} here. Check --user and --space.")
    rows = [[r.number, f"{r.at:%Y-%m-%d %H:%M}", r.by, _content(r.item)] for r in revisions]
    show_listing(json, revisions, ["number", "at", "by", "item"], rows)


@app.command()
def restore(
    id: _Id,
    number: Annotated[int, typer.Argument(help="The revision, as `history` numbers it.")],
    by: Annotated[str | None, typer.Option(help="Your name, for the history.")] = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Restore an item to an earlier revision."""
    with open_existing(db) as database:
        item = chosen_memory(database, user, space, shared, by).restore(id, number)
    show_result(json, item, f"Restored revision {number}.")


def _parse_limit(given: str) -> tuple[str, float | None]:
    kind, _, days = given.partition("=")
    try:
        return kind, None if days == "none" else int(days) if days.isdigit() else float(days)
    except ValueError:
        raise InvalidInput(f"--keep-days takes KIND=DAYS or KIND=none, not {given!r}") from None


def _confirm(database: "Database", limits: Mapping[str, float], yes: bool) -> None:
    from wellkept.api.governing import count_expiring

    if not (expiring := counted_by_kind(count_expiring(store_of(database), limits))):
        return
    say(f"This removes {expiring} for good.")
    if not yes and not (sys.stdin.isatty() and typer.confirm("Set the limit?", err=True)):
        raise InvalidInput("Nothing was changed. To set the limit without being asked, add --yes.")


def _content(item: object) -> str:
    fields = values.json_ready(item).items()
    shown = {k: v for k, v in fields if k not in _NOT_CONTENT and v not in (None, {}, [])}
    return values.dump_json(shown)
