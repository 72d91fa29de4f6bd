"""Removing a person from procedures. The shared requests, code, stars and counts stay."""

from itertools import product

from wellkept.common.chunking import chunks
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.procedures.records import RATING, RUN, VERSION, change_head
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Selection
from wellkept.storage.transaction import Transaction

_PERSONAL_FIELDS = {
    VERSION.name: ("by",),
    RUN.name: ("by", "source", "result", "error"),
    RATING.name: ("by", "feedback"),
}


def remove_person(tx: Transaction, user: str) -> None:
    """In every library, within the given administrative transaction."""
    theirs = [Selection(kind=kind, name=user) for kind in _PERSONAL_FIELDS]
    libraries = spaces.owners_tagged(tx, Owner.LIBRARY).column
    readers = [Reader(tx.as_owner(library), SOLE_SPACE) for library in libraries]
    for reader, selection in product(readers, theirs):
        reader.want_scan(selection, 1)
    for reader in readers:
        if any(row for one in theirs for row in reader.scan(one, limit=1)):
            with Batch(reader.tx, SOLE_SPACE) as batch:
                for selection in theirs:
                    _clear(batch, selection, user)


def _clear(batch: Batch, selection: Selection, user: str) -> None:
    cleared = dict.fromkeys(_PERSONAL_FIELDS[str(selection.kind)])
    for rows in chunks(list(batch.scan(selection))):
        batch.put_many([Draft.of(row, **cleared) for row in rows])
        if selection.kind == VERSION.name:
            for head in batch.get_many([row.parent for row in rows]).values():
                others = [author for author in head.metadata["authors"] if author != user]
                change_head(batch, head, labels={"authors": others})
