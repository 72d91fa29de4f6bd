"""Deciding what a batch of entries changes in a space.

An import, its dry run and a copy all decide here. They differ only in the batch that they pass.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, time

from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.withholding import as_given
from wellkept.storage.digests import digest
from wellkept.storage.rows import Edge, Row
from wellkept.transfer.entries import Add, AddOnce, Branch, Relate, Restore
from wellkept.transfer.reports import ADDED, UNCHANGED, Ledger
from wellkept.transfer.storing.branches import follow
from wellkept.transfer.storing.merging import Merger, repointed

_DANGLING = "link to something that is not there"
#: What is added to the key of a message whose id is taken, if need be one after the other.
_KEY_SUFFIXES: list[Callable[[Draft], str]] = [
    lambda draft: draft.when.astimezone(UTC).isoformat() if draft.at else "",
    lambda draft: draft.body_json,
]


def plan(
    batch: Batch, entries: Sequence[Add | Branch | Relate], merger: Merger | None, ledger: Ledger
) -> None:
    """Put the entries in the batch, and count the outcomes. Any `Restore` needs a merger."""
    restores = [entry for entry in entries if isinstance(entry, Restore)]
    links = [entry for entry in entries if isinstance(entry, Relate)]
    # In the same commit as their items, or an interruption would let those outlive their sources.
    links += (Relate(one.place, edge) for one in restores for edge in one.derivations)
    by_id = [link.edge for link in links if link.keys_of is None]
    batch.want_ids(_ends(by_id))
    _want_edges(batch, by_id)
    repeated = [entry.draft for entry in entries if isinstance(entry, AddOnce)]
    batch.want_to_put(repeated)
    # What is past the policy's limits is stored and then swept, so that what it taught can stay.
    batch.retention.suspend()
    follow(batch, [entry for entry in entries if isinstance(entry, Branch)], ledger)
    drafts = [entry.draft for entry in entries if type(entry) is Add]
    _add(batch, drafts + _firsts(batch, repeated, ledger), ledger)
    if merger and restores:
        merger.merge(batch, restores)
    _link(batch, links, merger, ledger)


def _add(batch: Batch, drafts: Sequence[Draft], ledger: Ledger) -> None:
    _rekey_collisions(batch, [draft for draft in drafts if draft.kind is MESSAGE])
    positioned = [draft for draft in drafts if draft.position is not None]
    for draft in filter(batch.known(positioned).match, positioned):
        draft.position = None  # A stored item keeps the position that it was given.
    batch.put_many(drafts)
    ledger.outcomes.update(batch.outcomes)


def _firsts(reader: Reader, drafts: Sequence[Draft], ledger: Ledger) -> list[Draft]:
    """Returns the drafts whose key is new, and counts the others as unchanged."""
    known, firsts = reader.known(drafts), dict[str | None, Draft]()
    for draft in drafts:
        if not known.match(draft):
            firsts.setdefault(draft.key, draft)
    ledger.count(UNCHANGED, len(drafts) - len(firsts))
    return list(firsts.values())


def _rekey_collisions(reader: Reader, messages: Sequence[Draft]) -> None:
    """Give a new key to each message whose id another has. Logs often count their ids from 1."""
    for suffix in _KEY_SUFFIXES:
        known = reader.known(messages)
        first = {(draft.parent, draft.key): draft for draft in reversed(messages)}
        messages = [d for d in messages if _collide(d, known.match(d) or first[d.parent, d.key])]
        for draft in messages:
            draft.key = digest(f"{draft.key} {suffix(draft)}")


def _collide(new: Draft, old: Row | Draft) -> bool:
    """Whether two messages with one id are different ones, and not a message and its edit."""
    same_moment = new.at is not None and new.at == old.at and new.when.time() != time.min
    same_speaker = all(new.body.get(field) == old.body.get(field) for field in ("role", "name"))
    return not (same_moment and same_speaker) and new.body != as_given(old.body)


def _link(batch: Batch, links: Sequence[Relate], merger: Merger | None, ledger: Ledger) -> None:
    """Add the links whose ends are both there. A link that is stored already stays as it is."""
    edges = []
    for kind in dict.fromkeys(link.keys_of for link in links):
        given = [link.edge for link in links if link.keys_of is kind]
        if merger and kind is None:
            given = merger.relinked(given)
        rows = batch.by_keys(kind, _ends(given)) if kind else batch.get_many(_ends(given))
        ids = {end: row.id for end, row in rows.items()}
        edges += repointed([e for e in given if e.source in ids and e.target in ids], ids)
    _want_edges(batch, edges)
    seen = {
        stored.identity
        for derived in (False, True)
        for stored in batch.edges_between(_pairs(edges, derived), derived=derived)
    }
    for edge in edges:
        if is_new := edge.identity not in seen:
            seen.add(edge.identity)
            batch.link([edge])
        if not edge.derived:
            ledger.count(ADDED if is_new else UNCHANGED)
    stated = sum(not link.edge.derived for link in links)
    ledger.count(_DANGLING, stated - len(_pairs(edges, derived=False)))


def _want_edges(reader: Reader, edges: Sequence[Edge]) -> None:
    for derived in (False, True):
        reader.want_edges_between(_pairs(edges, derived), derived=derived)


def _pairs(edges: Sequence[Edge], derived: bool) -> list[tuple[str, str]]:
    return [(edge.source, edge.target) for edge in edges if edge.derived == derived]


def _ends(edges: Sequence[Edge]) -> list[str]:
    return sorted({end for edge in edges for end in (edge.source, edge.target)})
