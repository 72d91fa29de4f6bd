"""A conversation: messages in the order in which they were added."""

import builtins
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import accumulate
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.items import filters
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.reader import ALL, Reader
from wellkept.items.retention import EXPIRED_SOURCE
from wellkept.items.store import Space
from wellkept.memory.conversations import shapes
from wellkept.memory.conversations.messages import (
    CONVERSATION,
    MESSAGE,
    Message,
    content_text,
    edited,
    message_draft,
)
from wellkept.memory.conversations.removal import prepare_to_remove, start_afresh, withheld_in
from wellkept.memory.conversations.summaries import (
    SUMMARY,
    Summary,
    current_summary,
    empty_summary,
)
from wellkept.memory.conversations.tool_calls import without_leading_results
from wellkept.memory.conversations.turns import latest_turns
from wellkept.memory.conversations.withholding import as_given
from wellkept.memory.tokens import estimate
from wellkept.storage.digests import digest, indexable
from wellkept.storage.rows import Row, Selection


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
        return [MESSAGE.load(row) for row in _add_messages(self._space, self.name, given)]

    def messages(self, last: int | None = None) -> builtins.list[Message]:
        """Return all messages, or the last few, oldest first."""
        last = values.optional_integer(last, "last")
        with self._space.read() as reader:
            rows = latest_turns(reader, self.name, last)
        return list(map(MESSAGE.load, rows if last is None else without_leading_results(rows)))

    def summary(self) -> Summary:
        """Return the conversation's summary. This never calls an LLM."""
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
        """Remove messages, and count them. Positions restart at 0 only after an unfiltered call."""
        matches, before = filters.predicate(where), values.optional_moment(before, "before")
        with self._space.write() as batch:
            accept = batch.matching(MESSAGE, matches)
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

    def _revised(self, row: Row, fields: dict[str, Any]) -> Draft:
        old = row.body | {"at": row.at, "key": row.key, "metadata": row.metadata}
        changes = {field: value for field, value in fields.items() if value is not KEEP}
        draft = replace(message_draft(self.name, edited(old, changes)), id=row.id)
        return replace(draft, body=row.body) if draft.body == as_given(row.body) else draft


def _add_messages(space: Space, conversation: str, given: Iterable[object]) -> list[Row]:
    """Store messages. One that has an id but no key is keyed by its id, so it is stored once."""
    drafts = [
        message_draft(conversation, message)
        for one in given
        for message in ([one] if isinstance(one, Message) else shapes.as_messages(one))
    ]
    by_id = [draft for draft in drafts if draft.key is None and shapes.id_of(draft.body)]
    if not by_id:
        return space.add(drafts)
    for draft in by_id:
        draft.key = indexable(str(shapes.id_of(draft.body)))
    with space.write(drafts) as batch:
        batch.want_to_put(drafts)
        known, first = batch.known(by_id), {draft.key: draft for draft in reversed(by_id)}
        for draft in by_id:
            # Some logs give a question and its answer one id. Neither is an edit of the other.
            old = known.match(draft)
            if first[draft.key].body != draft.body or (
                old and old.body["role"] != draft.body["role"]
            ):
                draft.key = digest(draft.body_json)
        return batch.put_many(drafts)


def recent_turns(reader: Reader, conversation: str, last: int, budget: int) -> list[Row]:
    """Return as many of the last messages as fit a budget of tokens, but at least one."""
    rows = latest_turns(reader, conversation, last)
    costs = accumulate(estimate(content_text(row.body.get("content"))) for row in reversed(rows))
    return rows[-max(sum(cost <= budget for cost in costs), 1) :]


def conversation_names(reader: Reader) -> list[str]:
    """List the conversations that have messages, oldest first."""
    started = reader.scan(Selection(kind=CONVERSATION.name, parent_of=MESSAGE.name), expected=ALL)
    return [str(row.key) for row in started]
