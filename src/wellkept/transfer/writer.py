"""Storing what readers yield, a batch at a time. Each batch commits, so a rerun resumes."""

from collections import defaultdict

from wellkept import limits
from wellkept.items.drafts import Draft
from wellkept.items.store import Space, Store
from wellkept.transfer.entries import Add, Broken, Entry, Place, Skip
from wellkept.transfer.reports import Ledger

_BATCH_ITEMS = 1000
_BATCH_CHARACTERS = 2 * limits.MIB


class Writer:
    def __init__(self, store: Store, ledger: Ledger, dry_run: bool) -> None:
        self._store, self._ledger, self._dry_run = store, ledger, dry_run
        self._waiting: dict[Place, list[Draft]] = defaultdict(list)
        self._count = self._characters = 0

    def take(self, entry: Entry, label: str) -> None:
        match entry:
            case Add(place, draft):
                self._waiting[place].append(draft)
                self._count += 1
                self._characters += len(draft.body_json) + len(draft.metadata_json)
                if self._count >= _BATCH_ITEMS or self._characters >= _BATCH_CHARACTERS:
                    self.flush()
            case Skip(reason, count):
                self._ledger.reasons[reason] += count
            case Broken(where, error):
                self._ledger.broken(f"{label}, {where}", error)

    def flush(self) -> None:
        for place, drafts in self._waiting.items():
            space = Space(self._store, place.owner, place.space)
            if self._dry_run:
                with space.read() as reader:
                    new = len(reader.unstored(drafts))
                self._ledger.outcomes.update(added=new, unchanged=len(drafts) - new)
            else:
                with space.write(drafts) as batch:
                    batch.put_many(drafts)
                self._ledger.outcomes += batch.outcomes
        self._waiting.clear()
        self._count = self._characters = 0
