"""Removing a conversation's messages in bulk, and what is stored beside them."""

from datetime import datetime

from wellkept.items.batch import Batch
from wellkept.items.reader import Reader
from wellkept.memory.conversations.messages import BUFFERED, CONVERSATION, MESSAGE, WITHHELD
from wellkept.memory.conversations.summaries import stored_summary, want_stored
from wellkept.memory.conversations.turns import turn_count
from wellkept.storage.rows import Row, Selection

_BUFFERED = Selection(kind=MESSAGE.name, name=BUFFERED)
# A buffer of this size is read only once it is known to be full.
_LARGE_BUFFER = 1000


def prepare_to_remove(batch: Batch, conversation: str) -> None:
    """Prefetch what removing messages will read, and delete those that have expired."""
    batch.want_edges_at([row.id for row in _companions(batch, conversation)])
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


def start_afresh(batch: Batch, conversation: str) -> None:
    """Remove the counter, summary and placeholders of a conversation that has no messages."""
    batch.remove(_companions(batch, conversation))


def _companions(reader: Reader, conversation: str) -> list[Row]:
    want_stored(reader, conversation)
    reader.want_scan(withheld_in(conversation))
    rest = reader.by_key(CONVERSATION, conversation), stored_summary(reader, conversation)
    return [*filter(None, rest), *reader.scan(withheld_in(conversation))]
