"""Exporting a store as JSON Lines, and backing up its file."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import IO

from wellkept.common import values
from wellkept.common.chunking import chunks_by_weight
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.history import HISTORY_KINDS
from wellkept.items.kinds import counters, counts_for_users
from wellkept.items.reader import Reader
from wellkept.items.sweep import AsIfSwept
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.procedures.protocol import Libraries
from wellkept.storage import files
from wellkept.storage.base import Storage
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.storage.queries import links, spaces
from wellkept.storage.rows import Selection
from wellkept.storage.transaction import Transaction
from wellkept.threads import transfer as threads
from wellkept.transfer.exports import authorship, libraries
from wellkept.transfer.exports import records as form
from wellkept.transfer.options import Place
from wellkept.transfer.outputs import FileType, open_output, replacing, starts_with
from wellkept.transfer.paths import STANDARD_STREAM, checked_path

_EXPORT = FileType("an earlier export", starts_with(rb'\{"type": ?"%b"' % form.START.encode()))
_BACKUP = FileType("an earlier backup that is still as it was made", files.is_backup)
_ITEMS_HELD = 1000
_DERIVED = "derived link"
_PARTS = (_DERIVED, *threads.PARTS)
# JSON allows these in strings, but some programs take them for the end of a line.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


def export(
    storage: Storage,
    target: object,
    user: str | None,
    shared: str | None,
    elsewhere: Libraries | None,
) -> dict[str, int]:
    """Export a store. `elsewhere` has its libraries, if they are kept outside it."""
    values.optional_identifier(user, "user")
    if values.optional_identifier(shared, "shared") and user:
        raise InvalidInput("A shared space is no user's. Give shared or user.")
    counts: Counter[str] = Counter()
    with open_output(storage, checked_path(target), _EXPORT) as file, storage.snapshot() as tx:
        about = {"version": form.VERSION, "exported_at": values.now().isoformat(), "user": user}
        _write(file, {"type": form.START} | about)
        if shared:
            records = _space_records(tx, Place(Owner.SHARED.named(shared), SOLE_SPACE))
        else:
            outside = libraries.rows_in(elsewhere, user) if elsewhere else ()
            records = chain(_records(tx, user), starmap(form.item_record, outside))
        for record in records:
            _write(file, record)
            sort = _DERIVED if record.get("derived") else record["type"]
            counts[record.get("kind") or sort] += 1
        _write(file, {"type": form.END, "records": counts.total()})
    return counts_for_users({kind: n for kind, n in counts.items() if kind not in _PARTS})


def backup(storage: Storage, target: object) -> None:
    if (path := checked_path(target)) == Path(STANDARD_STREAM):
        raise InvalidInput("A backup can't go to standard output. Name a file, or use export.")
    with replacing(storage, path, _BACKUP) as partial:
        files.copy_into(storage, partial)


def _records(tx: Transaction, user: str | None) -> Iterator[JsonObject]:
    # Small spaces are read together, in one round trip.
    for some in chunks_by_weight(spaces.exportable(tx, user), lambda s: 1 + s.items, _ITEMS_HELD):
        yield from chain(*(_space_records(tx, Place(*space[:3])) for space in some))
    if user is not None:
        libraries = spaces.owners_tagged(tx, Owner.LIBRARY).column
        shares = [authorship.share_of(Reader(tx.as_owner(o), SOLE_SPACE), user) for o in libraries]
        for owner, share in zip(libraries, shares, strict=True):
            yield from (form.item_record(Place(owner, SOLE_SPACE), row) for row in share)
    for record in threads.dump(tx, user):
        yield record if record["type"] == threads.THREAD else form.sealed(record)


def _space_records(tx: Transaction, place: Place) -> Iterator[JsonObject]:
    """Queue the first reads of a space, and return an iterator over its records.

    An import needs the counters before what they count, and messages before what cites them.
    An item's history comes after the item.
    """
    reader = Reader(tx.as_owner(place.owner), place.space)
    swept = AsIfSwept(reader)
    first = [*sorted(kind.name for kind in counters()), MESSAGE.name]
    for kind in (*first, None, *HISTORY_KINDS):
        reader.want_scan(Selection(kind=kind))
    rows = chain(
        *(reader.scan(Selection(kind=kind)) for kind in first),
        reader.scan(Selection(), accept=lambda row: row.kind not in (*first, *HISTORY_KINDS)),
        *(reader.scan(Selection(kind=kind)) for kind in HISTORY_KINDS),
    )
    edges = links.every(reader.tx, place.space)
    return chain(
        (form.item_record(place, row) for row in swept.rows(rows)),
        (form.link_record(place, edge) for edge in swept.edges(edges)),
    )


def _write(file: IO[bytes], record: JsonObject) -> None:
    line = values.dump_json(record)
    if not line.isascii():
        for character, escape in _LINE_BREAKS.items():
            line = line.replace(character, escape)
    file.write(f"{line}\n".encode())
