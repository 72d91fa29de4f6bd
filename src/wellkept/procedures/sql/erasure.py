"""Erases a person from procedures. The shared requests, code, stars and counts stay."""

from dataclasses import replace

from wellkept.common.chunking import chunks
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.procedures.sql.kinds import RATING, RUN, VERSION
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Row, Selection
from wellkept.storage.transaction import Transaction

_PERSONAL_FIELDS = {
    VERSION.name: ("by",),
    RUN.name: ("by", "source", "result", "error"),
    RATING.name: ("by", "feedback"),
}


def remove_person(tx: Transaction, user: str) -> None:
    """Remove a person from every library, within the given administrative transaction."""
    theirs = [Selection(kind=kind, name=user) for kind in _PERSONAL_FIELDS]
    libraries = spaces.owners_tagged(tx, Owner.LIBRARY).column
    readers = [Reader(tx.as_owner(library), SOLE_SPACE) for library in libraries]
    for reader in readers:
        reader.want_scan(_mentioning(user))
        for selection in theirs:
            reader.want_scan(selection, 1)
    for reader in readers:
        is_named = any(row for one in theirs for row in reader.scan(one, limit=1))
        if is_named or _approved_by(reader, user):
            _remove_from_library(reader.tx, theirs, user)


def _remove_from_library(tx: Transaction, theirs: list[Selection], user: str) -> None:
    with Batch(tx, SOLE_SPACE) as batch:
        for selection in (*theirs, _mentioning(user)):
            batch.want_scan(selection)
        for selection in theirs:
            _clear(batch, selection, user)
        batch.put_many([Draft.of(row, approved_by=None) for row in _approved_by(batch, user)])


def _mentioning(user: str) -> Selection:
    return Selection(kind=VERSION.name, mentions=user)


def _approved_by(reader: Reader, user: str) -> list[Row]:
    return [row for row in reader.scan(_mentioning(user)) if row.body.get("approved_by") == user]


def _clear(batch: Batch, selection: Selection, user: str) -> None:
    cleared = dict.fromkeys(_PERSONAL_FIELDS[str(selection.kind)])
    for rows in chunks(list(batch.scan(selection))):
        batch.put_many([Draft.of(row, **cleared) for row in rows])
        if selection.kind == VERSION.name:
            heads = batch.get_many([row.parent for row in rows]).values()
            batch.put_many([_without_author(head, user) for head in heads])


def _without_author(head: Row, user: str) -> Draft:
    others = [author for author in head.metadata["authors"] if author != user]
    return replace(Draft.of(head), metadata=head.metadata | {"authors": others})
