"""SQL on the history of items. Removing it needs no read, so it costs no round trip."""

from collections.abc import Collection

from sqlalchemy import and_, bindparam, delete, text

from wellkept.storage.queries.spaces import in_space
from wellkept.storage.schema import IS_SIGNATURE, REVISION, SIGNATURE, items
from wellkept.storage.statements import among
from wellkept.storage.transaction import Transaction

_REMOVE = delete(items).where(
    in_space(items, "items_by_parent"), items.c.kind == bindparam("kind"), among(items.c.parent)
)
_UNSIGN = delete(items).where(and_(text(IS_SIGNATURE)), items.c.name == bindparam("author"))


def remove(tx: Transaction, space: str, item_ids: Collection[str]) -> None:
    for kind in (REVISION, SIGNATURE) if item_ids else ():
        tx.send(_REMOVE, of_space=space, kind=kind, members=sorted(item_ids))


def remove_author(tx: Transaction, author: str) -> None:
    """Take a person's name off what they wrote in any space. It needs an administrative `tx`."""
    tx.send(_UNSIGN, author=author)
