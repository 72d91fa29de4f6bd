"""Removing a person from procedures. The shared requests, code, stars and counts stay."""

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
    for library in spaces.owner_names(tx, Owner.LIBRARY):
        scoped = tx.as_owner(Owner.LIBRARY.named(library))
        if any(row for one in theirs for row in Reader(scoped, SOLE_SPACE).scan(one, limit=1)):
            with Batch(scoped, SOLE_SPACE) as batch:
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
