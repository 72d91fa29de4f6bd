"""Commands to list, show and edit what is remembered."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wellkept.api.internals import space_of
from wellkept.cli.inputs import json_or_text, parse_labels, read_text, text_or_stdin
from wellkept.cli.options import (
    After,
    Db,
    Json,
    Kinds,
    Limit,
    Shared,
    Space,
    User,
    Where,
    chosen_memory,
    describe_space,
    open_existing,
)
from wellkept.cli.output import say, show, show_json, show_listing, table
from wellkept.common import settings, values
from wellkept.errors import Conflict, InvalidInput, NotFound, Unavailable, WellkeptError

if TYPE_CHECKING:
    from wellkept.api.database import Database
    from wellkept.api.memory import Memory
    from wellkept.storage.rows import Row

app = typer.Typer()
Id = Annotated[str, typer.Argument(help="An id that list or recall printed.")]

# For each kind that can be edited: its collection, and the field that holds its text.
_EDITABLE = {
    "note": ("notes", "text"),
    "message": ("conversation", "content"),
    "document": ("documents", "text"),
    "episode": ("episodes", "action"),
    "fact": ("facts", "object"),
    "entity": ("entities", "name"),
}
_PREVIEW_CHARACTERS = 80


@app.command("list")
def list_(
    kinds: Kinds = None,
    where: Where = None,
    limit: Annotated[int, typer.Option(help="How many to show.")] = 50,
    after: After = None,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """List what is remembered, newest first."""
    from wellkept.items import filters
    from wellkept.memory import listing
    from wellkept.memory.hits import recalled_kinds

    limit = values.integer(limit, "--limit", 1)
    matches = filters.predicate(parse_labels(where, "--where"))
    with open_existing(db, embedder="none") as database:
        memory, wanted = chosen_memory(database, user, space, shared), recalled_kinds(kinds)
        found = listing.newest(
            [space_of(memory)], wanted, limit=limit + 1, after=after, matches=matches
        )
        others = _other_spaces(database, memory)
    rows = [one.row for one in found[:limit]]
    lines = [(r.id, f"{r.at:%Y-%m-%d}", r.kind, _preview(listing.text_of(r))) for r in rows]
    headings = ("Id", "Date", "Kind", "Text")
    empty = f"There is nothing in {describe_space(memory)}."
    show_listing(json, list(map(_record, rows)), headings, lines, empty)
    if len(found) > limit:
        say(f"For more, add --after {rows[-1].id}")
    if others and not json:
        say(f"Choose another of this user's spaces with --space: {', '.join(others)}")


@app.command("show")
def show_(
    id: Id,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Print one item in full."""
    with open_existing(db, embedder="none") as database:
        row = _require(database, chosen_memory(database, user, space, shared), id)
    _print(row, json)


@app.command()
def edit(
    id: Id,
    text: Annotated[
        str | None, typer.Option(help="The new text, or - for standard input. Default: $EDITOR.")
    ] = None,
    pinned: Annotated[bool | None, typer.Option(help="Pin a note, or unpin it.")] = None,
    db: Db = None,
    user: User = "default",
    space: Space = "default",
    shared: Shared = None,
    json: Json = False,
) -> None:
    """Change an item's text, a fact's object or an entity's name."""
    with open_existing(db) as database:
        memory = chosen_memory(database, user, space, shared)
        row = _require(database, memory, id)
        if row.kind not in _EDITABLE:
            raise InvalidInput(
                f"That is a {row.kind}. These can be edited: {', '.join(_EDITABLE)}."
            )
        if pinned is not None and row.kind != "note":
            raise InvalidInput(f"That is a {row.kind}, and only a note can be pinned.")
        if text is None and pinned is None:
            _edit_in_editor(memory, row)
        else:
            changes = {} if pinned is None else {"pinned": pinned}
            _update(memory, row, text and text_or_stdin(text), **changes)
        _print(_require(database, memory, id), json)


@app.command()
def users(limit: Limit = None, after: After = None, db: Db = None, json: Json = False) -> None:
    """List the users who have data."""
    with open_existing(db, embedder="none") as database:
        names = database.users(limit=limit, after=after)
    show_listing(json, names, None, [[name] for name in names], "There are no users.")


def _require(database: Database, memory: Memory, id: str) -> Row:
    from wellkept.memory.listing import find

    if found := find([space_of(memory)], id):
        return found.row
    others = [database.memory(str(memory.user), name) for name in _other_spaces(database, memory)]
    elsewhere = find(list(map(space_of, others)), id) if others else None
    hint = f" Add --space {shlex.quote(elsewhere.space.name)}" if elsewhere else ""
    raise NotFound(f"There is no item {id!r} in {describe_space(memory)}.{hint}")


def _other_spaces(database: Database, memory: Memory) -> list[str]:
    names = database.spaces(memory.user) if memory.user else []
    return [name for name in names if name != memory.space]


def _record(row: Row) -> dict[str, Any]:
    from wellkept.items.kinds import KINDS

    return {"kind": row.kind, **values.json_ready(KINDS[row.kind].load(row))}


def _preview(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _PREVIEW_CHARACTERS else f"{line[: _PREVIEW_CHARACTERS - 1]}…"


def _print(row: Row, json: bool) -> None:
    record = _record(row)
    if json:
        show_json(record)
        return
    long = [record.pop(name) for name in ("text", "content") if isinstance(record.get(name), str)]
    show(table(None, [field for field in record.items() if field[1] not in (None, {}, [])]))
    for text in long:
        show(f"\n{text}")


def _update(memory: Memory, row: Row, text: str | None, **changes: Any) -> None:
    name, field = _EDITABLE[row.kind]
    collection = memory.conversation(row.parent) if row.kind == "message" else getattr(memory, name)
    if text is not None:
        changes[field] = _new_value(row.body.get(field), values.text(text, "the new text"))
    collection.update(row.id, **changes)


def _new_value(old: object, text: str) -> object:
    """Convert edited text: a number stays a number if it can, and a message keeps its images."""
    from wellkept.memory.conversations.messages import content_text

    if isinstance(old, list):
        others = [part for part in old if not content_text([part])]
        return [{"type": "text", "text": text}, *others] if others else text
    if isinstance(old, int | float):
        new = json_or_text(text)
        return new if isinstance(new, int | float) else text
    return text


def _edit_in_editor(memory: Memory, row: Row) -> None:
    """Edit an item in $EDITOR. If the result can't be stored, its file is kept."""
    from wellkept.memory.conversations.messages import content_text

    editor = settings.setting("VISUAL") or settings.setting("EDITOR")
    if editor is None:
        raise InvalidInput("Give the new text with --text, or set EDITOR.")
    old = row.body.get(_EDITABLE[row.kind][1])
    before = content_text(old) if isinstance(old, str | list | None) else values.dump_json(old)
    with tempfile.NamedTemporaryFile(prefix="wellkept-", suffix=".txt", delete=False) as file:
        file.write(values.printable(before).encode() + b"\n")
    shown = read_text(file.name, "utf-8")
    try:
        quoted = f'"{file.name}"' if os.name == "nt" else shlex.quote(file.name)
        if status := subprocess.call(f"{editor} {quoted}", shell=True):
            raise Unavailable(f"The editor ended with the status {status}, so nothing was changed.")
        if (after := read_text(file.name, "utf-8")) != shown:
            if (now := memory.get(row.id)) and now.updated_at != row.updated_at:
                raise Conflict("The item was changed while you were editing it.")
            _update(memory, row, after.removesuffix("\n"))
    except WellkeptError:
        say(f"Your text is in {file.name}.")
        raise
    Path(file.name).unlink()
