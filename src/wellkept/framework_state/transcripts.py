"""Copying a session's messages into a conversation, where they can be recalled.

Each event leaves a receipt. So it is copied once however often it is offered, a forgotten message
stays forgotten, and a rewind can tell which messages to remove. A rewind leaves a placeholder for
each of those. Undoing it restores only the messages whose placeholders are still there, and
clearing the conversation removes them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory.conversations.messages import MESSAGE, WITHHELD, message_draft
from wellkept.memory.conversations.removal import prepare_to_remove, withheld_in
from wellkept.memory.conversations.summaries import want_stored
from wellkept.storage.digests import indexable
from wellkept.storage.rows import Row, Selection

Event = TypeVar("Event")

RECEIPT = Kind("transcript_receipt", Item, internal=True)
# How many of a session's events were offered last time, so that they can be skipped.
BOOKMARK = Kind("transcript_bookmark", Item, internal=True)


@dataclass(frozen=True, kw_only=True)
class Step:
    """What memory needs to know of an event."""

    id: str
    invocation: str
    #: The invocation that this event undoes, along with everything since.
    rewinds: str | None = None
    message: JsonObject | None = None

    @property
    def key(self) -> str:
        return indexable(self.id)


class Transcript:
    def __init__(self, space: Space, conversation: str) -> None:
        self._space = space
        self._name = values.identifier(conversation, "session_id")
        self._receipts = Selection(kind=RECEIPT.name, parent=self._name)

    def add_all(self, events: Sequence[Event], step_of: Callable[[Event], Step]) -> None:
        """Save a whole session's events. Those before the bookmark are not looked at again."""

        def bookmark(count: int) -> JsonObject:
            return {"count": count, "ends": [step_of(events[n]).id for n in (0, count - 1)]}

        with self._space.read() as reader:
            last = reader.by_key(BOOKMARK, self._name)
        done = last.body["count"] if last else 0
        if last and (done > len(events) or last.body != bookmark(done)):
            done = 0
        if steps := [step_of(event) for event in events[done:]]:
            if any(step.rewinds for step in steps):
                steps = [step_of(event) for event in events]
            self._add(steps, Draft(BOOKMARK, bookmark(len(events)), key=self._name))

    def add(self, steps: Sequence[Step]) -> None:
        """Save some events, which follow those that were saved before."""
        if steps:
            self._add(steps, None)

    def want_for_rewinds(self, batch: Batch) -> None:
        batch.want_scan(self._receipts)
        batch.want_scan(withheld_in(self._name))
        want_stored(batch, self._name)

    def follow_rewinds(self, batch: Batch, rewinds: list[Step]) -> None:
        """Remove the saved messages that these rewinds undo."""
        if rewinds and any(batch.scan(self._receipts, limit=1)):
            self._rewind(batch, rewinds, [], in_order=False)

    def _add(self, steps: Sequence[Step], bookmark: Draft | None) -> None:
        steps = list({step.key: step for step in steps}.values())
        with self._space.read() as reader:
            expected = self._messages(self._unseen(reader, steps))
        with self._space.write(expected) as batch:
            batch.want_keys(BOOKMARK, [self._name])
            if rewinds := any(step.rewinds for step in steps):
                self.want_for_rewinds(batch)
            new = self._unseen(batch, steps)
            if rewinds:
                self._rewind(batch, steps, new, in_order=bookmark is not None)
            else:
                batch.put_many([*self._messages(new), *map(self._receipt, new)])
            if bookmark:
                batch.put(bookmark)

    def _rewind(self, batch: Batch, steps: list[Step], new: list[Step], in_order: bool) -> None:
        """Recompute which events are in effect, since a rewind can also undo an earlier rewind."""
        receipts = batch.scan(self._receipts)
        history = {str(row.key): Step(**row.body["step"]) for row in receipts}
        for step in steps:
            if in_order:
                history.pop(step.key, None)
            history[step.key] = step
        in_effect = _not_undone(list(history.values()))
        batch.want_keys(RECEIPT, history, self._name)
        batch.want_keys(WITHHELD, history, self._name)
        prepare_to_remove(batch, self._name)
        undone = batch.by_keys(MESSAGE, sorted(history.keys() - in_effect), self._name)
        batch.remove(undone.values())
        withheld = {row.key: row for row in batch.scan(withheld_in(self._name))}
        unsaved = {step.key for step in new} | withheld.keys()
        offered = self._messages([step for step in steps if step.key in unsaved])
        to_save = [message for message in offered if message.key in in_effect]
        batch.remove(withheld[message.key] for message in to_save if message.key in withheld)
        # An edited message can't come back, since its event has only the old words.
        unedited = (row for row in undone.values() if row.updated_at == row.created_at)
        to_withhold: list[Row | Draft] = [
            *unedited,
            *(message for message in offered if message.key not in in_effect),
        ]
        batch.put_many(
            [*to_save, *map(self._stand_in, to_withhold), *map(self._receipt, history.values())]
        )

    def _unseen(self, reader: Reader, steps: Sequence[Step]) -> list[Step]:
        seen = reader.by_keys(RECEIPT, [step.key for step in steps], self._name)
        return [step for step in steps if step.key not in seen]

    def _messages(self, steps: Sequence[Step]) -> list[Draft]:
        return [message_draft(self._name, s.message | {"key": s.key}) for s in steps if s.message]

    def _receipt(self, step: Step) -> Draft:
        """Record that an event was saved, without any of its words."""
        outline = {"id": step.id, "invocation": step.invocation, "rewinds": step.rewinds}
        return Draft(RECEIPT, {"step": outline}, key=step.key, parent=self._name)

    def _stand_in(self, message: Row | Draft) -> Draft:
        return Draft(WITHHELD, {}, message.key, message.metadata, message.at, parent=self._name)


def _not_undone(history: list[Step]) -> set[str]:
    """Return the keys of the events that no rewind has undone. Later rewinds win."""
    starts = {step.invocation: place for place, step in reversed(list(enumerate(history)))}
    in_effect, place = set(), len(history) - 1
    while place >= 0:
        if (step := history[place]).rewinds:
            place = min(place, starts.get(step.rewinds, place))
        else:
            in_effect.add(step.key)
        place -= 1
    return in_effect
