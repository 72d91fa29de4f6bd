"""The episodic type."""

from collections.abc import Callable
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.memory.episodes import EPISODE, Episode
from wellkept.nodes.base import PersistentMemoryBase, naming
from wellkept.nodes.fields import (
    METADATA,
    REQUIRED,
    Field,
    Fields,
    fraction,
    one_of,
    result_count,
    shown,
)
from wellkept.search.related import related
from wellkept.storage.rows import Row, Selection

_FIELDS = {
    "action": Field("action", values.text, REQUIRED),
    "actor": Field("actor", values.string),
    "object": Field("object", values.json_value),
    "context": Field("context", values.json_value),
    "outcome": Field("outcome", values.json_value),
    "importance": Field("importance", fraction, 0.5),
    "timestamp": Field("at", values.moment),
    "metadata": METADATA,
}
_ORDERS: dict[str, Callable[[Row], Any]] = {
    "timestamp": lambda row: (row.at, row.id),
    "importance": lambda row: (row.position, row.at, row.id),
}


class EpisodicMemory(PersistentMemoryBase, memory_type="EPISODIC_MEMORY"):
    _kinds = (EPISODE,)
    _selectors = ("episode_id",)
    _narrowing = ("episode_id", "action", "object", "outcome", "importance", "since", "until")

    def _store(self, data: Fields) -> JsonObject:
        return {"episode_id": self.memory.episodes.add(**data.arguments(_FIELDS)).id}

    def _retrieve(self, query: Fields) -> JsonObject:
        episodes = [self._show_row(row) for row in self._found(query)]
        return {"episodes": episodes, "total_count": len(episodes)}

    def _update(self, data: Fields) -> JsonObject:
        id = data.required("episode_id", values.identifier)
        with naming("episode_id"):
            return self._updated(self.memory.episodes.update(id, **data.changes(_FIELDS)))

    def _found(self, query: Fields) -> list[Row]:
        """Return episodes in the named order, or else the best or the newest first."""
        actor = query.optional("actor", values.string)
        since = query.optional("start_time", values.moment)
        until = query.optional("end_time", values.optional_end)
        least = query.get("min_importance", fraction, 0.0)
        order = query.optional("order_by", one_of(*_ORDERS))
        most = query.get("max_results", result_count, 50)

        def accept(row: Row) -> bool:
            return actor in (None, row.body["actor"]) and row.body["importance"] >= least

        if (text := query.optional("query", values.text)) is not None:
            found = related(self._space, text, EPISODE, most, accept, since=since, until=until)
            rows = [one.row for one in found]
            return sorted(rows, key=_ORDERS[order], reverse=True) if order else rows
        selection = Selection(
            kind=EPISODE.name,
            parent="",  # Lets an index give the order.
            mentions=actor,
            since=since,
            until=until,
            order="rank" if order == "importance" else "at",
            newest_first=True,
        )
        with self._space.read() as reader:
            return list(reader.scan(selection, accept=accept, limit=most))

    def _show(self, record: Episode) -> JsonObject:
        return {"episode_id": record.id, **shown(record, _FIELDS)}

    def _lines(self, query: Fields) -> list[str]:
        return [f"[{row.at:%Y-%m-%d %H:%M}] {EPISODE.text(row.body)}" for row in self._found(query)]
