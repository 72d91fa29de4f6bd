"""Finding the messages from which an LLM borrowed words without citing them.

It may write "HIV" for the "it" of one message because it saw another, private one. A filter that
hides the private message must also hide what borrows its words.
"""

from collections.abc import Sequence
from functools import cached_property

from wellkept.items.reader import Reader
from wellkept.memory.conversations.turns import said_in, turns_of
from wellkept.memory.learning.bookmarks import Reading
from wellkept.recall.analysis.terms import content_terms
from wellkept.storage.rows import Row

# How far back the words of a summary are traced.
_LOOKBACK_TURNS = 200


class PromptSources:
    """The messages behind one prompt: its own, and those behind its summary and known facts."""

    def __init__(self, reader: Reader, reading: Reading, known: Sequence[Row]) -> None:
        self._reader, self._reading, self._known = reader, reading, known

    def borrowed_from(self, text: str, cited: Sequence[Row]) -> list[str]:
        """Return the ids of the messages that have words of `text` which the cited ones lack.

        A message with the same metadata as a cited one passes the same filters, and is left out.
        """
        missing = content_terms(text).difference(*(content_terms(said_in(row)) for row in cited))
        if not missing:
            return []
        labels, found = [row.metadata for row in cited], []
        for row, said in sorted(self._messages, key=lambda one: one[0].metadata not in labels):
            if missing & said and row.metadata not in labels:
                found.append(row.id)
            missing -= said
        return found

    def only_refers_to(self, earlier: Sequence[str], text: str, cited: Sequence[Row]) -> bool:
        """Whether the cited messages seem to state `text` only by borrowing from the earlier ones.

        Such a message is no source of its own, or it would keep their words once they are gone.
        """
        return not set(earlier).isdisjoint(self.borrowed_from(text, cited))

    @cached_property
    def _messages(self) -> list[tuple[Row, set[int]]]:
        """The messages with their terms, the most recent first."""
        reading = self._reading
        behind_facts = [id for fact in self._known for id in fact.body["message_ids"]]
        self._reader.want_ids(behind_facts)
        latest = turns_of(
            reading.conversation, after=reading.after["through"] + 1, newest_first=True
        )
        rows = (
            *self._reader.scan(latest, limit=_LOOKBACK_TURNS),
            *self._reader.get_many(behind_facts).values(),
        )
        return [(row, content_terms(said_in(row))) for row in rows]
