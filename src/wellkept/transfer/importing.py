"""An import from start to finish: find the sources, read each, write, and report."""

import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, TypeAlias

from wellkept.errors import InvalidInput, WellkeptWarning, warn
from wellkept.items.store import Space, Store
from wellkept.procedures.library import Procedures
from wellkept.storage.engine_tables import open_engine_tables
from wellkept.transfer.documents.syncing import Sync
from wellkept.transfer.entries import Entry
from wellkept.transfer.exports import libraries
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import decoding
from wellkept.transfer.parsing.finding import open_sources
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.paths import checked_path
from wellkept.transfer.readers import engine, formats, policies
from wellkept.transfer.reports import ADDED, BROKEN, UPDATED, ImportReport, Ledger, located
from wellkept.transfer.storing.writer import Writer

if TYPE_CHECKING:
    from wellkept.procedures.firestore.libraries import FirestoreLibraries

#: Called with the bytes read and their total or, for a database, with its records and None.
Progress: TypeAlias = Callable[[int, int | None], None]

_DATABASE = re.compile(r"(firestore|postgres|postgresql)(\+\w+)?://", re.IGNORECASE)
_ENTRIES_PER_UPDATE = 100


class BrokenRecordsWarning(WellkeptWarning):
    """An import went on past records that it could not read."""


def run(
    store: Store,
    library: Procedures,
    elsewhere: "FirestoreLibraries | None",
    source: object,
    options: Options,
    progress: Progress | None,
) -> ImportReport:
    """Import a source. `elsewhere` has the libraries, if they are not kept in the store."""

    def read(file: Source) -> Iterator[Entry]:
        entries = formats.read(file, options, store)
        return libraries.restoring(entries, elsewhere, options.dry_run) if elsewhere else entries

    ledger, sync = Ledger(), None
    progress = progress or (lambda done, total: None)
    with closing(Writer(store, ledger, options.dry_run)) as writer:
        if isinstance(source, str) and _DATABASE.match(source):
            if options.sync:
                raise InvalidInput("Only a folder can be synced, and this is a database")
            own = elsewhere.url if elsewhere and library.name == "default" else None
            _from_database(source, library, own, options, writer, progress)
        else:
            with open_sources(path := checked_path(source), options.encoding) as sources:
                _refuse_merging(str(path), sources, options)
                if options.sync:
                    place = options.place()
                    sync = Sync(Space(store, place.owner, place.space), path, sources)
                _from_files(sources, read, options, writer, ledger, progress)
        writer.finish()
    if sync:
        ledger.removed = sync.finish(options.dry_run)
        ledger.remarks += (f"{source}: {remark}" for remark in sync.remarks())
    if ledger.errors:
        if not (ledger.outcomes.total() or ledger.removed):
            raise ledger.errors[0]
        warn(
            f"Broken records were skipped: {ledger.reasons[BROKEN]:,}. First, {ledger.errors[0]}",
            BrokenRecordsWarning,
        )
    return ledger.report()


def _from_database(
    url: str,
    library: Procedures,
    own: str | None,
    options: Options,
    writer: Writer,
    progress: Progress,
) -> None:
    """Import from Firestore or Postgres. `own` is the library's Firestore URL, if it has one."""
    with ExitStack() as stack:
        if url.lower().startswith("firestore"):
            from wellkept.storage.firestore.client import Firestore

            firestore = stack.enter_context(closing(Firestore(url)))
            if firestore.url == own:
                raise InvalidInput(f"The library is kept in {own}, so it has them already")
            label, entries = url, policies.read(firestore, library, options)
        else:
            tables = stack.enter_context(open_engine_tables(url))
            label, entries = tables.location, engine.read(tables, options)
        try:
            for number, entry in enumerate(entries):
                writer.take(entry, label)
                progress(number, None)
        except InvalidInput as error:
            raise located(label, error) from None


def _refuse_merging(label: str, sources: list[Source], options: Options) -> None:
    """Check the users of every file before anything is written."""
    try:
        named = (user for one in sources for user in formats.users_in(one, options))
        options.refuse_merging(users=named)
    except InvalidInput as error:
        raise located(label, error) from None


def _from_files(
    sources: list[Source],
    read: Callable[[Source], Iterator[Entry]],
    options: Options,
    writer: Writer,
    ledger: Ledger,
    progress: Progress,
) -> None:
    done, total = 0, sum(source.size for source in sources)
    for source in sources:
        try:
            for number, entry in enumerate(read(source)):
                writer.take(entry, source.label)
                if number % _ENTRIES_PER_UPDATE == 0:
                    progress(done + source.position, total)
        except InvalidInput as error:
            _fail(source, error, ledger, options.dry_run)
        done += source.size
        progress(done, total)


def _fail(source: Source, error: InvalidInput, ledger: Ledger, dry_run: bool) -> None:
    """Raise for a file that was named. For one in a folder or an archive, note it and go on."""
    if not source.found:
        if not dry_run and (stored := ledger.outcomes[ADDED] + ledger.outcomes[UPDATED]):
            error = type(error)(f"{error}. {stored:,} items before that were imported")
        raise located(source.label, error) from None
    if isinstance(error, formats.UnknownFormat | decoding.NotText):
        ledger.count("file in no known format")
        ledger.unknown_files.append(source.label)
    else:
        ledger.broken(source.label, error)
