"""Commands on a library of procedures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wellkept import values
from wellkept.cli.inputs import parse_json, parse_labels, read_text
from wellkept.cli.options import Db, Json, open_database
from wellkept.cli.output import counted, plain, say, show, show_json, show_table
from wellkept.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from wellkept.procedures.library import Procedures
    from wellkept.procedures.records import Procedure

app = typer.Typer(name="procedures", help="Save, find and run shared code.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(help="The procedure's id or key.")]
Code = Annotated[str, typer.Argument(help="A Python file, or - for standard input.")]
Library = Annotated[str, typer.Option("--library", help="Which library to use.")]
By = Annotated[str | None, typer.Option("--user", help="Who is doing this, for the audit.")]
Author = Annotated[str | None, typer.Option(help="Only those with a version by this person.")]
Version = Annotated[int | None, typer.Option("--version", help="Default: the latest.")]
Limit = Annotated[int | None, typer.Option(help="At most this many.")]
After = Annotated[str | None, typer.Option(help="The last id of the page before.")]
Since = Annotated[str | None, typer.Option(help="From this ISO date or time, in UTC.")]
Labels = Annotated[list[str] | None, typer.Option(help="KEY=VALUE, repeated, or a JSON object.")]
Where = Annotated[list[str] | None, typer.Option(help="Metadata: KEY=VALUE, or a JSON filter.")]


class Format(StrEnum):
    TEXT = "text"
    CSV = "csv"
    HTML = "html"


@app.command()
def save(
    request: Annotated[str, typer.Argument(help="What the code does, in a sentence.")],
    file: Code,
    entry: Annotated[str | None, typer.Option(help="The function to call.")] = None,
    key: Annotated[str | None, typer.Option(help="A name of your own for it.")] = None,
    metadata: Labels = None,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Keep code for everyone to reuse, and print its id."""
    code, labels = read_text(file), parse_labels(metadata, "--metadata")
    with _open(db, library, model=True) as shared:
        saved = shared.save(request, code, entry=entry, key=key, author=user, metadata=labels)
    _tell(json, saved, saved.id)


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
    with _open(db, library) as shared:
        revised = shared.revise(_find(shared, id).id, code, author=user)
    _tell(json, revised, f"Saved version {revised.version}.")


