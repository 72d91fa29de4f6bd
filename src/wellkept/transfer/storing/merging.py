"""Merging an export's items with those that a space already holds."""

import sys
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import TypeAlias

from wellkept.framework_state.sessions import EVENT, SESSION
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.history import HISTORY_KINDS
from wellkept.items.kinds import counters
from wellkept.items.known import Known
from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.summaries import SUMMARY
from wellkept.memory.facts.records import FACT
from wellkept.memory.learning.bookmarks import BOOKMARK
from wellkept.procedures.sql.kinds import PROCEDURE, version_id
from wellkept.storage.rows import Edge, Row, Selection
from wellkept.transfer.entries import Restore
from wellkept.transfer.reports import ADDED, UNCHANGED, UPDATED, Ledger
from wellkept.transfer.storing.derivations import Sources

_CHANGED_HERE = "item that has been changed here since the export"
_TAKEN = "item whose key or id belongs to another item here"
_MOVED = "summary of a conversation that goes on differently here"
_OTHER_SESSION = "event of a session whose id belongs to another session here"
_UNSUPPORTED = "item derived from something that is missing or has changed"
_EXPIRED = "item that has expired"
_WITHOUT_ITEM = "revision of an item that is missing"
_WITHOUT_VERSION = "procedure whose latest version is missing"
_PAGE = 1000

#: A kind and a parent, within which positions are counted: a conversation, say.
Series: TypeAlias = tuple[str, str]


