"""Commands to manage the service's API keys."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from wellkept.api.internals import keys_of
from wellkept.cli.options import Db, Json, open_database, open_existing
from wellkept.cli.output import show_listing, show_result
from wellkept.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from wellkept.auth.keys import ApiKey

app = typer.Typer(name="keys", help="Manage the service's API keys.", no_args_is_help=True)


@app.command()
def create(
    user: Annotated[str | None, typer.Option(help="The user that the key belongs to.")] = None,
    admin: Annotated[bool, typer.Option("--admin", help="Let the key act for anyone.")] = False,
    name: Annotated[str | None, typer.Option(help="A reminder of what the key is for.")] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A shared space that it may read. May be repeated."),
    ] = None,
    write: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A shared space that it may write. May be repeated."),
    ] = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Make a key and print it. Only its hash is stored, so it can't be shown again."""
    if admin == (user is not None):
        raise InvalidInput("Say whose key this is: either --user NAME or --admin.")
    with open_database(db, embedder="none") as database:
        key, stored = keys_of(database).create(user, name=name, read=read or (), write=write or ())
    show_result(json, _describe(stored) | {"key": key}, key)


@app.command("list")
def list_(db: Db = None, json: Json = False) -> None:
    """List each key's id, user and shared spaces."""
    with open_existing(db, embedder="none") as database:
        keys = keys_of(database).all()
    rows = [
        (k.id, k.user or "(administrator)", k.name, _grants(k), k.created_at.date()) for k in keys
    ]
    headings = ("Id", "User", "Name", "Shared spaces", "Created")
    empty = "There are no keys. Make one with: wellkept keys create --user NAME"
    show_listing(json, list(map(_describe, keys)), headings, rows, empty)


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(help="The id that `keys list` shows, or the key itself.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Revoke a key. Running servers refuse it at once."""
    with open_existing(db, embedder="none") as database:
        if not keys_of(database).revoke(id):
            raise NotFound("There is no such key. It may have been revoked already.")
    show_result(json, {"revoked": True}, "", "Revoked.")


def _describe(key: ApiKey) -> dict[str, object]:
    return {
        "id": key.id,
        "user": key.user,
        "admin": key.user is None,
        "name": key.name,
        "read": key.read,
        "write": key.write,
        "created_at": key.created_at,
    }


def _grants(key: ApiKey) -> str:
    return ", ".join([*key.read, *(f"{name} (write)" for name in key.write)])
