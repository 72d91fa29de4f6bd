"""Which of an export's derived items still have their sources, word for word."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from wellkept.items.drafts import Draft
from wellkept.items.kinds import counters
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.summaries import SUMMARY
from wellkept.memory.entities.entities import ENTITY
from wellkept.memory.entities.learned import stated_part
from wellkept.memory.facts.records import FACT, premises_of
from wellkept.memory.learning.bookmarks import BOOKMARK
from wellkept.storage.digests import digest
from wellkept.storage.rows import Row
from wellkept.storage.scratch import Scratch
from wellkept.transfer.entries import Entry, Relate, Restore
from wellkept.transfer.options import Place

_CLAIM = ("subject", "predicate", "object", "confidence", "domain", "ended_at")


class Sources:
    """The items of an exported space that are stored here with the same content."""

    def __init__(self, place: Place, scratch: Scratch) -> None:
        # Nearly all do, so they are noted on disk, and only the exceptions in memory.
        self._place, self._confirmed = place, scratch
        self._contradicted: set[str] = set()
        #: For each conversation, how many of its exported messages are not confirmed.
        self.unconfirmed: Counter[str] = Counter()

    def __contains__(self, id: str) -> bool:
        return id not in self._contradicted and self._name(id) in self._confirmed

    def note(self, restore: Restore, kept: Row | Draft | None) -> None:
        """Compare an exported item with what the store will hold in its place, if anything."""
        draft, id = restore.draft, str(restore.draft.id)
        if draft.kind is MESSAGE.counted_by:
            self.unconfirmed[str(draft.key)] = draft.body.get("count", 0)
        if draft.kind in counters() or (not restore.edited and kept and _agree(draft, kept)):
            self._contradicted.discard(id)
            self._confirmed.count(self._name(id))
            if draft.kind is MESSAGE:
                self.unconfirmed[draft.parent] -= 1
        else:
            self._contradicted.add(id)

    def supported(self, restore: Restore) -> Restore | None:
        """Returns the item without its changed sources, or None if it lacks those it needs.

        What was learned needs one of its messages. What was inferred or summed up needs all.
        """
        draft = restore.draft
        if draft.kind in (SUMMARY, BOOKMARK):
            return None if self.unconfirmed[str(draft.key)] else restore
        if not all(id in self for id in _premises(draft)):
            return None
        linked = [edge.target for edge in restore.derivations]
        cited = draft.body["message_ids"] if draft.kind is FACT else linked
        if draft.kind is ENTITY and not draft.body.get("learned"):
            cited = [e.target for e in restore.derivations if not e.properties.get("borrowed")]
        if cited and not self._contradicted.isdisjoint(set(linked).difference(cited)):
            return None  # It borrows words that are gone.
        standing = [id for id in cited if id in self]
        if draft.kind is ENTITY and draft.body.get("learned") and not standing:
            return replace(restore, draft=replace(draft, body=stated_part(draft.body)))
        if cited and not standing:
            return None
        if draft.kind is FACT and standing != cited:
            body = draft.body | {"message_ids": standing}
            return replace(restore, draft=replace(draft, body=body))
        return restore

    def _name(self, id: str) -> str:
        return digest(repr((self._place, id)))


def premises_first(entries: Iterable[Entry]) -> Iterator[Entry]:
    """Hold a space's inferred facts back until its other items have passed."""
    held: list[Restore] = []
    for entry in entries:
        elsewhere = held and isinstance(entry, Restore) and entry.place != held[0].place
        if elsewhere or (held and isinstance(entry, Relate)):
            yield from _sorted(held)
            held = []
        if isinstance(entry, Restore) and _premises(entry.draft):
            held.append(entry)
        else:
            yield entry
    yield from _sorted(held)


def _sorted(inferred: list[Restore]) -> list[Restore]:
    graph = {str(restore.draft.id): _premises(restore.draft) for restore in inferred}
    try:
        rank = {id: n for n, id in enumerate(TopologicalSorter(graph).static_order())}
    except CycleError:  # Only an edited export has one, and none of its facts will be supported.
        return inferred
    return sorted(inferred, key=lambda restore: rank[str(restore.draft.id)])


def _premises(draft: Draft) -> list[str]:
    return premises_of(draft.body) if draft.kind is FACT else []


def _agree(draft: Draft, kept: Row | Draft) -> bool:
    if draft.kind is FACT:  # One that has gained or lost a citation claims the same.
        same_claim = all(draft.body[part] == kept.body.get(part) for part in _CLAIM)
        return same_claim and draft.at == kept.at
    return draft.body == kept.body
