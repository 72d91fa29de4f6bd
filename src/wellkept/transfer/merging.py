"""Deciding what of an export a space should take, given what it already holds."""

from collections import defaultdict
from collections.abc import Sequence, Set
from dataclasses import replace
from datetime import datetime
from typing import TypeAlias

from wellkept.framework_state.sessions import EVENT, SESSION
from wellkept.items.drafts import Draft
from wellkept.items.kinds import counters
from wellkept.items.known import Known
from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.conversations.summaries import SUMMARY
from wellkept.memory.copying import repointed
from wellkept.memory.facts.records import FACT
from wellkept.memory.learning.bookmarks import BOOKMARK
from wellkept.storage.rows import Edge, Row, Selection
from wellkept.transfer.derivations import Sources
from wellkept.transfer.entries import Restore
from wellkept.transfer.reports import ADDED, UNCHANGED, UPDATED, Ledger

_CHANGED_HERE = "item that has been changed here since the export"
_TAKEN = "item whose key or id belongs to another item here"
_MOVED = "summary of a conversation that goes on differently here"
_OTHER_SESSION = "event of a session whose id belongs to another session here"
_UNSUPPORTED = "item derived from something that is missing or has changed"
_EXPIRED = "item that has expired"

#: A kind and a parent, within which positions are counted: a conversation, say.
_Series: TypeAlias = tuple[str, str]


class Merger:
    """Serves one space, from the first of its items in a file to the last."""

    def __init__(self, reader: Reader, ledger: Ledger, sources: Sources) -> None:
        self._ledger, self._sources = ledger, sources
        self._had_facts = any(reader.scan(Selection(kind=FACT.name), limit=1))
        #: For each subject and predicate, the times and ids of the file's facts.
        self._histories: dict[tuple[str, str], list[tuple[datetime, str]]] = defaultdict(list)
        #: Where other items hold the export's positions, the rest are appended, to keep order.
        self._displaced: set[_Series] = set()
        #: For an id in the export, that of the item which has the same key here.
        self._stand_ins: dict[str, str] = {}
        self._with_stand_ins: set[_Series] = set()
        #: The keys of the export's sessions that have stand-ins. Events name theirs by key.
        self._other_sessions: set[str | None] = set()

    def choose(self, reader: Reader, restores: Sequence[Restore]) -> list[Draft]:
        """The drafts to write, each at a position that is free. Every outcome is counted."""
        drafts = [restore.draft for restore in restores]
        known, held = reader.known(drafts), _held_positions(reader, drafts)
        chosen: list[Draft] = []
        claimed: set[object] = set()
        written: dict[str | None, Draft] = {}
        for exported in restores:
            supported = self._sources.supported(exported)
            restore = self._regrounded(supported or exported)
            draft, old = restore.draft, known.match(restore.draft)
            if draft.kind in counters():  # Its items are counted as they arrive.
                draft = replace(draft, body={"count": old.body.get("count", 0) if old else 0})
            if old and old.id != draft.id:
                self._stand_ins[str(draft.id)] = old.id
                self._with_stand_ins.add((old.kind, old.parent))
                if draft.kind is SESSION:
                    self._other_sessions.add(draft.key)
            if old and _is_counter(draft, old):
                chosen += _raised(draft, old)
                self._sources.note(exported, old)
                continue
            objection = self._objection(draft, reader) or (None if supported else _UNSUPPORTED)
            outcome = objection or _outcome(restore, known, claimed)
            self._position(draft, old, held[draft.kind.name, draft.parent])
            if outcome in (ADDED, UPDATED):
                claimed.update((draft.id, draft.key and (draft.kind, draft.parent, draft.key)))
                chosen.append(draft)
                written[draft.id] = draft
            self._sources.note(exported, written.get(draft.id, old))
            if not draft.kind.internal:
                self._ledger.count(outcome)
        for fact in (draft for draft in drafts if draft.kind is FACT):
            history = self._histories[fact.body["subject"], fact.body["predicate"]]
            history.append((fact.when, str(fact.id)))
        return chosen

    def unsettled(self) -> list[str]:
        """The facts that may end others or be ended by them, history by history.

        Whatever their outcome, since a file may have been edited, or an import interrupted.
        """
        shared = (one for one in self._histories.values() if self._had_facts or len(one) > 1)
        return [id for history in shared for _, id in sorted(history)]

    def relinked(self, edges: Sequence[Edge]) -> list[Edge]:
        """Links lead to the stand-ins, but none of those comes to rest on anything new."""
        kept = [edge for edge in edges if not edge.derived or self._still_holds(edge)]
        return repointed(kept, self._stand_ins)

    def _still_holds(self, derivation: Edge) -> bool:
        return derivation.source not in self._stand_ins and derivation.target in self._sources

    def _regrounded(self, restore: Restore) -> Restore:
        """A fact rests on the stand-ins of its grounds, so that it goes when they are forgotten."""
        if restore.draft.kind is not FACT or not self._stand_ins:
            return restore
        body, here = restore.draft.body, self._stand_ins.get
        grounds = {
            name: [here(id, id) for id in body[name]] for name in ("message_ids", "premises")
        }
        body = body | grounds | {"rule_id": here(body["rule_id"], body["rule_id"])}
        return replace(restore, draft=replace(restore.draft, body=body))

    def _objection(self, draft: Draft, reader: Reader) -> str | None:
        if draft.kind is EVENT and draft.parent in self._other_sessions:
            return _OTHER_SESSION
        # These two know their conversation's turns by position and by id.
        if draft.kind in (SUMMARY, BOOKMARK):
            turns = MESSAGE.name, str(draft.key)
            if turns in self._displaced or turns in self._with_stand_ins:
                return _MOVED
        return _EXPIRED if draft.expires_at and draft.expires_at <= reader.now else None

    def _position(self, draft: Draft, old: Row | None, held: set[int | None]) -> None:
        if draft.kind.counted_by is None:
            return
        series = draft.kind.name, draft.parent
        if old is not None:
            if old.position != draft.position:
                self._displaced.add(series)
            draft.position = None
        elif series in self._displaced or draft.position is None or draft.position in held:
            self._displaced.add(series)
            draft.position = None
        else:
            held.add(draft.position)


def _outcome(restore: Restore, known: Known, claimed: Set[object]) -> str:
    draft = restore.draft
    if draft.id in claimed:
        return UNCHANGED
    if (draft.kind, draft.parent, draft.key) in claimed:
        return _TAKEN
    if (old := known.match(draft)) is None:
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


def _is_counter(draft: Draft, old: Row) -> bool:
    return old.kind == draft.kind.name and draft.kind in counters()


def _raised(draft: Draft, old: Row) -> list[Draft]:
    """A counter never goes back, or it would give a position twice."""
    if (draft.position or 0) <= (old.position or 0):
        return []
    return [replace(draft, id=old.id)]


def _held_positions(reader: Reader, drafts: Sequence[Draft]) -> dict[_Series, set[int | None]]:
    wanted = defaultdict(list)
    for draft in drafts:
        if draft.kind.counted_by and draft.position is not None:
            wanted[draft.kind.name, draft.parent].append(draft.position)
    held: dict[_Series, set[int | None]] = defaultdict(set)
    for (kind, parent), positions in wanted.items():
        first, last = min(positions), max(positions)
        for row in reader.scan(
            Selection(kind=kind, parent=parent, order="position", after=first - 1)
        ):
            if (row.position or 0) > last:
                break
            held[kind, parent].add(row.position)
    return held
