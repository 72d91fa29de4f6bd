"""What the adapters share: opening the store, recalling for a turn, and saving a history."""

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
class ChatMessage:
    """A user's or assistant's message, taken from a framework's history."""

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
        """Borrow `db`, or open it if it is a URL. `also` has memories or shared spaces' names."""
        others = values.sequence(also, "also")
        self.db, self._release = own_or_borrow(db, open)
        try:
            self.also = [one if isinstance(one, Memory) else self.db.shared(one) for one in others]
        except InvalidInput:
            self._release()
            raise

    def of(self, user: object, space: str) -> Memory:
        """Return a user's memory. A run without a user is refused, so that none are pooled."""
        if user is None or user == "":
            raise InvalidInput(
                "This run names no user, so it has no memory. Give it a user_id, such as "
                '"default" if there is only one user.'
            )
        name = str(user) if isinstance(user, int | UUID) else values.string(user, "user")
        return self.db.memory(name, space)

    def composer(self, memory: Memory, message: str, tokens: int) -> Composer:
        """Create a composer for a message, over a user's space and the shared spaces."""
        return Composer(spaces_of(memory, self.also), as_query(message) or None, tokens=tokens)

    def recall(
        self, memory: Memory, conversation: str, history: Sequence[ChatMessage], tokens: int
    ) -> str:
        """Return prompt text for the user's last message, leaving out what `history` has."""
        asked = next((entry.text for entry in reversed(history) if entry.role == "user"), "")
        composer = self.composer(memory, asked, tokens)
        if not asked.strip():
            return composer.profile().text
        history_start = _history_start(space_of(memory), conversation, history)
        return layout.render(composer.beside(conversation, history_start))

    def close(self) -> None:
        """Close the database, unless it was borrowed."""
        self._release()


def save_history(memory: Memory, conversation: str, history: Sequence[ChatMessage]) -> None:
    """Store the messages that are not stored yet. A forgotten message is not stored again."""
    Transcript(space_of(memory), conversation).add_all(list(_steps(history)), lambda step: step)


def as_query(text: str) -> str:
    """Turn a message into a query. Of a long message, only both ends are kept."""
    text, end = text.strip(), _QUERY_END_CHARACTERS
    return text if len(text) <= 2 * end else f"{text[:end]}\n{text[-end:]}"


def _steps(history: Sequence[ChatMessage]) -> Iterator[Step]:
    """Yield two steps for each message: one identified by its id, and one by its text.

    The latest turn is deduplicated by id, since people repeat themselves. Earlier turns are
    deduplicated by text, since a client that resends its whole history gives them new ids.
    """
    latest = max((n for n, entry in enumerate(history) if entry.role == "user"), default=0)
    times = Counter[str]()
    for index, entry in enumerate(history):
        if text := without_quotations(entry.text):
            message = {"role": entry.role, "content": text, "at": entry.at}
            times[text_id := digest(f"{entry.role} {text}")] += 1
            by_id, by_text = (message, None) if index >= latest else (None, message)
            yield Step(id=entry.id, invocation="", message=by_id)
            yield Step(id=f"{text_id} {times[text_id]}", invocation="", message=by_text)


def _history_start(space: Space, conversation: str, history: Sequence[ChatMessage]) -> int | None:
    """Find the position of the first stored turn that is still in a possibly trimmed history."""
    texts = {without_quotations(entry.text) for entry in history}
    with space.read() as reader:
        turns = latest_turns(reader, conversation, len(history))
    held = list(takewhile(lambda turn: said_in(turn) in texts, reversed(turns)))
    return held[-1].position if held else None
