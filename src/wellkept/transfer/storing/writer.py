"""Storing what readers yield, a batch at a time. Each batch commits, so a rerun resumes."""

from collections import defaultdict
from collections.abc import Sequence

from wellkept import limits
from wellkept.common.chunking import chunks
from wellkept.errors import Conflict, InvalidInput
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.store import Space, Store
from wellkept.memory.facts.records import settle
from wellkept.procedures.sql.kinds import PARTS, PROCEDURE, remove_parts
from wellkept.storage.queries import spaces
from wellkept.storage.scratch import Scratch
from wellkept.threads import transfer as threads
from wellkept.transfer.entries import (
    Add,
    Branch,
    Broken,
    Done,
    Entry,
    Relate,
    Remark,
    Restore,
    Skip,
    Thread,
    Understood,
)
from wellkept.transfer.options import Place
from wellkept.transfer.reports import ADDED, UNCHANGED, Ledger
from wellkept.transfer.storing.derivations import Sources
from wellkept.transfer.storing.merging import Merger
from wellkept.transfer.storing.planner import plan

_BATCH_ENTRIES = 1000
# While it is planned, a batch takes about ten times its size in memory.
_BATCH_CHARACTERS = 256 * limits.KIB
_FOREIGN = "entry in a namespace that belongs to another user here"


class Writer:
    """Gathers entries into batches, one for each space. A dry run plans them and applies none."""

    def __init__(self, store: Store, ledger: Ledger, dry_run: bool) -> None:
        self._store, self._ledger, self._dry_run = store, ledger, dry_run
        self._waiting: dict[Place, list[Add | Branch | Relate]] = defaultdict(list)
        self._count = self._characters = 0
        self._mergers: dict[Place, Merger] = {}
        self._namespace_users: dict[tuple[str, str], str] = {}
        self._scratch = Scratch()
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
            case Add() | Branch() | Relate():
                self._hold(entry)
            case Thread():
                self.take(self._load(entry), label)
            case Done(added, already_there):
                self._ledger.count(ADDED, added)
                self._ledger.count(UNCHANGED, already_there)
            case Skip(reason, count):
                self._ledger.count(reason, count)
            case Remark(text):
                self._ledger.remarks.append(f"{label}: {text}")
            case Understood(text):
                self._ledger.understood.append(f"{label}: {text}")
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
        self._scratch.close()

    def _remove_headless_parts(self) -> None:
        """Remove the versions of the procedures that were skipped, which nothing could reach."""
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

    def _hold(self, entry: Add | Branch | Relate) -> None:
        place = entry.place
        self._waiting[place].append(entry)
        if isinstance(entry, Restore) and place not in self._mergers:
            self._mergers[place] = Merger(self._ledger, Sources(place, self._scratch))
        drafts = _drafts(entry)
        self._characters += sum(len(draft.body_json) + len(draft.metadata_json) for draft in drafts)
        self._count += len(drafts) or 1
        if self._count >= _BATCH_ENTRIES or self._characters >= _BATCH_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        for place, entries in self._waiting.items():
            space, drafts = self._space(place), [d for entry in entries for d in _drafts(entry)]
            with space.dry_run(self._scratch) if self._dry_run else space.write(drafts) as batch:
                if self._claim(batch, place):
                    plan(batch, entries, self._mergers.get(place), self._ledger)
                else:
                    self._ledger.count(_FOREIGN, len(entries))
        self._waiting.clear()
        self._count = self._characters = 0

    def _space(self, place: Place) -> Space:
        return Space(self._store, place.owner, place.space)

    def _claim(self, batch: Batch, place: Place) -> bool:
        """Record whose a namespace is. Returns False if it is someone else's here."""
        if place.user is None:
            return True
        earlier = self._namespace_users.setdefault((place.owner, place.space), place.user)
        if (spaces.assigned_user(batch.tx, place.space) or earlier) != place.user:
            return False
        if not self._dry_run:
            spaces.assign_user(batch.tx, place.space, place.user)
        return True

    def _load(self, thread: Thread) -> Done | Skip | Broken:
        given = thread.record, thread.parts, thread.user
        try:
            with self._store.storage.administer(writing=not self._dry_run) as tx:
                if self._dry_run:
                    counts = threads.dry_run(tx, *given, self._scratch)
                else:
                    counts = threads.load(tx, *given)
        except Conflict:
            return Skip(f"thread {thread.record['id']!r}, which belongs to another user here")
        except InvalidInput as error:
            return Broken(thread.where, error.with_traceback(None))
        return Done(counts["added"], counts["present"])


def _drafts(entry: Add | Branch | Relate) -> Sequence[Draft]:
    if isinstance(entry, Branch):
        return entry.drafts
    return [entry.draft] if isinstance(entry, Add) else []
