"""Adding messages, of which one that has an id is stored once."""

from collections.abc import Iterable

from wellkept.items.store import Space
from wellkept.memory.conversations import shapes
from wellkept.memory.conversations.messages import Message, message_draft
from wellkept.storage.digests import digest, indexable
from wellkept.storage.rows import Row


def add_messages(space: Space, conversation: str, given: Iterable[object]) -> list[Row]:
    """A message's id serves as its key, unless it has one."""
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
