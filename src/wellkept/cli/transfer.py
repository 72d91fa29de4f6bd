"""Commands to import, export and back up."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from wellkept.cli.options import Db, Json, Shared, open_database, open_existing, store_exists
from wellkept.cli.output import counted, counted_by_kind, progress_bar, say, show_result
from wellkept.errors import InvalidInput

if TYPE_CHECKING:
    from wellkept.transfer.reports import ImportReport

app = typer.Typer()


@app.command("import")
def import_(
    files: Annotated[
        list[str],
        typer.Argument(help="Files, folders, archives, - for standard input, or database URLs."),
    ],
    user: Annotated[
        str | None, typer.Option(help="The owner. Default: as the file says, else default.")
    ] = None,
    space: Annotated[
        str | None, typer.Option(help="The space. Default: as the file says, else default.")
    ] = None,
    shared: Shared = None,
    library: Annotated[str, typer.Option(help="The library for Firestore's policies.")] = "default",
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        typer.Option(help="How to read a date such as 03/05/2026."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The files' encoding. Default: detected.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT=NAME",
            help="A log's column for role, text, time, user, conversation, name, id, prompt or "
            "reply. May be repeated.",
        ),
    ] = None,
    sync: Annotated[
        bool, typer.Option("--sync", help="Also remove the documents of a folder's deleted files.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count, but write nothing.")] = False,
    db: Db = None,
    json: Json = False,
) -> None:
    """Import chats, documents or an export. Safe to interrupt and run again."""
    from wellkept.transfer.importing import BrokenRecordsWarning
    from wellkept.transfer.reports import combined

    columns = dict(map(_column, column or ()))
    warnings.simplefilter("ignore", BrokenRecordsWarning)
    # A store that doesn't exist yet is not created by a dry run: an empty one stands in for it.
    with open_database(":memory:" if dry_run and not store_exists(db) else db) as database:
        run = functools.partial(
            database.import_file,
            user=user,
            space=space,
            shared=shared,
            library=library,
            date_order=date_order,
            encoding=encoding,
            columns=columns,
            sync=sync,
            dry_run=dry_run,
        )
        reports = [report for file in files if (report := _import_one(run, file))]
    if reports:
        total = combined(reports)
        show_result(json, total, _summary(total, dry_run))
    if len(reports) < len(files) or any(report.problems for report in reports):
        raise typer.Exit(2)


def _column(argument: str) -> tuple[str, str]:
    field, equals, name = argument.partition("=")
    if not equals:
        raise InvalidInput(f'--column takes WHAT=NAME, such as time="Sent On", not {argument!r}')
    return field.strip().lower(), name


def _import_one(run: Callable[..., ImportReport], file: str) -> ImportReport | None:
    """Import one file. If it is refused, report that and return None, so the others go on."""
    try:
        with progress_bar("Importing") as progress:
            report = run(file, progress=progress)
    except InvalidInput as error:
        say(f"Error: {error}", "red")
        return None
    for line in report.understood:
        say(line)
    for remark in report.remarks:
        say(remark, "yellow")
    for problem in report.problems:
        say(problem, "red")
    return report


@app.command()
def export(
    file: Annotated[str, typer.Argument(help="The file to write, or - for standard output.")],
    user: Annotated[str | None, typer.Option(help="Whose data. Default: the whole store.")] = None,
    shared: Shared = None,
    db: Db = None,
    json: Json = False,
) -> None:
    """Write everything as JSON Lines. Any store can import them."""
    with open_existing(db, embedder="none") as database, progress_bar("Exporting"):
        counts = database.export(file, user=user, shared=shared)
    summary = f"Exported {counted_by_kind(counts) or 'nothing'}."
    if file == "-":
        say(summary)
    else:
        show_result(json, counts, summary)


@app.command()
def backup(
    file: Annotated[str, typer.Argument(help="The copy to write.")],
    db: Db = None,
    json: Json = False,
) -> None:
    """Copy a SQLite store, even while it is being written."""
    with open_existing(db, embedder="none") as database, progress_bar("Copying"):
        database.backup(file)
    show_result(json, {"file": file}, f"Backed up to {file}.")


def _summary(report: ImportReport, dry_run: bool) -> str:
    counts = [f"{'Would add' if dry_run else 'Added'} {counted(report.added, 'item')}"]
    if report.updated:
        counts.append(f"{report.updated:,} updated")
    if report.removed:
        counts.append(f"{report.removed:,} removed")
    counts += [f"{report.already_there:,} already there", f"{report.skipped:,} skipped"]
    reasons = [f"  skipped {count:,}: {reason}" for reason, count in report.reasons.items()]
    return "\n".join([", ".join(counts) + ".", *reasons])