@app.command()
def update(
    id: Id,
    request: Annotated[str | None, typer.Option(help="New words for what it does.")] = None,
    metadata: Labels = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Reword the request, or replace the metadata."""
    labels = parse_labels(metadata, "--metadata")
    with _open(db, library, model=request is not None) as shared:
        updated = shared.update(_find(shared, id).id, request=request, metadata=labels)
    _tell(json, updated, "Updated.")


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
    with _open(db, library) as shared:
        found = shared.list(author=author, where=wanted, limit=limit, after=after)
    rows = [[p.id, p.version, p.run_count, _stars(p), p.request] for p in found]
    _tabulate(json, found, ["Id", "Version", "Runs", "Stars", "Request"], rows)


@app.command()
def search(
    request: Annotated[str, typer.Argument(help="What you want done.")],
    k: Annotated[int, typer.Option("-k", help="How many matches to show.")] = 5,
    author: Author = None,
    where: Where = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Find procedures by meaning."""
    wanted = parse_labels(where, "--where")
    with _open(db, library, model=True) as shared:
        found = shared.search(request, k=k, author=author, where=wanted)
    rows = [
        [f"{m.score:.2f}", "yes" if m.same_request else "", m.procedure.id, m.procedure.request]
        for m in found
    ]
    _tabulate(json, found, ["Score", "Same", "Id", "Request"], rows)


@app.command("show")
def show_(
    id: Id, version: Version = None, library: Library = "default", db: Db = None, json: Json = False
) -> None:
    """Show a procedure, its ratings and its code."""
    with _open(db, library) as shared:
        found = _find(shared, id, version)
        ratings = [rating for rating in shared.ratings(found.id) if rating.version == found.version]
    if json:
        show_json(values.json_ready(found) | {"ratings": ratings})
        return
    about = [
        ("Request", found.request),
        ("Id", found.id),
        ("Version", found.version),
        ("Author", found.author),
        ("Metadata", values.dump_json(found.metadata) if found.metadata else None),
        ("Runs", found.run_count),
        ("Stars", _stars(found)),
        *(("Feedback", rating.feedback) for rating in ratings),
        ("Can't run", found.problem),
    ]
    show_table(None, [row for row in about if row[1] is not None])
    show(f"\n{found.code.rstrip()}")


@app.command()
def versions(id: Id, library: Library = "default", db: Db = None, json: Json = False) -> None:
    """List a procedure's versions."""
    with _open(db, library) as shared:
        found = shared.versions(_find(shared, id).id)
    rows = [[p.version, f"{p.created_at:%Y-%m-%d %H:%M}", p.author, _stars(p)] for p in found]
    _tabulate(json, found, ["Version", "Saved (UTC)", "Author", "Stars"], rows)


@app.command()
def run(
    id: Id,
    arguments: Annotated[
        list[str] | None, typer.Argument(help="Each is JSON, or @FILE for a JSON file, or @-.")
    ] = None,
    version: Version = None,
    source: Annotated[str | None, typer.Option(help="What it is run on, for the audit.")] = None,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Run a procedure in the sandbox, and print its result. Exits with 1 if its code fails."""
    given = [parse_json(argument) for argument in arguments or ()]
    with _open(db, library) as shared:
        done = shared.run(_find(shared, id).id, *given, version=version, by=user, source=source)
    if json:
        show_json(done)
    elif done.error is None:
        show(dumps(done.result, indent=2, ensure_ascii=False))
    if done.error is not None:
        say(f"The procedure failed: {done.error}", "red")
        raise typer.Exit(1)
    if done.violations and not json:
        say(f"Found {counted(len(done.violations), 'violation')}.", "yellow")


@app.command()
def runs(
    id: Annotated[str | None, typer.Argument(help="Only this procedure's.")] = None,
    status: Annotated[
        str | None, typer.Option(help="success, violations_found or failure.")
    ] = None,
    since: Since = None,
    limit: Limit = None,
    after: After = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Show the audit of runs, newest first."""
    with _open(db, library) as shared:
        if id and (keyed := shared.get(key=id)):
            id = keyed.id
        found = shared.runs(
            id, status=status, since=since, limit=limit, after=after, newest_first=True
        )
    rows = [
        [f"{r.at:%Y-%m-%d %H:%M}", f"{r.procedure_id} v{r.version}", r.by, r.source, r.status]
        for r in found
    ]
    _tabulate(json, found, ["When (UTC)", "Procedure", "By", "On", "Status"], rows)


@app.command()
def rate(
    id: Id,
    stars: Annotated[int, typer.Argument(help="From 1 to 5.")],
    feedback: Annotated[str | None, typer.Option(help="Why.")] = None,
    version: Version = None,
    user: By = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Rate a version."""
    with _open(db, library) as shared:
        rated = shared.rate(
            _find(shared, id).id, stars, version=version, feedback=feedback, by=user
        )
    _tell(json, rated, f"Version {rated.version} now has {_stars(rated)} stars.")


@app.command()
def delete(id: Id, library: Library = "default", db: Db = None, json: Json = False) -> None:
    """Remove a procedure with all its versions. Its runs stay in the audit."""
    with _open(db, library) as shared:
        deleted = shared.delete(_find(shared, id).id)
    _tell(json, {"deleted": deleted}, "Deleted.")


@app.command()
def prune(
    unused_days: Annotated[float, typer.Option(help="Not run or revised for so long.")],
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Remove the procedures that nobody uses. Their runs stay in the audit."""
    with _open(db, library) as shared:
        count = shared.prune(unused_days=unused_days)
    _tell(json, {"deleted": count}, f"Deleted {counted(count, 'procedure')}.")


@app.command()
def report(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this .csv or .html file.")
    ] = None,
    format: Annotated[Format | None, typer.Option(help="Default: by the file's name.")] = None,
    since: Since = None,
    until: Annotated[str | None, typer.Option(help="Up to this ISO time, in UTC.")] = None,
    where: Where = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Sum up runs: by day, the commonest violations, the worst resources, and the pass rate."""
    from wellkept.procedures import report_files
    from wellkept.transfer.outputs import open_output

    writers = {"csv": report_files.to_csv, "html": report_files.to_html}
    writer = writers.get(format or (output.suffix[1:].lower() if output else ""))
    if output and not writer:
        raise InvalidInput("Name a .csv or .html file, or add --format csv or --format html.")
    with _open(db, library) as shared:
        found = shared.report(since=since, until=until, where=parse_labels(where, "--where"))
        if writer:
            with open_output(shared._space.store.storage, output or Path("-")) as file:
                file.write(writer(found))
    if writer and not output:
        return
    _tell(json, found, report_files.summary(found))
    for title, headings, rows in [] if json or output else report_files.tables(found):
        show(plain(f"\n{title}", "bold"))
        show_table(headings, rows)


@contextmanager
def _open(url: str | None, library: str, *, model: bool = False) -> Iterator[Procedures]:
    with open_database(url, embedder=None if model else "none") as database:
        yield database.procedures(library)


def _find(library: Procedures, name: str, version: int | None = None) -> Procedure:
    if found := library.get(name, version=version) or library.get(key=name, version=version):
        return found
    what = "procedure" if version is None else f"version {version} of a procedure"
    raise NotFound(f"The library {library.name!r} has no {what} with the id or key {name!r}.")


def _stars(procedure: Procedure) -> str | None:
    return None if procedure.rating is None else f"{procedure.rating:.1f}"


def _tell(json: bool, data: object, text: str) -> None:
    if json:
        show_json(data)
    else:
        show(text)


def _tabulate(
    json: bool, data: object, headings: Sequence[str], rows: Sequence[Sequence[object]]
) -> None:
    if json:
        show_json(data)
    elif rows:
        show_table(headings, rows)
    else:
        say("Nothing found.")