class Merger:
    """Merges another store's items into one space, over any number of batches."""

    def __init__(self, ledger: Ledger, sources: Sources) -> None:
        #: How many items of each kind were added or replaced.
        self.written: Counter[str] = Counter()
        self._ledger, self._sources = ledger, sources
        self._had_facts: bool | None = None
        #: For each subject and predicate, the times and ids of the incoming facts.
        self._histories: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)
        #: Where other items hold the export's positions, the rest are appended, to keep order.
        self._displaced: set[Series] = set()
        #: For an id in the export, that of its stand-in: the item which has the same key here.
        self._stand_ins: dict[str, str] = {}
        self._with_stand_ins: set[Series] = set()
        #: The keys of the export's sessions that have stand-ins. Events name theirs by key.
        self._other_sessions: set[str | None] = set()

    def merge(self, batch: Batch, restores: Sequence[Restore]) -> None:
        """Put in the batch what the space should take, and count every outcome."""
        drafts = [restore.draft for restore in restores]
        positions = defaultdict(list)
        for draft in drafts:
            if draft.kind.counted_by and draft.position is not None:
                positions[draft.kind.name, draft.parent].append(draft.position)
        batch.want_to_put(drafts)
        batch.want_ids(_latest_version(draft) for draft in drafts if draft.kind is PROCEDURE)
        batch.want_ids(draft.parent for draft in drafts if draft.kind.name in HISTORY_KINDS)
        batch.want_scan(facts := Selection(kind=FACT.name), 1)
        taken = defaultdict(set, self._taken(batch, positions))
        if self._had_facts is None:
            self._had_facts = any(batch.scan(facts, limit=1))
        chosen, counting = list(self._choose(batch, restores, taken)), counters()
        self.written.update(draft.kind.name for draft in chosen)
        batch.put_many([draft for draft in chosen if draft.kind in counting])
        batch.put_many([d for d in chosen if d.kind not in counting], keep_positions=True)

    def unsettled(self) -> list[str]:
        """Returns the ids of the facts that may end others or be ended by them.

        Unchanged ones are included, since an earlier import may have been interrupted.
        """
        shared = (one for one in self._histories.values() if self._had_facts or len(one) > 1)
        return [id for history in shared for _, id in sorted(history)]

    def relinked(self, edges: Sequence[Edge]) -> list[Edge]:
        """Point the edges at the stand-ins. A stand-in is never given new sources."""
        kept = [edge for edge in edges if not edge.derived or self._still_holds(edge)]
        return repointed(kept, self._stand_ins)

    def _choose(
        self, reader: Reader, restores: Sequence[Restore], taken: dict[Series, set[int]]
    ) -> Iterator[Draft]:
        """Yields the drafts to write, each at a position that is free."""
        known, stored = self._stored(reader, [restore.draft for restore in restores])
        counting, keys = counters(), set[object]()
        written: dict[str | None, Draft] = {}
        for exported, old in zip(restores, stored, strict=True):
            supported = self._sources.supported(exported)
            restore = self._citing_stand_ins(supported or exported)
            draft = restore.draft
            if old and old.id != draft.id:
                self._stand_ins[str(draft.id)] = old.id
                self._with_stand_ins.add((old.kind, old.parent))
                if draft.kind is SESSION:
                    self._other_sessions.add(draft.key)
            if draft.kind in counting:  # Its items are counted as they arrive.
                draft = replace(draft, body={"count": old.body.get("count", 0) if old else 0})
                if old and old.kind == draft.kind.name:
                    # It never goes back, or it would give a position twice.
                    if (draft.position or 0) > (old.position or 0):
                        yield replace(draft, id=old.id)
                    self._sources.note(exported, old)
                    continue
            key = draft.kind, draft.parent, draft.key or (draft.id,)
            repeated = UNCHANGED if draft.id in written else _TAKEN if key in keys else None
            reason = self._reason_to_skip(draft, reader, written) or (
                None if supported else _UNSUPPORTED
            )
            outcome = reason or repeated or self._outcome(restore, old, known)
            self._position(draft, old, taken[draft.kind.name, draft.parent])
            if outcome in (ADDED, UPDATED):
                keys.add(key)
                written[draft.id] = draft
                yield replace(draft, id=old.id) if old and old.id != draft.id else draft
            self._sources.note(exported, written.get(draft.id, old))
            if not draft.kind.internal:
                self._ledger.count(outcome)
            if draft.kind is FACT:
                history = self._histories[draft.body["subject"], draft.body["predicate"]]
                history.append((draft.when, str(old.id if old and draft.key else draft.id)))

    def _stored(self, reader: Reader, drafts: Sequence[Draft]) -> tuple[Known, list[Row | None]]:
        """Look the drafts up, and return the stored item that each stands for."""
        known = reader.known(drafts)
        return known, list(map(known.match, drafts))

    def _still_holds(self, derivation: Edge) -> bool:
        return derivation.source not in self._stand_ins and derivation.target in self._sources

    def _citing_stand_ins(self, restore: Restore) -> Restore:
        """Make a fact cite the stand-ins of its sources, so that it is forgotten with them."""
        if restore.draft.kind is not FACT or not self._stand_ins:
            return restore
        body, here = restore.draft.body, self._stand_ins.get
        grounds = {
            name: [here(id, id) for id in body[name]] for name in ("message_ids", "premises")
        }
        body = body | grounds | {"rule_id": here(body["rule_id"], body["rule_id"])}
        return replace(restore, draft=replace(restore.draft, body=body))

    def _reason_to_skip(
        self, draft: Draft, reader: Reader, written: Container[str | None]
    ) -> str | None:
        is_history = draft.kind.name in HISTORY_KINDS
        if is_history and draft.parent not in written and reader.get(draft.parent) is None:
            return _WITHOUT_ITEM
        if draft.kind is EVENT and draft.parent in self._other_sessions:
            return _OTHER_SESSION
        if draft.kind is PROCEDURE and reader.get(_latest_version(draft)) is None:
            return _WITHOUT_VERSION
        # These two know their conversation's turns by position and by id.
        if draft.kind in (SUMMARY, BOOKMARK):
            turns = MESSAGE.name, str(draft.key)
            if turns in self._displaced or turns in self._with_stand_ins:
                return _MOVED
        return _EXPIRED if draft.expires_at and draft.expires_at <= reader.now else None

    def _position(self, draft: Draft, old: Row | None, taken: set[int]) -> None:
        if draft.kind.counted_by is None:
            return
        series = draft.kind.name, draft.parent
        if old is not None:
            if old.position != draft.position:
                self._displaced.add(series)
            draft.position = None
        elif series in self._displaced or draft.position is None or draft.position in taken:
            self._displaced.add(series)
            draft.position = None
        else:
            taken.add(draft.position)

    def _outcome(self, restore: Restore, old: Row | None, known: Known) -> str:
        draft = restore.draft
        if old is None:
            return ADDED
        if (old.kind, old.parent) != (draft.kind.name, draft.parent):
            return _TAKEN
        if (old.body_json, old.metadata_json) == (draft.body_json, draft.metadata_json) and (
            old.id != draft.id
            or (old.key, old.at, old.expires_at) == (draft.key, draft.when, draft.expires_at)
        ):
            return UNCHANGED
        by_key = draft.key and known.match(replace(draft, id=None))
        if old.id != draft.id or (by_key and by_key.id != old.id):
            return _TAKEN
        if draft.updated_at is None or draft.updated_at > old.updated_at:
            return UPDATED
        if draft.updated_at < old.updated_at:
            return _CHANGED_HERE
        return UPDATED if restore.edited or old.at != draft.when else UNCHANGED

    def _taken(self, reader: Reader, wanted: dict[Series, list[int]]) -> dict[Series, set[int]]:
        """Returns the positions that stored items hold in the range that each series wants."""
        scans = {}
        for (kind, parent), positions in wanted.items():
            first, last = min(positions), max(positions)
            selection = Selection(kind=kind, parent=parent, order="position", after=first - 1)
            reader.want_scan(selection, min(last - first + 1, _PAGE))
            rows = reader.scan(selection, limit=min(last - first + 1, sys.maxsize), expected=_PAGE)
            scans[kind, parent] = takewhile(last.__ge__, (row.position or 0 for row in rows))
        return {series: set(held) for series, held in scans.items()}


def repointed(edges: Sequence[Edge], ids: Mapping[str, str]) -> list[Edge]:
    """Returns the edges, with each end that has another id here replaced by that."""
    return [
        replace(e, source=ids.get(e.source, e.source), target=ids.get(e.target, e.target))
        for e in edges
    ]


def _latest_version(procedure: Draft) -> str:
    return version_id(str(procedure.id), procedure.body["latest"])
