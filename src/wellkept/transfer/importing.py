"""An import from start to finish: find the sources, read each, write, and report."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias, get_args

from wellkept import values
from wellkept.errors import InvalidInput, WellkeptWarning
from wellkept.items.store import Store
from wellkept.transfer import decoding, formats
from wellkept.transfer.entries import Options, Skip
from wellkept.transfer.reports import BROKEN, ImportReport, Ledger, located
from wellkept.transfer.sources import Source, open_sources
from wellkept.transfer.times import DateOrder
from wellkept.transfer.writer import Writer

Progress: TypeAlias = Callable[[int, int], None]

_ENTRIES_PER_TICK = 100


class BrokenRecordsWarning(WellkeptWarning):
    """An import went on past records that it could not read."""


def checked_path(path: object) -> Path:
    text = values.text(os.fspath(path) if isinstance(path, os.PathLike) else path, "path")
    if "\0" in text:
        raise InvalidInput("path must not contain NUL")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises at an unknown ~name)


def run(
    store: Store,
    path: str | os.PathLike[str],
    options: Options,
    *,
    encoding: str | None,
    dry_run: bool,
    progress: Progress | None,
) -> ImportReport:
    values.optional_identifier(options.user, "user")
    values.optional_identifier(options.space, "space")
    if options.date_order not in (None, *get_args(DateOrder)):
        raise InvalidInput("date_order must be dmy, mdy or ymd")
    if encoding is not None:
        decoding.checked_encoding(values.text(encoding, "encoding"))
    ledger = Ledger()
    writer = Writer(store, ledger, values.flag(dry_run, "dry_run"))
    tick = progress or (lambda done, total: None)
    with open_sources(checked_path(path), encoding) as sources:
        done, total = 0, sum(source.size for source in sources)
        for source in sources:
            try:
                entries = (
                    [Skip(source.left_out)] if source.left_out else formats.read(source, options)
                )
                for number, entry in enumerate(entries):
                    writer.take(entry, source.label)
                    if number % _ENTRIES_PER_TICK == 0:
                        tick(done + source.position, total)
            except InvalidInput as error:
                _fail(source, error, ledger, dry_run)
            done += source.size
        writer.flush()
        tick(total, total)
    return _conclude(ledger)


def _fail(source: Source, error: InvalidInput, ledger: Ledger, dry_run: bool) -> None:
    """One bad file doesn't stop a folder or an archive."""
    if not source.found:
        stored = 0 if dry_run else ledger.outcomes["added"] + ledger.outcomes["replaced"]
        if stored:
            error = type(error)(f"{error}. {stored:,} items before that were imported")
        raise located(source.label, error) from None
    if isinstance(error, formats.UnknownFormat | decoding.NotText):
        ledger.reasons["file in no known format"] += 1
    else:
        ledger.broken(source.label, error)


def _conclude(ledger: Ledger) -> ImportReport:
    if ledger.errors:
        if not ledger.outcomes.total():
            raise ledger.errors[0]
        warnings.warn(
            f"Broken records were skipped: {ledger.reasons[BROKEN]:,}. First, {ledger.errors[0]}",
            BrokenRecordsWarning,
            stacklevel=4,
        )
    return ledger.report()
