"""The working type: values under keys, which may expire."""

from collections.abc import Iterable

from wellkept.api.internals import upsert_working
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.reader import Reader
from wellkept.memory.working import WORKING, WorkingValue
from wellkept.nodes.base import PersistentMemoryBase
from wellkept.nodes.fields import METADATA, Field, Fields
from wellkept.storage.rows import Row

_FIELDS = {
    "value": Field("value", values.json_value),
    "ttl_seconds": Field("ttl", values.lifetime),
    "metadata": METADATA,
}


class WorkingMemory(PersistentMemoryBase, memory_type="WORKING_MEMORY"):
    _kinds = (WORKING,)
    _selectors = ("key",)
    _narrowing = ("keys",)

    def _store(self, data: Fields) -> JsonObject:
        entry = self.memory.working.set(_key(data), **data.arguments(_FIELDS))
        return {"key": entry.key, "expires_at": entry.expires_at}

    def _retrieve(self, query: Fields) -> JsonObject:
        entries = self._entries(query)
        if "key" in query and entries:
            return self._show(entries[0])
        return {"data": {entry.key: _held(entry) for entry in entries}, "total_keys": len(entries)}

    def _update(self, data: Fields) -> JsonObject:
        entry = upsert_working(self.memory, _key(data), data.changes(_FIELDS))
        return {"key": entry.key, "expires_at": entry.expires_at, **self._updated(entry)}

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        return [reader.by_key(WORKING, _key(query))]

    def _show(self, record: WorkingValue) -> JsonObject:
        return {"key": record.key, **_held(record)}

    def _lines(self, query: Fields) -> list[str]:
        return [f"{entry.key}: {values.dump_json(entry.value)}" for entry in self._entries(query)]

    def _entries(self, query: Fields) -> list[WorkingValue]:
        if "key" not in query:
            return self.memory.working.list()
        return list(filter(None, [self.memory.working.get(_key(query))]))


def _key(given: Fields) -> str:
    return given.required("key", values.identifier)


def _held(entry: WorkingValue) -> JsonObject:
    return {"value": entry.value, "metadata": entry.metadata, "expires_at": entry.expires_at}
