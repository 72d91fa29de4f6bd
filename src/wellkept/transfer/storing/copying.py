"""Copying items from a space of one open store into a space of another."""

from collections import Counter
from collections.abc import Sequence, Set
from contextlib import closing
from dataclasses import replace

from wellkept.items.drafts import Draft
from wellkept.items.known import Known
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory.conversations.messages import CONVERSATION, MESSAGE
from wellkept.memory.facts.records import settle
from wellkept.storage.rows import Edge, Row
from wellkept.storage.scratch import Scratch
from wellkept.transfer.entries import Add, Relate, Restore
from wellkept.transfer.options import Place
from wellkept.transfer.reports import ADDED, UNCHANGED, UPDATED, Ledger
from wellkept.transfer.storing.derivations import Sources, premises_first
from wellkept.transfer.storing.merging import Merger, Series
from wellkept.transfer.storing.planner import plan


def copy_items(
    space: Space, rows: Sequence[Row], edges: Sequence[Edge], copied: Set[str]
) -> Counter[str]:
    """Copy all or nothing, and count by kind.

    The rows whose ids were `copied` before are not written, but others may refer to them.
    """
    place = Place(space.owner, space.name)
    messages_first = sorted(rows, key=lambda row: (row.kind != MESSAGE.name, row.id))
    restores = [Restore(place, _draft(row), edited=False) for row in messages_first]
    entries = [*premises_first(restores), *(Relate(place, edge) for edge in edges)]
    drafts = [one.draft for one in restores if one.draft.id not in copied]
    with closing(Scratch()) as confirmed, space.write(drafts) as batch:
        sources = Sources(place, confirmed)
        sources.unconfirmed.update(row.parent for row in rows if row.kind == MESSAGE.name)
        merger = _NewerWins(ledger := Ledger(), sources, copied)
        plan(batch, [e for e in entries if isinstance(e, Add | Relate)], merger, ledger)
        settle(batch, batch.get_many(merger.unsettled()).values())
    return merger.written


class _NewerWins(Merger):
    """Both stores were written by one program, so a key names the same item in both."""

    def __init__(self, ledger: Ledger, sources: Sources, copied: Set[str]) -> None:
        super().__init__(ledger, sources)
        self._copied = copied

    def _stored(self, reader: Reader, drafts: Sequence[Draft]) -> tuple[Known, list[Row | None]]:
        # Nodes don't date their notes, so the same text is the same note whenever it was stored.
        undated = [replace(draft, id=None, at=None) for draft in drafts]
        known = reader.known([*drafts, *undated])
        pairs = zip(drafts, undated, strict=True)
        return known, [known.match(draft) or known.match(alike) for draft, alike in pairs]

    def _outcome(self, restore: Restore, old: Row | None, known: Known) -> str:
        draft = restore.draft
        if draft.id in self._copied or (old and old.updated_at >= (draft.updated_at or old.at)):
            return UNCHANGED
        return UPDATED if old else ADDED

    def _taken(self, reader: Reader, wanted: dict[Series, list[int]]) -> dict[Series, set[int]]:
        """New messages go after all that a conversation has ever had, never into a gap."""
        stored = reader.by_keys(CONVERSATION, [parent for _, parent in wanted])
        ends = {name: row.position or 0 for name, row in stored.items()}
        return {one: {p for p in wanted[one] if p < ends.get(one[1], 0)} for one in wanted}


def _draft(row: Row) -> Draft:
    return replace(
        Draft.of(row), position=row.position, created_at=row.created_at, updated_at=row.updated_at
    )
