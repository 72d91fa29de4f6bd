"""The two conversation types: a rolling buffer, and a summary with the latest turns."""

from collections.abc import Iterable
from typing import Any, ClassVar
from uuid import uuid4

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.context import layout
from wellkept.context.composing import Composer
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.memory.conversations import conversation, removal, summaries
from wellkept.memory.conversations.messages import (
    BUFFERED,
    MESSAGE,
    Message,
    content_text,
    message_draft,
)
from wellkept.memory.conversations.turns import latest_turns, turn_count, turns_of
from wellkept.nodes.base import PersistentMemoryBase
from wellkept.nodes.fields import METADATA, REQUIRED, Field, Fields, count, shown
from wellkept.storage.rows import Row


def _content(value: object, field: str) -> Any:
    return value if isinstance(value, list) else values.string(value, field)


_SUMMARY_LABEL = "Summary of the conversation so far:"
_LEAST_TOKENS_A_LINE = 3  # A role, a colon and a line break.
_FIELDS = {
    "role": Field("role", values.text, "user"),
    "content": Field("content", _content, REQUIRED),
    "metadata": METADATA,
}


class _Turns(PersistentMemoryBase):
    _kinds = (MESSAGE,)
    _selectors = ("message_order",)
    _parent: ClassVar[str]

    def _draft(self, data: Fields, key: str | None = None) -> Draft:
        return message_draft(self._parent, data.arguments(_FIELDS) | {"key": key})

    def _show(self, record: Message) -> JsonObject:
        return {"message_order": record.position, **shown(record, _FIELDS), "timestamp": record.at}

    def _context(self, query: Fields) -> JsonObject:
        """Build the context. Given a `query`, related earlier turns precede the latest ones."""
        if not (turn := query.get("query", values.string, "").strip()):
            return super()._context(query)
        tokens = self._context_tokens()
        earlier = min(tokens // 2, limits.PRELOAD_TOKENS)
        lines = self._lines_within(query, tokens - earlier - 1)
        shown = sum(not line.startswith(_SUMMARY_LABEL) for line in lines)
        with self._space.read() as reader:
            start = next((row.position for row in latest_turns(reader, self._parent, shown)), None)
        composer = Composer(
            [self._space], turn[: limits.QUERY_CHARACTERS], tokens=earlier, kinds=[MESSAGE.name]
        )
        parts = layout.render(composer.beside(self._parent, start)), self._quoted(lines)
        return {"context": "\n".join(filter(None, parts))}

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row]:
        selection = turns_of(self._parent, position=query.required("message_order", values.integer))
        reader.want_scan(selection)
        return reader.scan(selection)

    def _remove(self, batch: Batch, selected: Iterable[Row | None], everything: bool) -> list[Row]:
        removal.prepare_to_remove(batch, self._parent)
        rows = super()._remove(batch, selected, everything)
        if everything:
            removal.start_afresh(batch, self._parent)
        return rows


class ConversationBufferMemory(_Turns, memory_type="CONVERSATION_BUFFER"):
    """The space's default conversation. Of what nodes stored, the newest `max_messages` stay."""

    _parent = "default"

    def _store(self, data: Fields) -> JsonObject:
        draft = self._draft(data, key=BUFFERED + uuid4().hex)
        most = self._options.get("max_messages", count, 100)
        with self._space.write([draft]) as batch:
            removal.want_to_trim(batch, most)
            row = batch.put(draft)
            removal.trim(batch, self._parent, most)
        return {"message_order": row.position, "stored_at": "conversation_buffers"}

    def _retrieve(self, query: Fields) -> JsonObject:
        found = self.memory.conversation(self._parent).messages(query.optional("limit", count))
        return {"messages": list(map(self._show, found)), "total_count": len(found)}

    def _update(self, data: Fields) -> JsonObject:
        return self._revise(data, self.memory.conversation(self._parent), data.changes(_FIELDS))

    def _lines(self, query: Fields) -> list[str]:
        most_that_fit = self._context_tokens() // _LEAST_TOKENS_A_LINE + 1
        last = min(query.get("limit", count, most_that_fit), most_that_fit)
        found = self.memory.conversation(self._parent).messages(last)
        return _newest_first(list(map(self._show, found)))

    def _reading_order(self, lines: list[str]) -> list[str]:
        return lines[::-1]


class ConversationSummaryMemory(_Turns, memory_type="CONVERSATION_SUMMARY"):
    """Turns past `window` (10) messages or `token_budget` (4,000) fold into a summary."""

    _parent = "summary"

    def _store(self, data: Fields) -> JsonObject:
        forced = data.get("force_summarize", values.flag, False)
        drafts = [] if forced and "content" not in data else [self._draft(data)]
        with self._space.write(drafts) as batch:
            self._want_recent(batch)
            rows = batch.put_many(drafts)
            if stored := summaries.stored_summary(batch, self._parent):
                batch.want_to_change([stored])
            through = None if forced else _last_folded(self._recent(batch))
            summaries.fold_turns(batch, self._parent, through)
        order = rows[0].position if rows else None
        return {"message_order": order, "stored_at": "conversation_summaries"}

    def _retrieve(self, query: Fields) -> JsonObject:
        with self._space.read() as reader:
            self._want_recent(reader)
            recent, stored = self._recent(reader), summaries.stored_summary(reader, self._parent)
            summary = summaries.folded(reader, self._parent, stored, _last_folded(recent))
            total = turn_count(reader, self._parent)
        messages = [self._show_row(row) for row in recent]
        return {**_show_summary(summary), "messages": messages, "total_count": total}

    def _update(self, data: Fields) -> JsonObject:
        text = data.required("summary", values.text)
        with self._space.write([summaries.written_draft(self._parent, text)]) as batch:
            self._want_recent(batch)
            row = summaries.write_summary(batch, self._parent, text)
        return {"updated": 1, "data": [_show_summary(row.body)]}

    def _lines(self, query: Fields) -> list[str]:
        found = self._retrieve(query)
        summary = [f"{_SUMMARY_LABEL}\n{found['summary']}"] if found["summary"] else []
        return summary + _newest_first(found["messages"])

    def _reading_order(self, lines: list[str]) -> list[str]:
        first = 1 if lines[0].startswith(_SUMMARY_LABEL) else 0
        return lines[:first] + lines[first:][::-1]

    @classmethod
    def _rows_to_copy(cls, reader: Reader) -> Iterable[Row]:
        return filter(None, [*cls._all(reader), summaries.stored_summary(reader, cls._parent)])

    def _want_recent(self, reader: Reader) -> None:
        summaries.want_stored(reader, self._parent)
        window = self._options.get("window", count, 10)
        reader.want_scan(turns_of(self._parent, newest_first=True), window)

    def _recent(self, reader: Reader) -> list[Row]:
        window = self._options.get("window", count, 10)
        budget = self._options.get("token_budget", count, 4000)
        return conversation.recent_turns(reader, self._parent, window, budget)


def _last_folded(recent: list[Row]) -> int | None:
    return (recent[0].position or 0) - 1 if recent else None


def _show_summary(body: JsonObject) -> JsonObject:
    fields = summaries.rendered(body)
    return {"summary": fields.pop("text"), **fields}


def _newest_first(messages: list[JsonObject]) -> list[str]:
    return [f"{message['role']}: {content_text(message['content'])}" for message in messages[::-1]]
