"""Taking a person's name and feedback off procedures. The shared requests and code stay."""

from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.procedures.records import RATING, RUN, VERSION, change_head
from wellkept.storage import spaces
from wellkept.storage.base import Transaction
from wellkept.storage.items import Selection
from wellkept.storage.owners import SOLE_SPACE, Owner


def clear_name(tx: Transaction, user: str) -> None:
    """In every library, within the given administrative transaction."""
    theirs = [Selection(kind=kind.name, name=user) for kind in (VERSION, RUN, RATING)]
    for library in spaces.owner_names(tx, Owner.LIBRARY):
        scoped = tx.as_owner(Owner.LIBRARY.named(library))
        if any(row for one in theirs for row in Reader(scoped, SOLE_SPACE).scan(one, limit=1)):
            batch = Batch(scoped, SOLE_SPACE, {})
            for selection in theirs:
                _clear(batch, selection, user)


def _clear(batch: Batch, selection: Selection, user: str) -> None:
    cleared = {"by": None, "feedback": None} if selection.kind == RATING.name else {"by": None}
    while rows := list(batch.scan(selection, limit=500)):
        batch.put_many([Draft.of(row, **cleared) for row in rows])
        if selection.kind == VERSION.name:
            for head in batch.get_many([row.parent for row in rows]).values():
                others = [author for author in head.metadata["authors"] if author != user]
                change_head(batch, head, labels={"authors": others})
