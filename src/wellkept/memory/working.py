"""Working values: JSON under a key, for as long as it is needed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.storage.rows import Row


@dataclass(frozen=True, kw_only=True)
class WorkingValue(Item):
    value: Any
    expires_at: datetime | None


WORKING = Kind("working", WorkingValue)


class Working(Collection[WorkingValue]):
    """Working values. Unlike other kinds, `get` and `delete` take the key first."""

    _kind = WORKING

    def set(
        self, key: str, value: Any, ttl: float | None = None, metadata: JsonObject | None = None
    ) -> WorkingValue:
        """Store a value for `ttl` seconds, or for good. It replaces any that has the key."""
        return self._add(self._draft(key, value, ttl, metadata))

    add = set  # Every kind has this verb.

    def get(  # type: ignore[override]
        self, key: str | None = None, *, id: str | None = None
    ) -> WorkingValue | None:
        """Return the entry with this key, or None if there is none or it has expired."""
        return super().get(id, key=key)

    def update(
        self,
        id: str,
        *,
        value: Any = KEEP,
        ttl: float | None = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> WorkingValue:
        """Change an entry. A new `ttl` counts from now; without one, its expiry stays."""
        with self._space.write() as batch:
            row = self._require(batch, id)
            return WORKING.load(batch.put(self._amended(row, value, ttl, metadata)))

    def increment(self, key: str, by: float = 1) -> int | float:
        """Add to a number atomically, and return the sum. A missing entry counts as 0."""
        by = values.json_value(by, "by") if type(by) is int else values.number(by, "by")
        with self._space.write() as batch:
            row = self._find(batch, None, key) or batch.put(self._draft(key, 0, None, None))
            value = row.body["value"]
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InvalidInput(f"The working value {key!r} is not a number")
            try:
                total: int | float = value + by
            except OverflowError:
                raise InvalidInput(f"The working value {key!r} is too large for that") from None
            batch.put(self._amended(row, total, KEEP, KEEP))
        return total

    def delete(  # type: ignore[override]
        self, key: str | None = None, *, id: str | None = None
    ) -> bool:
        """Remove the entry with this key, and return whether it existed."""
        return super().delete(id, key=key)

    aset = twin(set)
    aadd = twin(add)
    aget = twin(get)  # type: ignore[arg-type]
    aincrement = twin(increment)
    aupdate = twin(update)
    adelete = twin(delete)  # type: ignore[arg-type]

    def _upsert(
        self, key: str, *, value: Any = KEEP, ttl: Any = KEEP, metadata: Any = KEEP
    ) -> WorkingValue:
        """Like `update`, but by key, and creating the entry if it is missing."""
        with self._space.write() as batch:
            row = self._find(batch, None, key) or batch.put(self._draft(key, None, None, None))
            return WORKING.load(batch.put(self._amended(row, value, ttl, metadata)))

    def _amended(self, row: Row, value: Any, ttl: Any, metadata: Any) -> Draft:
        draft = self._draft(
            row.key,
            row.body["value"] if value is KEEP else value,
            None if ttl is KEEP else ttl,
            row.metadata if metadata is KEEP else metadata,
        )
        if ttl is KEEP:
            draft.expires_at = row.expires_at
        return draft

    def _draft(self, key: object, value: object, ttl: object, metadata: Any) -> Draft:
        lifetime = None if ttl is None else timedelta(seconds=values.lifetime(ttl))
        return Draft(
            WORKING,
            {"value": values.json_value(value, "value")},
            key=values.identifier(key, "key"),
            metadata=metadata,
            expires_at=None if lifetime is None else values.now() + lifetime,
        )
