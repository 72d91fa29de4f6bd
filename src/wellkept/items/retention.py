"""Which items of a space the policy's limits hide, whether or not they have been swept."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache, cached_property

from wellkept.items.kinds import Item, Kind
from wellkept.policy import stored
from wellkept.policy.stored import Policy
from wellkept.storage import schema
from wellkept.storage.queries import retention
from wellkept.storage.rows import Row
from wellkept.storage.transaction import Later, Transaction

#: Replaces an expired message that something was learned from. It has the message's id and metadata
#: but no text, so that a filter goes on hiding what was learned.
EXPIRED_SOURCE = Kind(schema.EXPIRED_SOURCE, Item, internal=True)


class Retention:
    def __init__(self, tx: Transaction, space: str, now: datetime, policy: Later[Policy]) -> None:
        self._tx, self._space, self._now, self._policy = tx, space, now, policy
        expected = stored.cutoffs(stored.last_seen(tx.storage).keep_days, now)
        self._ask_overdue_turns = cache(self._ask)
        if "message" in expected:
            self._ask_overdue_turns(expected["message"])

    @cached_property
    def cutoffs(self) -> dict[str, datetime]:
        """By kind, the time up to which items have expired."""
        return stored.cutoffs(self._policy().keep_days, self._now)

    @cached_property
    def overdue_turns(self) -> Counter[str]:
        """By conversation, how many of its stored messages have expired."""
        cutoff = self.cutoffs.get("message")
        return self._ask_overdue_turns(cutoff)() if cutoff else Counter()

    def suspend(self) -> None:
        """Hide nothing, for a caller that has to see what is stored."""
        self.cutoffs = {}

    def is_overdue(self, row: Row) -> bool:
        kind = row.name if row.kind == schema.REVISION else row.kind
        if (cutoff := self.cutoffs.get(kind or "")) is None:
            return False
        is_pinned = kind == "note" and row.position is not None
        aged_from = row.updated_at if row.kind == schema.SESSION else row.at
        return aged_from <= cutoff and not is_pinned

    def hides(self, row: Row) -> bool:
        """Whether reads skip a row. A summary is skipped while it may quote expired messages."""
        return self.overdue_turns[row.parent] > 0 if row.kind == "summary" else self.is_overdue(row)

    def note_removed(self, removed: Iterable[Row]) -> None:
        if turns := [row.parent for row in removed if row.kind == "message"]:
            self.overdue_turns -= Counter(turns)

    def _ask(self, cutoff: datetime) -> Later[Counter[str]]:
        return retention.count_by_parent(self._tx, self._space, "message", cutoff)


def stand_in_for(message: Row) -> Row:
    return replace(
        message, kind=EXPIRED_SOURCE.name, key=None, position=None, name=None, body_json="{}"
    )
