"""Storing what readers yield, a batch at a time. Each batch commits, so a rerun resumes."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from wellkept import limits
from wellkept.common.chunking import chunks
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import counters
from wellkept.items.reader import Reader
from wellkept.items.store import Space, Store
from wellkept.memory.conversations.messages import MESSAGE
from wellkept.memory.copying import new_edges, repointed
from wellkept.memory.facts.records import settle
from wellkept.procedures.records import PARTS, PROCEDURE, remove_parts, version_id
from wellkept.storage.digests import digest
from wellkept.storage.disk_counter import Sightings
from wellkept.storage.queries import spaces
from wellkept.storage.rows import Edge
from wellkept.transfer.derivations import Sources
from wellkept.transfer.entries import Add, Broken, Done, Entry, Relate, Remark, Restore, Skip
from wellkept.transfer.merging import Merger
from wellkept.transfer.options import Place
from wellkept.transfer.reports import ADDED, UNCHANGED, UPDATED, Ledger

_BATCH_ENTRIES = 1000
_BATCH_CHARACTERS = 2 * limits.MIB
_DANGLING = "link to something that is not there"
_FOREIGN = "entry in a namespace that belongs to another user here"
_WITHOUT_VERSION = "procedure whose latest version is missing"


@dataclass
class _Waiting:
    drafts: list[Draft] = field(default_factory=list)
    restores: list[Restore] = field(default_factory=list)
    links: list[Relate] = field(default_factory=list)


class Writer:
    """A dry run reads where it would write, and notes on the side what it would have added."""

    def __init__(self, store: Store, ledger: Ledger, dry_run: bool) -> None:
        self._store, self._ledger, self._dry_run = store, ledger, dry_run
        self._waiting: dict[Place, _Waiting] = defaultdict(_Waiting)
        self._count = self._characters = 0
        self._mergers: dict[Place, Merger] = {}
        self._imagined, self._confirmed = Sightings(), Sightings()
        # A procedure can't be read without its latest version, so it is written after that.
        self._procedures: list[Restore] = []
        self._with_parts: dict[Place, set[str]] = defaultdict(set)

    def take(self, entry: Entry, label: str) -> None:
        match entry:
            case Restore(draft=draft) if draft.kind is PROCEDURE:
                self._procedures.append(entry)
            case Restore(draft=draft) if draft.kind in PARTS:
                self._with_parts[entry.place].add(draft.parent)
                self._hold(entry)
            case Add() | Relate():
                self._hold(entry)
            case Done(added, already_there):
                self._ledger.count(ADDED, added)
                self._ledger.count(UNCHANGED, already_there)
            case Skip(reason, count):
                self._ledger.count(reason, count)
            case Remark(text):
                self._ledger.remarks.append(f"{label}: {text}")
            case Broken(where, error):
                self._ledger.broken(f"{label}, {where}", error)

    def finish(self) -> None:
        self._flush()
        for procedure in self._procedures:
            self._hold(procedure)
        self._flush()
        if not self._dry_run:
            self._remove_headless_parts()
            self._settle_facts()

    def close(self) -> None:
        self._imagined.close()
        self._confirmed.close()

    def _remove_headless_parts(self) -> None:
        """Nothing could read or delete the versions of a procedure that was passed over."""
        for place, procedures in self._with_parts.items():
            for ids in chunks(sorted(procedures)):
                with self._space(place).write() as batch:
                    heads = batch.get_many(ids).values()
                    remove_parts(
                        batch, set(ids) - {h.id for h in heads if h.kind == PROCEDURE.name}
                    )

    def _settle_facts(self) -> None:
        for place, merger in self._mergers.items():
            for ids in chunks(merger.unsettled()):
                with self._space(place).write() as batch:
                    settle(batch, batch.get_many(ids).values())

    def _hold(self, entry: Add | Relate) -> None:
        waiting = self._waiting[entry.place]
        if isinstance(entry, Relate):
            waiting.links.append(entry)
        else:
            self._characters += len(entry.draft.body_json) + len(entry.draft.metadata_json)
            if isinstance(entry, Restore):
                waiting.restores.append(entry)
            else:
                waiting.drafts.append(entry.draft)
        self._count += 1
        if self._count >= _BATCH_ENTRIES or self._characters >= _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        for place, waiting in self._waiting.items():
            with self._open(place, waiting) as reader:
                if not _claim(reader, place):
                    self._ledger.count(_FOREIGN, len(waiting.restores) + len(waiting.links))
                    continue
                self._add(reader, place, waiting.drafts)
                self._restore(reader, place, waiting.restores)
                self._link(reader, place, waiting.links)
        self._waiting.clear()
        self._count = self._characters = 0

    def _space(self, place: Place) -> Space:
        return Space(self._store, place.owner, place.space)

    def _open(self, place: Place, waiting: _Waiting) -> AbstractContextManager[Reader]:
        space = self._space(place)
        if self._dry_run:
            return space.read()
        return space.write([*waiting.drafts, *(restore.draft for restore in waiting.restores)])

    def _add(self, reader: Reader, place: Place, drafts: Sequence[Draft]) -> None:
        _keep_namesakes(reader, [draft for draft in drafts if draft.kind is MESSAGE and draft.at])
        _leave_in_place(reader, [draft for draft in drafts if draft.position is not None])
        if isinstance(reader, Batch):
            reader.put_many(drafts)
            self._ledger.outcomes.update(reader.outcomes)
            return
        known = reader.known(drafts)
        for draft in drafts:
            name = draft.kind.name, draft.parent, draft.key or draft.name
            content = draft.body_json, draft.metadata_json, draft.at
            met, met_alike = self._imagine(place, *name), self._imagine(place, *name, *content)
            old = known.match(draft)
            if met_alike or (old and draft.changes_nothing_in(old)):
                self._ledger.count(UNCHANGED)
            else:
                self._ledger.count(UPDATED if old or met else ADDED)

    def _restore(self, reader: Reader, place: Place, restores: Sequence[Restore]) -> None:
        if not restores:
            return
        if place not in self._mergers:
            self._mergers[place] = Merger(reader, self._ledger, Sources(place, self._confirmed))
        whole = [restore for restore in restores if self._is_whole(reader, place, restore.draft)]
        self._ledger.count(_WITHOUT_VERSION, len(restores) - len(whole))
        chosen = self._mergers[place].choose(reader, whole)
        if isinstance(reader, Batch):
            counting = counters()
            reader.put_many([draft for draft in chosen if draft.kind in counting])
            reader.put_many([d for d in chosen if d.kind not in counting], keep_positions=True)
            # In the same commit, or an interruption would leave items that outlive their sources.
            self._link(reader, place, [Relate(place, e) for one in whole for e in one.derivations])
        else:
            for draft in chosen:
                self._imagine(place, draft.id)

    def _is_whole(self, reader: Reader, place: Place, draft: Draft) -> bool:
        if draft.kind is not PROCEDURE:
            return True
        latest = version_id(str(draft.id), draft.body["latest"])
        return reader.get(latest) is not None or self._was_imagined(place, latest)

    def _link(self, reader: Reader, place: Place, links: Sequence[Relate]) -> None:
        edges = self._resolved(reader, place, links)
        new = new_edges(reader, edges)
        given, whole, added = (
            sum(not edge.derived for edge in some)
            for some in ([link.edge for link in links], edges, new)
        )
        self._ledger.count(_DANGLING, given - whole)
        self._ledger.count(UNCHANGED, whole - added)
        self._ledger.count(ADDED, added)
        if isinstance(reader, Batch):
            reader.link(new)

    def _resolved(self, reader: Reader, place: Place, links: Sequence[Relate]) -> list[Edge]:
        """The links whose ends are both there, with ids for ends."""
        edges = []
        for kind in dict.fromkeys(link.keys_of for link in links):
            given = [link.edge for link in links if link.keys_of is kind]
            if kind is None and place in self._mergers:
                given = self._mergers[place].relinked(given)
            ends = sorted({end for edge in given for end in (edge.source, edge.target)})
            rows = reader.by_keys(kind, ends) if kind else reader.get_many(ends)
            prefix = (kind.name, "") if kind else ()
            ids = {end: end for end in ends if self._was_imagined(place, *prefix, end)}
            ids |= {end: row.id for end, row in rows.items()}
            edges += repointed([e for e in given if e.source in ids and e.target in ids], ids)
        return edges

    def _imagine(self, *thing: object) -> bool:
        return self._imagined.count(digest(repr(thing))) > 0

    def _was_imagined(self, *thing: object) -> bool:
        return self._dry_run and digest(repr(thing)) in self._imagined


def _claim(reader: Reader, place: Place) -> bool:
    """Record whose a namespace is, unless it is someone else's here."""
    if place.user is None:
        return True
    if spaces.assigned_user(reader.tx, place.space) not in (None, place.user):
        return False
    if isinstance(reader, Batch):
        spaces.assign_user(reader.tx, place.space, place.user)
    return True


def _keep_namesakes(reader: Reader, messages: Sequence[Draft]) -> None:
    """Logs count their ids from 1. Other words at another time are no edit of what is here."""
    known = reader.known(messages)
    for draft in messages:
        if (old := known.match(draft)) and old.at != draft.at and old.body != draft.body:
            draft.key = digest(f"{draft.key} {draft.when.isoformat()}")


def _leave_in_place(reader: Reader, positioned: Sequence[Draft]) -> None:
    """A source's position is only a wish. An item that is here has been given one already."""
    known = reader.known(positioned)
    for draft in filter(known.match, positioned):
        draft.position = None
