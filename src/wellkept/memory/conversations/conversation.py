"""A conversation: messages in the order in which they were added."""

import builtins
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import accumulate, dropwhile
from typing import Any

from wellkept.common import values
from wellkept.common.json_fields import fields_of
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.items import filters
from wellkept.items.batch import Batch
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.reader import ALL, Reader
from wellkept.items.retention import EXPIRED_SOURCE
from wellkept.memory.conversations import shapes
from wellkept.memory.conversations.adding import add_messages
from wellkept.memory.conversations.messages import (
    BUFFERED,
    CONVERSATION,
    MESSAGE,
    WITHHELD,
    Message,
    content_text,
    edited,
    is_tool_result,
    message_draft,
)
from wellkept.memory.conversations.summaries import (
    SUMMARY,
    Summary,
    current_summary,
    empty_summary,
    stored_summary,
    want_stored,
)
from wellkept.memory.conversations.turns import latest_turns
from wellkept.memory.conversations.withholding import as_given
from wellkept.memory.tokens import estimate
from wellkept.storage.rows import Row, Selection

_BUFFERED = Selection(kind=MESSAGE.name, name=BUFFERED)
# A buffer of this size is read only once it is known to be full.
_LARGE_BUFFER = 1000


class Conversation(Collection[Message]):
    _kind = MESSAGE

    @property
    def name(self) -> str:
        return self._parent

    def add(
        self, messages: Mapping[str, Any] | Iterable[Mapping[str, Any]]
    ) -> builtins.list[Message]:
        """Append a message or several, all or none: `{role, content, name?, at?, key?, ...}`.

        OpenAI's, Anthropic's, Gemini's and LangChain's shapes are read too. A message whose `id`
        is already here replaces that one.
        """
        one = isinstance(messages, Mapping | Message | str) or shapes.is_object(messages)
        given = [messages] if one else values.sequence(messages, "messages")
        return [MESSAGE.load(row) for row in add_messages(self._space, self.name, given)]

    def messages(self, last: int | None = None) -> builtins.list[Message]:
        """All messages or the last few, oldest first."""
        last = values.optional_integer(last, "last")
        with self._space.read() as reader:
            return [MESSAGE.load(row) for row in window(reader, self.name, last)]

    def summary(self) -> Summary:
        """The sentences that say the most. No LLM is called."""
        with self._space.read() as reader:
            row = current_summary(reader, self.name)()
        return SUMMARY.load(row) if row else empty_summary(self.name)

    def update(
        self,
        id: str,
        *,
        role: str = KEEP,
        content: str | builtins.list[Any] | None = KEEP,
        name: str | None = KEEP,
        at: When = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> Message:
        return self._update(id, role=role, content=content, name=name, at=at, metadata=metadata)

    def clear(self, *, where: Where | None = None, before: When | None = None) -> int:
        """Remove messages and count them. Only clearing them all starts positions again at 0."""
        matches, before = filters.predicate(where), values.optional_moment(before, "before")

        def accept(row: Row) -> bool:
            return matches is None or matches(fields_of(row.metadata_json))

        with self._space.write() as batch:
            batch.want_scan(withheld_in(self.name, before))
            batch.want_scan(selection := self._selection(before=before))
            batch.want_scan(cited := replace(selection, kind=EXPIRED_SOURCE.name))
            prepare_to_remove(batch, self.name)
            batch.remove_all(batch.scan(cited, accept=accept))
            count = batch.remove_all(batch.scan(selection, accept=accept))
            if matches is None and before is None:
                start_afresh(batch, self.name)
            else:
                batch.remove_all(batch.scan(withheld_in(self.name, before), accept=accept))
            return count

    aadd = twin(add)
    amessages = twin(messages)
    asummary = twin(summary)
    aupdate = twin(update)
    aclear = twin(clear)

    def _draft(self, message: object) -> Draft:
        return message_draft(self.name, message)

    def _revised(self, row: Row, fields: dict[str, Any]) -> Draft:
        old = row.body | {"at": row.at, "key": row.key, "metadata": row.metadata}
        changes = {field: value for field, value in fields.items() if value is not KEEP}
        draft = replace(self._draft(edited(old, changes)), id=row.id, expires_at=row.expires_at)
        return replace(draft, body=row.body) if draft.body == as_given(row.body) else draft


def prepare_to_remove(batch: Batch, conversation: str) -> None:
    """Fetch what is kept beside a conversation's messages, and ask for what changing it reads."""
    batch.want_edges_at([row.id for row in _remains(batch, conversation)])
    if batch.retention.overdue_turns[conversation]:  # No scan would find them.
        batch.expire_overdue(batch.retention.overdue_turns.total())


def want_to_trim(batch: Batch, keep: int) -> None:
    if keep < _LARGE_BUFFER:
        batch.want_scan(_BUFFERED, _LARGE_BUFFER + 1)


def trim(batch: Batch, conversation: str, keep: int) -> None:
    """Remove all but the newest of the messages that buffer nodes stored."""
    if turn_count(batch, conversation) > keep:
        own = [row for row in batch.scan(_BUFFERED) if row.parent == conversation]
        if summary := stored_summary(batch, conversation):
            batch.want_edges_at([summary.id])
        batch.remove_all(sorted(own, key=lambda row: row.position or 0)[:-keep])


def withheld_in(conversation: str, before: datetime | None = None) -> Selection:
    return Selection(kind=WITHHELD.name, parent=conversation, before=before)


def turn_count(reader: Reader, conversation: str) -> int:
    counter = reader.by_key(CONVERSATION, conversation)
    return counter.body["count"] - reader.retention.overdue_turns[conversation] if counter else 0


def start_afresh(batch: Batch, conversation: str) -> None:
    """Remove what is left of a conversation that has no messages."""
    batch.remove(_remains(batch, conversation))


def _remains(reader: Reader, conversation: str) -> list[Row]:
    want_stored(reader, conversation)
    reader.want_scan(withheld_in(conversation))
    rest = reader.by_key(CONVERSATION, conversation), stored_summary(reader, conversation)
    return [*filter(None, rest), *reader.scan(withheld_in(conversation))]


def recent_turns(reader: Reader, conversation: str, last: int, budget: int) -> list[Row]:
    """As many of the last messages as fit a budget of tokens, but at least the newest."""
    rows = latest_turns(reader, conversation, last)
    costs = accumulate(estimate(content_text(row.body.get("content"))) for row in reversed(rows))
    return rows[-max(sum(cost <= budget for cost in costs), 1) :]


def window(reader: Reader, conversation: str, last: int | None) -> list[Row]:
    """A conversation's last messages, oldest first."""
    rows = latest_turns(reader, conversation, last)
    return rows if last is None else without_orphaned_results(rows)


def without_orphaned_results(rows: list[Row]) -> list[Row]:
    """Drop leading tool results, which models refuse without their calls."""
    return list(dropwhile(lambda row: is_tool_result(row.body), rows))


def sendable(rows: list[Row]) -> list[Row]:
    """The turns less every tool result that has no call before it, which models refuse."""
    kept, called = [], set[str]()
    for row in without_orphaned_results(rows):
        # A result that names no call can answer any.
        if all(id in called or (called and not id) for id in shapes.results_in(row.body)):
            kept.append(row)
            called |= shapes.calls_in(row.body)
    return kept


def conversation_names(reader: Reader) -> list[str]:
    """Those that have messages, in the order in which they began."""
    started = reader.scan(Selection(kind=CONVERSATION.name, parent_of=MESSAGE.name), expected=ALL)
    return [str(row.key) for row in started]
