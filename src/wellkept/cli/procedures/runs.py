"""Commands that run procedures, and show their audit."""

from json import dumps
from pathlib import Path
from typing import Annotated, Literal

import typer

from wellkept.api.internals import store_of
from wellkept.cli.inputs import parse_json, parse_labels
from wellkept.cli.options import After, Db, Json, Limit, Where, open_existing
from wellkept.cli.output import (
    counted,
    plain,
    say,
    show,
    show_json,
    show_listing,
    show_result,
    table,
)
from wellkept.cli.procedures.options import By, Id, Library, Version, find, id_of, open_library
from wellkept.errors import InvalidInput

app = typer.Typer()

Since = Annotated[str | None, typer.Option(help="From this ISO date or time, in UTC.")]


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
    with open_library(db, library) as shared:
        done = shared.run(find(shared, id).id, *given, version=version, by=user, source=source)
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
    with open_library(db, library) as shared:
        id = id and id_of(shared, id)
        found = shared.runs(
            id, status=status, since=since, limit=limit, after=after, newest_first=True
        )
    rows = [
        [r.id, f"{r.at:%Y-%m-%d %H:%M}", r.procedure_id, r.version, r.status, r.by, r.source]
        for r in found
    ]
    headings = ["Id", "When (UTC)", "Procedure", "Version", "Status", "By", "On"]
    show_listing(json, found, headings, rows)


@app.command()
def report(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write to this .csv or .html file.")
    ] = None,
    format: Annotated[
        Literal["text", "csv", "html"] | None, typer.Option(help="Default: by the file's name.")
    ] = None,
    since: Since = None,
    until: Annotated[
        str | None, typer.Option(help="Through this ISO date or time, in UTC.")
    ] = None,
    where: Where = None,
    library: Library = "default",
    db: Db = None,
    json: Json = False,
) -> None:
    """Summarize runs: the pass rate by day, and the commonest violations and resources."""
    from wellkept.procedures import report_files
    from wellkept.transfer.outputs import FileType, open_output, starts_with

    writers = {"csv": report_files.to_csv, "html": report_files.to_html}
    writer = writers.get(format or (output.suffix[1:].lower() if output else ""))
    if output and not writer:
        raise InvalidInput("Name a .csv or .html file, or add --format csv or --format html.")
    if writer and json and not output:
        raise InvalidInput("--json and --format both print the report. Choose one, or add -o FILE.")
    with open_existing(db, embedder="none") as database:
        shared = database.procedures(library)
        found = shared.report(since=since, until=until, where=parse_labels(where, "--where"))
        if writer:
            earlier = FileType("an earlier report", starts_with(report_files.FILE_START))
            with open_output(store_of(database).storage, output or Path("-"), earlier) as file:
                file.write(writer(found))
    if writer and not output:
        return
    show_result(json, found, report_files.summary(found))
    for title, headings, rows in [] if json or output else report_files.tables(found):
        show(plain(f"\n{title}", "bold"))
        show(table(headings, rows))
