"""Episodes: who did what, when, and how it turned out."""

import builtins
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.kinds import Item, Kind
from wellkept.memory.wording import joined


@dataclass(frozen=True, kw_only=True)
class Episode(Item):
    action: str
    actor: str | None
    #: These three are text, or any other JSON value.
    object: Any
    context: Any
    outcome: Any
    importance: float
    at: datetime


def _story(body: JsonObject) -> str:
    event = joined(" ", body["actor"], body["action"], body["object"])
    return joined(". ", event, body["context"], body["outcome"])


EPISODE = Kind(
    "episode",
    Episode,
    text=_story,
    title=itemgetter("actor"),
    indexed_name=lambda draft: draft.body["actor"],
    position=lambda body: round(float(body["importance"]) * 10**12),
    recalled=True,
)


class Episodes(Collection[Episode]):
    _kind = EPISODE
    _is_dated = True

    def add(
        self,
        action: str,
        *,
        actor: str | None = None,
        object: Any = None,
        context: Any = None,
        outcome: Any = None,
        importance: float = 0.5,
        at: When | None = None,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Episode:
        """Record an event. `importance` is from 0 to 1."""
        fields = action, actor, object, context, outcome, importance
        return self._add(self._draft(*fields, at=at, key=key, metadata=metadata))

    def list(
        self,
        *,
        since: When | None = None,
        until: When | None = None,
        min_importance: float | None = None,
        actor: str | None = None,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Episode]:
        """List episodes in order of creation. `since` and `until` are inclusive."""
        least = 0 if min_importance is None else values.number(min_importance, "min_importance")
        return self._list(
            where,
            limit,
            after,
            newest_first,
            lambda row: row.body["importance"] >= least,
            name=values.optional_string(actor, "actor"),
            since=values.optional_moment(since, "since"),
            until=values.optional_end(until, "until"),
        )

    def update(
        self,
        id: str,
        *,
        action: str = KEEP,
        actor: str | None = KEEP,
        object: Any = KEEP,
        context: Any = KEEP,
        outcome: Any = KEEP,
        importance: float = KEEP,
        at: When = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> Episode:
        return self._update(
            id,
            action=action,
            actor=actor,
            object=object,
            context=context,
            outcome=outcome,
            importance=importance,
            at=at,
            metadata=metadata,
        )

    aadd = twin(add)
    alist = twin(list)
    aupdate = twin(update)

    def _draft(
        self,
        action: Any,
        actor: Any,
        object: Any,
        context: Any,
        outcome: Any,
        importance: Any,
        **common: Any,
    ) -> Draft:
        body = {
            "action": values.text(action, "action"),
            "actor": values.optional_string(actor, "actor"),
            "object": values.json_value(object, "object"),
            "context": values.json_value(context, "context"),
            "outcome": values.json_value(outcome, "outcome"),
            "importance": values.number(importance, "importance", 0, 1),
        }
        return Draft(EPISODE, body, **common)
