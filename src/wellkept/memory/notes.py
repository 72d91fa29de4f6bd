"""Notes: short texts that stand on their own."""

import builtins
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.storage.digests import digest


@dataclass(frozen=True, kw_only=True)
class Note(Item):
    text: str
    at: datetime


def _fingerprint(draft: Draft) -> str | None:
    return None if draft.key else digest(json.dumps([draft.body, draft.metadata], sort_keys=True))


NOTE = Kind(
    "note", Note, text=itemgetter("text"), indexed_name=_fingerprint, distinct=True, recalled=True
)


class Notes(Collection[Note]):
    _kind = NOTE

    def add(
        self,
        text: str,
        *,
        at: When | None = None,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Note:
        """Without a key, the same text and metadata are the same note, unless `at` differs."""
        return self._add(self._draft(text, at=at, key=key, metadata=metadata))

    def add_many(self, notes: Iterable[str | Mapping[str, Any]]) -> builtins.list[Note]:
        """Add texts, or dicts of what `add` takes, all or none."""
        drafts = [self._draft(**_fields(note)) for note in values.sequence(notes, "notes")]
        return [NOTE.load(row) for row in self._space.add(drafts)]

    def update(
        self, id: str, *, text: str = KEEP, at: When = KEEP, metadata: JsonObject | None = KEEP
    ) -> Note:
        return self._update(id, text=text, at=at, metadata=metadata)

    aadd = twin(add)
    aadd_many = twin(add_many)
    aupdate = twin(update)

    def _draft(self, text: object = None, **common: Any) -> Draft:
        return Draft(NOTE, {"text": values.text(text, "text")}, **common)


def _fields(note: object) -> Mapping[str, Any]:
    if not isinstance(note, Mapping):
        return {"text": note}
    for name in note.keys() - {"text", "at", "key", "metadata"}:
        raise InvalidInput(f"a note has text, at, key and metadata, but no {name!r}")
    return note
