"""The step of the migration from format 1 that cuts documents anew, at their headings."""

from bisect import bisect_right

from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.memory.documents import DOCUMENT
from wellkept.storage.queries import passages, spaces
from wellkept.storage.rows import Selection
from wellkept.storage.transaction import Transaction

_PAGE = 20


def cut_documents(tx: Transaction) -> None:
    """No model is run, so each passage takes the vector of the old one that held its middle."""
    for owner, space in spaces.every_space(tx):
        own = tx.as_owner(owner)
        for row in Reader(own, space).scan(Selection(kind=DOCUMENT.name), expected=_PAGE):
            if not (old := passages.vectors_of(own, space, row.id)):
                continue
            draft, new = Draft.of(row), []
            for one, passage in zip(draft.analysed, draft.passages(row.id, {}), strict=True):
                middle = (one.start + one.end) // 2
                holder = old[max(bisect_right(old, middle, key=lambda each: each.start) - 1, 0)]
                new.append(passage._replace(vector=holder.vector, model=holder.model))
            passages.remove(own, space, [row.id])
            passages.add(own, space, old[0].version, new)
