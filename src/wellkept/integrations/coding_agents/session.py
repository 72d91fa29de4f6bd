"""A coding agent's session. It tracks what was recalled already, so that nothing repeats."""

from collections.abc import Sequence
from datetime import timedelta

from wellkept.api.internals import space_of, spaces_of
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.context import layout, quotes
from wellkept.context.composing import Composer
from wellkept.context.packing import Packer
from wellkept.context.quotes import Quote
from wellkept.framework_state.hook_sessions import HOOK_SESSION
from wellkept.integrations.memories import as_query
from wellkept.items.drafts import Draft
from wellkept.memory.conversations.messages import message_draft
from wellkept.memory.conversations.recent import recent
from wellkept.memory.conversations.turns import last_position, latest_turns, said_in

# Together they stay under what the agents accept: 2,500 tokens, or 10,000 characters.
_PROFILE_TOKENS, _PROMPT_TOKENS = 450, 800
_LAST_TURNS, _LAST_TURN_TOKENS = 4, 200
_RECORD_LIFETIME = timedelta(days=30)


class Session:
    def __init__(self, id: str, project: Memory, person: Memory, also: Sequence[Memory]) -> None:
        self._id = id
        self._space, self._spaces = space_of(project), spaces_of(project, [person, *also])
        self._person = space_of(person)
        with self._space.read() as reader:
            stored = reader.by_key(HOOK_SESSION, id)
        record: JsonObject = stored.body if stored else {"held_from": 0, "given": {}}
        #: The position from which the agent still has this session's own messages.
        self._held_from: int = record["held_from"]
        #: For each version of an item, the spans that were quoted.
        self._given: dict[str, list[list[int]]] = record["given"]

    def start(self, source: str | None) -> str:
        """Return the profile and, unless the agent has its history, the latest messages."""
        if source in ("clear", "compact"):
            with self._space.read() as reader:
                last = last_position(reader, self._id)
            self._held_from, self._given = 0 if last is None else last + 1, {}
        chosen = [] if source in ("resume", "fork") else self._latest_messages(source == "compact")
        self._mark_given(chosen)
        for spaces in [self._person], self._spaces:
            composer = Composer(spaces, None, tokens=_PROFILE_TOKENS, is_new=self._is_new)
            chosen += self._mark_given(composer.profile_quotes())
        return layout.render(chosen)

    def recall(self, prompt: str) -> str:
        """Return the memories that are relevant to a prompt and have not been given yet."""
        query = as_query(prompt)
        composer = Composer(self._spaces, query, tokens=_PROMPT_TOKENS, is_new=self._is_new)
        chosen = composer.beside(self._id, self._held_from, profile=False)
        return layout.render(self._mark_given(chosen))

    def save(self, message: JsonObject | None) -> None:
        """Store what has been given, and the message if there is one."""
        record = {"held_from": self._held_from, "given": self._given}
        draft = Draft(
            HOOK_SESSION, record, key=self._id, expires_at=values.now() + _RECORD_LIFETIME
        )
        self._space.add([draft, message_draft(self._id, message)] if message else [draft])

    def _latest_messages(self, is_own: bool) -> list[Quote]:
        with self._space.read() as reader:
            names = [self._id] if is_own else [latest.name for latest in recent(reader, 1)()]
            turns = [turn for name in names for turn in latest_turns(reader, name, _LAST_TURNS)]
        wholes = [
            quotes.whole(self._space, turn, f"last time, {turn.body['role']}", text)
            for turn in turns
            if (text := said_in(turn))
        ]
        packer = Packer(None)
        return [cut for one in wholes for cut in packer.add_beginning(one, _LAST_TURN_TOKENS)]

    def _is_new(self, quote: Quote) -> bool:
        spans = self._given.get(_version_of(quote), ())
        return not any(start <= quote.start and quote.end <= end for start, end in spans)

    def _mark_given(self, chosen: list[Quote]) -> list[Quote]:
        for quote in chosen:
            self._given.setdefault(_version_of(quote), []).append([quote.start, quote.end])
        return chosen


def _version_of(quote: Quote) -> str:
    """Identify an item's current version, so that a corrected note is given again."""
    row = quote.item.row
    return f"{row.id} {values.to_microseconds(row.updated_at)}"
