"""Items and edges as they are stored, and ways to select items."""

import functools
import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeAlias

from wellkept.common import values
from wellkept.common.values import JsonObject, load_json

#: Where a row stands in a selection's order.
Mark: TypeAlias = tuple[Any, ...]
#: The columns of each order, which together tell any two rows apart.
ORDERS = {
    "id": ("id",),
    "position": ("position",),
    "rank": ("position", "at", "id"),
    "at": ("at", "id"),
}
#: A conversation's positions are divided into runs of this length.
RUN = 16


@dataclass(frozen=True, kw_only=True)
class Row:
    """An item as it is stored. Its JSON is parsed on first use."""

    id: str
    kind: str
    key: str | None
    parent: str
    position: int | None
    name: str | None
    #: With the offset that it was given, so its date is the speaker's. Records show it in UTC.
    at: datetime
    expires_at: datetime | None
    created_at: datetime
    updated_at: datetime
    metadata_json: str
    body_json: str

    @functools.cached_property
    def body(self) -> JsonObject:
        parsed: JsonObject = load_json(self.body_json)
        return parsed

    @functools.cached_property
    def metadata(self) -> JsonObject:
        parsed: JsonObject = load_json(self.metadata_json)
        return parsed

    @property
    def utc_at(self) -> datetime:
        return self.at.astimezone(UTC)

    def has_expired(self, now: datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


@dataclass(frozen=True, kw_only=True)
class Edge:
    source: str
    target: str
    type: str
    #: The source was derived from the target, and has to know when that is forgotten.
    derived: bool = False
    weight: float = 1.0
    properties: JsonObject = field(default_factory=dict)
    created_at: datetime = field(default_factory=values.now)

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.source, self.type, self.target


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which items of a space to read. A field left at None selects them all."""

    kind: str | None = None
    parent: str | None = None
    name: str | None = None
    position: int | None = None
    #: Bounds on `at`. `since` and `until` are inclusive.
    since: datetime | None = None
    until: datetime | None = None
    before: datetime | None = None
    #: Only items whose key is the parent of an item of this kind.
    parent_of: str | None = None
    #: A hint, which spares parsing most bodies that have no string equal to this. Some remain.
    mentions: str | None = None
    #: A hint too: only bodies with each of these three texts, in any case. It reads every body, so
    #: it looks only at a kind's newest 20,000 items.
    containing: tuple[str, str, str] | None = None
    #: The last two runs of a conversation, if this many more messages would complete one.
    #: Otherwise nothing, so a write can ask every time for what it seldom needs.
    completing: int | None = None
    #: "position" is for those that a parent counted out, and "rank" for those that items may
    #: share. "at" is for episodes, or for the items of one position.
    order: Literal["id", "position", "rank", "at"] = "id"
    newest_first: bool = False
    #: The id or position, by `order`, after which to start.
    after: str | int | None = None

    def arrange(self, rows: Iterable[Row]) -> list[Row]:
        """Rows that were found another way, as a scan in the order of ids would give them."""
        follows = operator.lt if self.newest_first else operator.gt
        later = (row for row in rows if self.after is None or follows(row.id, str(self.after)))
        return sorted(later, key=lambda row: row.id, reverse=self.newest_first)

    def admits(self, row: Row) -> bool:
        """Whether the row is selected, going by the conditions that need no other row."""
        return (
            self.kind in (None, row.kind)
            and self.parent in (None, row.parent)
            and self.name in (None, row.name)
            and self.position in (None, row.position)
            and (self.since is None or row.at >= self.since)
            and (self.until is None or row.at <= self.until)
            and (self.before is None or row.at < self.before)
            and None not in self.mark(row)
        )

    def mark(self, row: Row) -> Mark:
        return tuple(getattr(row, name) for name in ORDERS[self.order])

    def follows(self, mark: Mark, other: Mark) -> bool:
        return mark < other if self.newest_first else mark > other
