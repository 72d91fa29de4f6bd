"""Commands to save, find and manage procedures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from wellkept.cli.inputs import parse_labels, read_text
from wellkept.cli.options import After, Db, Json, Limit, Where, open_database
from wellkept.cli.output import counted, show, show_json, show_listing, show_result, table
from wellkept.cli.procedures.options import By, Id, Library, Version, find, open_library
from wellkept.common import values
from wellkept.errors import InvalidInput

if TYPE_CHECKING:
    from wellkept.procedures.records import Procedure

app = typer.Typer()

Code = Annotated[str, typer.Argument(help="A Python file, or - for standard input.")]
Author = Annotated[str | None, typer.Option(help="Only those with a version by this person.")]
Labels = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="May be repeated, or be a JSON object."),
]


@app.command()
def save(
    request: Annotated[str, typer.Argument(help="What the code does, in a sentence.")],
    file: Code,
    entry: Annotated[str | None, typer.Option(help="The function to call.")] = None,
    key: Annotated[str | None, typer.Option(help="A unique name for it.")] = None,
    metadata: Labels = None,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Save code for everyone to reuse, and print its id."""
    code, labels = read_text(file), parse_labels(metadata, "--metadata")
    with open_database(db) as database:
        shared = database.procedures(library)
        saved = shared.save(request, code, entry=entry, key=key, author=user, metadata=labels)
    show_result(json, saved, saved.id)


@app.command()
def revise(
    id: Id,
    file: Code,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Add the next version."""
    code = read_text(file)
    with open_library(db, library) as shared:
        revised = shared.revise(find(shared, id).id, code, author=user)
    show_result(json, revised, f"Saved version {revised.version}.")


@app.command()
def update(
    id: Id,
    request: Annotated[str | None, typer.Option(help="The new description.")] = None,
    metadata: Labels = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Reword the request, or replace the metadata."""
    labels = parse_labels(metadata, "--metadata")
    if request is None and labels is None:
        raise InvalidInput("Say what to change, with --request or --metadata.")
    with open_library(db, library, model=request is not None) as shared:
        updated = shared.update(find(shared, id).id, request=request, metadata=labels)
    show_result(json, updated, "Updated.")


@app.command()
def approve(
    id: Id,
    version: Version = None,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Approve a version, so that everyone may run it where review is required."""
    with open_library(db, library) as shared:
        approved = shared.approve(find(shared, id).id, version=version, by=user)
    show_result(json, approved, f"Approved version {approved.version}.")


@app.command("list")
def list_(
    author: Author = None,
    where: Where = None,
    limit: Limit = None,
    after: After = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """List procedures, oldest first."""
    wanted = parse_labels(where, "--where")
    with open_library(db, library) as shared:
        found = shared.list(author=author, where=wanted, limit=limit, after=after)
    rows = [[p.id, p.version, p.run_count, _stars(p), p.request] for p in found]
    show_listing(json, found, ["Id", "Version", "Runs", "Stars", "Request"], rows)


@app.command()
def search(
    request: Annotated[str, typer.Argument(help="What you want done.")],
    k: Annotated[int, typer.Option("-k", help="How many matches to show.")] = 5,
    author: Author = None,
    where: Where = None,
    user: Annotated[str | None, typer.Option(help="Include this user's unapproved ones.")] = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Find procedures by meaning."""
    wanted = parse_labels(where, "--where")
    with open_library(db, library, model=True) as shared:
        found = shared.search(request, k=k, author=author, where=wanted, by=user)
    rows = [
        [f"{m.score:.2f}", "yes" if m.same_request else "", m.procedure.id, m.procedure.request]
        for m in found
    ]
    show_listing(json, found, ["Score", "Same", "Id", "Request"], rows)


@app.command("show")
def show_(
    id: Id, version: Version = None, library: Library = "default", db: Db = None, json: Json = False
) -> None:
    """Show a procedure, its ratings and its code."""
    with open_library(db, library) as shared:
        found = find(shared, id, version)
        ratings = [rating for rating in shared.ratings(found.id) if rating.version == found.version]
    if json:
        show_json(values.json_ready(found) | {"ratings": ratings})
        return
    about = [
        ("Request", found.request),
        ("Id", found.id),
        ("Version", found.version),
        ("Author", found.author),
        ("Approved", "yes" if found.approved else None),
        ("Metadata", values.dump_json(found.metadata) if found.metadata else None),
        ("Runs", found.run_count),
        ("Stars", _stars(found)),
        *(("Feedback", rating.feedback) for rating in ratings),
        ("Can't run", found.problem),
    ]
    show(table(None, [row for row in about if row[1] is not None]))
    show(f"\n{found.code.rstrip()}")


@app.command()
def versions(id: Id, library: Library = "default", db: Db = None, json: Json = False) -> None:
    """List a procedure's versions."""
    with open_library(db, library) as shared:
        found = shared.versions(find(shared, id).id)
    rows = [
        [p.version, f"{p.created_at:%Y-%m-%d %H:%M}", p.author, _stars(p), "yes" * p.approved]
        for p in found
    ]
    show_listing(json, found, ["Version", "Saved (UTC)", "Author", "Stars", "Approved"], rows)


@app.command()
def rate(
    id: Id,
    stars: Annotated[int, typer.Argument(help="From 1 to 5.")],
    feedback: Annotated[str | None, typer.Option(help="A comment on the rating.")] = None,
    version: Version = None,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Rate a version."""
    with open_library(db, library) as shared:
        rated = shared.rate(find(shared, id).id, stars, version=version, feedback=feedback, by=user)
    show_result(json, rated, f"Version {rated.version} now has {_stars(rated)} stars.")


@app.command()
def delete(id: Id, library: Library = "default", db: Db = None, json: Json = False) -> None:
    """Remove a procedure with all its versions. Its runs stay in the audit."""
    with open_library(db, library) as shared:
        deleted = shared.delete(find(shared, id).id)
    show_result(json, {"deleted": deleted}, "Deleted.")


@app.command()
def prune(
    unused_days: Annotated[float, typer.Option(help="Days since the last run or revision.")],
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove the procedures that nobody uses. Their runs stay in the audit."""
    with open_library(db, library) as shared:
        count = shared.prune(unused_days=unused_days)
    show_result(json, {"deleted": count}, f"Deleted {counted(count, 'procedure')}.")


def _stars(procedure: Procedure) -> str | None:
    return None if procedure.rating is None else f"{procedure.rating:.1f}"
