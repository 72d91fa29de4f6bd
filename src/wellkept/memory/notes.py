"""Notes: short texts that stand on their own."""

import builtins
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from operator import itemgetter
from typing import Any, Self

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.kinds import Item, Kind
from wellkept.items.known import Known
from wellkept.items.reader import Reader
from wellkept.memory.conversations import echoes
from wellkept.storage.digests import digest
from wellkept.storage.rows import Row, Selection

# Only pinned notes have a position, so the index of positions finds them.
_PINNED_POSITION = 0


@dataclass(frozen=True, kw_only=True)
class Note(Item):
    text: str
    at: datetime
    #: A pinned note comes first in every context and profile.
    pinned: bool = False

    @classmethod
    def _from_row(cls, row: Row, **computed: Any) -> Self:
        return super()._from_row(row, pinned=_is_pinned(row))


def _is_pinned(row: Row) -> bool:
    return bool(row.body.get("pinned"))


def _fingerprint(draft: Draft) -> str | None:
    identity = [{"text": draft.body["text"]}, draft.metadata]
    return None if draft.key else digest(json.dumps(identity, sort_keys=True))


NOTE = Kind(
    "note",
    Note,
    text=itemgetter("text"),
    indexed_name=_fingerprint,
    position=lambda body: _PINNED_POSITION if body.get("pinned") else None,
    distinct=True,
    recalled=True,
    want_for_removal=echoes.want_restatements,
    on_removed=echoes.withhold_for_notes,
)
PINNED = Selection(kind=NOTE.name, parent="", position=_PINNED_POSITION, order="at")


class Notes(Collection[Note]):
    _kind = NOTE
    _is_dated = True

    def add(
        self,
        text: str,
        *,
        at: When | None = None,
        key: str | None = None,
        metadata: JsonObject | None = None,
        pinned: bool = False,
    ) -> Note:
        """Add a note. One with no key is stored once for the same text, metadata and `at`."""
        return self._store([self._draft(text, at=at, key=key, metadata=metadata, pinned=pinned)])[0]

    def add_many(self, notes: Iterable[str | Mapping[str, Any]]) -> builtins.list[Note]:
        """Add texts, or dicts of what `add` takes, all or none."""
        drafts = [self._draft(**_fields(note)) for note in values.sequence(notes, "notes")]
        return self._store(drafts) if drafts else []

    def list(
        self,
        *,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
        pinned: bool | None = None,
    ) -> builtins.list[Note]:
        """List notes in order of creation. `after` is the last id of the previous page."""
        if pinned is None:
            return self._list(where, limit, after, newest_first)
        if values.flag(pinned, "pinned"):
            return self._list(where, limit, after, newest_first, scan=_scan_pinned)
        return self._list(where, limit, after, newest_first, accept=lambda row: not _is_pinned(row))

    def update(
        self,
        id: str,
        *,
        text: str = KEEP,
        at: When = KEEP,
        metadata: JsonObject | None = KEEP,
        pinned: bool = KEEP,
    ) -> Note:
        return self._update(id, text=text, at=at, metadata=metadata, pinned=pinned)

    aadd = twin(add)
    aadd_many = twin(add_many)
    alist = twin(list)
    aupdate = twin(update)

    def _draft(self, text: object = None, pinned: object = False, **common: Any) -> Draft:
        pin = {"pinned": True} if values.flag(pinned, "pinned") else {}
        return Draft(NOTE, {"text": values.text(text, "text"), **pin}, **common)

    def _store(self, drafts: Sequence[Draft]) -> builtins.list[Note]:
        with self._space.write(drafts) as batch:
            stored = batch.known(drafts)
            rows = batch.put_many([_keeping_pin(draft, stored) for draft in drafts])
        return [NOTE.load(row) for row in rows]


def _keeping_pin(draft: Draft, stored: Known) -> Draft:
    """Keep the pin when a pinned note is added again. Replacing it by key doesn't keep it."""
    same = None if draft.key else stored.match(draft)
    return replace(draft, body=same.body) if same and _is_pinned(same) else draft


def _scan_pinned(reader: Reader, selection: Selection, expected: int | None) -> list[Row]:
    return selection.arrange(reader.scan(PINNED))


def _fields(note: object) -> Mapping[str, Any]:
    if not isinstance(note, Mapping):
        return {"text": note}
    if unknown := list(note.keys() - {"text", "at", "key", "metadata", "pinned"}):
        raise InvalidInput(f"a note has text, at, key, metadata and pinned, but no {unknown[0]!r}")
    return note
