"""What the adapters share: the store, the user of a run, recalling for a turn and saving it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from uuid import UUID

from wellkept.api.database import Database, DatabaseOrUrl, Url, connect, own_or_borrow
from wellkept.api.internals import space_of, spaces_of
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.closing import Closing
from wellkept.context import layout
from wellkept.context.composing import Composer
from wellkept.errors import InvalidInput
from wellkept.framework_state.transcripts import Step, Transcript
from wellkept.items.store import Space
from wellkept.memory.conversations.turns import latest_turns, said_in
from wellkept.memory.quoting import without_quotations
from wellkept.storage.digests import digest

# A model reads only the start of a long text, and a request may come after what was pasted.
_QUERY_END_CHARACTERS = 500


@dataclass(frozen=True, kw_only=True)
class Said:
    """A message of the user's or the assistant's in a framework's history."""

    id: str
    role: str
    text: str
    at: datetime | None = None


class Memories(Closing):
    """Each user's memory in a database, and the shared spaces that are searched beside it."""

    def __init__(
        self,
        db: DatabaseOrUrl,
        also: Iterable[str | Memory] = (),
        open: Callable[[Url], Database] = connect,
    ) -> None:
        """`db` is borrowed, or opened if it is a URL. `also` are spaces or shared ones' names."""
        others = values.sequence(also, "also")
        self.db, self._release = own_or_borrow(db, open)
        try:
            self.also = [one if isinstance(one, Memory) else self.db.shared(one) for one in others]
        except InvalidInput:
            self._release()
            raise

    def of(self, user: object, space: str) -> Memory:
        """A user's memory. An id may be a number or a UUID, but runs without one aren't pooled."""
        if user is None or user == "":
            raise InvalidInput(
                "This run names no user, so it has no memory. Give it a user_id, such as "
                '"default" if there is only one user.'
            )
        name = str(user) if isinstance(user, int | UUID) else values.string(user, "user")
        return self.db.memory(name, space)

    def composer(self, memory: Memory, message: str, tokens: int) -> Composer:
        """Start a prompt for a message of any length, from a user's and the shared spaces."""
        return Composer(spaces_of(memory, self.also), as_query(message) or None, tokens=tokens)

    def recall(
        self, memory: Memory, conversation: str, history: Sequence[Said], tokens: int
    ) -> str:
        """Returns what is worth knowing for the user's last message, less what `history` says."""
        asked = next((said.text for said in reversed(history) if said.role == "user"), "")
        composer = self.composer(memory, asked, tokens)
        if not asked.strip():
            return composer.profile().text
        held_from = _held_from(space_of(memory), conversation, history)
        return layout.render(composer.beside(conversation, held_from))

    def close(self) -> None:
        """Close the database, unless it was borrowed."""
        self._release()


def save_history(memory: Memory, conversation: str, history: Sequence[Said]) -> None:
    """Store the messages of a history that are not stored yet. One that was forgotten stays so."""
    Transcript(space_of(memory), conversation).add_all(list(_steps(history)), lambda step: step)


def as_query(text: str) -> str:
    """Returns a message of any length as a query: both its ends, if it is long."""
    text, end = text.strip(), _QUERY_END_CHARACTERS
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"


def _steps(history: Sequence[Said]) -> Iterator[Step]:
    """Each message leaves a receipt for its id and one for its words.

    The latest turn is known by its ids, since people repeat themselves. Earlier turns are known
    by their words, since a client that sends its whole history each time gives them new ids.
    """
    latest = max((n for n, said in enumerate(history) if said.role == "user"), default=0)
    times = Counter[str]()
    for place, said in enumerate(history):
        if text := without_quotations(said.text):
            message = {"role": said.role, "content": text, "at": said.at}
            times[words := digest(f"{said.role} {text}")] += 1
            by_id, by_words = (message, None) if place >= latest else (None, message)
            yield Step(id=said.id, invocation="", message=by_id)
            yield Step(id=f"{words} {times[words]}", invocation="", message=by_words)


def _held_from(space: Space, conversation: str, history: Sequence[Said]) -> int | None:
    """The position from which the history has the stored turns. It may have been trimmed."""
    texts = {without_quotations(said.text) for said in history}
    with space.read() as reader:
        turns = latest_turns(reader, conversation, len(history))
    held = list(takewhile(lambda turn: said_in(turn) in texts, reversed(turns)))
    return held[-1].position if held else None
