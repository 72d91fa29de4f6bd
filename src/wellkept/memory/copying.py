"""Merging items from a space of one store into a space of another."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory.conversations.summaries import SUMMARY
from wellkept.memory.entities.graph import identity
from wellkept.memory.facts.records import FACT, settle
from wellkept.storage.rows import Edge, Row


def copy_items(
    space: Space, rows: Sequence[Row], edges: Sequence[Edge], copied: Sequence[Row]
) -> Counter[str]:
    """Copy all or nothing, and count by kind. Of two with one id or key, the newer wins.

    The rows that were `copied` before are not written, but edges and summaries may refer to them.
    """
    summaries = [row for row in rows if row.kind == SUMMARY.name]
    others = [row for row in rows if row.kind != SUMMARY.name]
    drafts, counts = list(map(_draft, others)), Counter[str]()
    earlier = list(map(_draft, copied))
    with space.write(drafts) as batch:
        merged = _merge(batch, drafts, counts)
        stored = _counterparts(batch, earlier) | merged
        # A summary knows its turns by position. If they differ here, it will be made anew.
        differing = {
            row.parent
            for row in (*others, *copied)
            if (here := stored.get(row.id)) is None
            or (here.position, here.body_json) != (row.position, row.body_json)
        }
        _merge(batch, [_draft(row) for row in summaries if row.parent not in differing], counts)
        _link(batch, edges, {id: row.id for id, row in stored.items()})
        settle(batch, [row for row in merged.values() if row.kind == FACT.name])
    return counts


def _draft(row: Row) -> Draft:
    return replace(
        Draft.of(row), position=row.position, created_at=row.created_at, updated_at=row.updated_at
    )


def _counterparts(reader: Reader, drafts: Sequence[Draft]) -> dict[str, Row]:
    """For each draft's id, the row that has that id, or else its key or its text."""
    # Nodes don't date their notes, so the same text is the same note whenever it was stored.
    nameless = [replace(draft, id=None, at=None) for draft in drafts]
    known = reader.known([*drafts, *nameless])
    return {
        str(draft.id): row
        for draft, alike in zip(drafts, nameless, strict=True)
        if (row := known.match(draft) or known.match(alike))
    }


def _merge(batch: Batch, drafts: Sequence[Draft], counts: Counter[str]) -> dict[str, Row]:
    """For each draft's id, the row that stands for it now."""
    stored, newer = _counterparts(batch, drafts), {}
    for draft in drafts:
        if (old := stored.get(str(draft.id))) is None:
            newer[str(draft.id)] = draft
        elif draft.updated_at and draft.updated_at > old.updated_at:
            newer[str(draft.id)] = replace(draft, id=old.id, position=None)
    counts.update(draft.kind.name for draft in newer.values())
    return stored | dict(zip(newer, batch.put_many(list(newer.values())), strict=True))


def _link(batch: Batch, edges: Sequence[Edge], ids: Mapping[str, str]) -> None:
    moved = repointed(edges, ids)
    there = batch.get_many(sorted({id for edge in moved for id in (edge.source, edge.target)}))
    batch.link(new_edges(batch, [e for e in moved if {e.source, e.target} <= there.keys()]))


def repointed(edges: Sequence[Edge], ids: Mapping[str, str]) -> list[Edge]:
    """The edges, with each end that has another id here replaced by that."""
    return [
        replace(e, source=ids.get(e.source, e.source), target=ids.get(e.target, e.target))
        for e in edges
    ]


def new_edges(reader: Reader, edges: Sequence[Edge]) -> list[Edge]:
    """Those that the space lacks, each once. A link that is here stays as it is."""
    stored: set[tuple[str, str, str]] = set()
    for derived in (False, True):
        ends = ((edge.source, edge.target) for edge in edges if edge.derived == derived)
        stored.update(map(identity, reader.edges_between(ends, derived=derived)))
    first = {identity(edge): edge for edge in reversed(edges)}
    return [edge for name, edge in reversed(first.items()) if name not in stored]
