"""ADK's memory service. A session becomes a conversation, and a direct memory a note."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from typing import Any

from google.adk.agents.callback_context import CallbackContext
from google.adk.events import Event
from google.adk.events._internal_metadata import is_unstored_event
from google.adk.memory import BaseMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai import types

from wellkept import limits
from wellkept.api.background_learning import BackgroundLearner
from wellkept.api.database import DatabaseOrUrl
from wellkept.api.internals import llm_of, space_of
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.telemetry import front_door
from wellkept.context import layout
from wellkept.errors import InvalidInput
from wellkept.framework_state.transcripts import Step, Transcript
from wellkept.integrations.adk.service import Service, open_memories
from wellkept.memory.hits import Hit
from wellkept.memory.learning.learner import require_llm
from wellkept.memory.quoting import Marks, indented, without_quotations

_PRELOADED = Marks("PAST_CONVERSATIONS")
_PREAMBLE = re.compile(r"The following content is from your previous conversations.{0,200}\Z", re.S)


async def save_turn(callback_context: CallbackContext) -> None:
    """An `after_agent_callback` that saves what has been said to the runner's memory service."""
    await callback_context.add_session_to_memory()


@front_door
class WellkeptMemoryService(Service, BaseMemoryService):
    """Reads and writes `db.memory(user_id, app_name)`. No call waits for an LLM."""

    def __init__(
        self,
        db: DatabaseOrUrl | None = None,
        *,
        learn: bool = False,
        also: Iterable[str | Memory] = (),
        uri: str | None = None,
        agents_dir: str | None = None,
    ) -> None:
        """With `learn`, the database's LLM learns from each save in a background thread.

        `also` are shared spaces, or their names, to recall from as well.
        """
        self._learner = BackgroundLearner() if values.flag(learn, "learn") else None
        self._memories = open_memories(db, uri, also)
        try:
            if learn:
                require_llm(llm_of(self._memories.db))
        except InvalidInput:
            self._memories.close()
            raise

    async def add_session_to_memory(self, session: Session) -> None:
        with self._saving(session.app_name, session.user_id, session.id) as transcript:
            await in_thread(transcript.add_all, list(session.events), _step)

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        steps = list(map(partial(_step, metadata=custom_metadata), events))
        with self._saving(app_name, user_id, session_id or "default") as transcript:
            await in_thread(transcript.add, steps)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        notes = [_note(entry, custom_metadata or {}) for entry in memories]
        await self._memories.of(user_id, app_name).notes.aadd_many(notes)

    async def search_memory(
        self, *, app_name: str, user_id: str, query: str
    ) -> SearchMemoryResponse:
        memory = self._memories.of(user_id, app_name)
        if not query.strip():
            return SearchMemoryResponse()
        composer = self._memories.composer(memory, query, limits.PRELOAD_TOKENS)
        hits = layout.as_hits(await in_thread(composer.beside))
        return SearchMemoryResponse(memories=[_entry(hit) for hit in hits])

    async def delete_memory(
        self, *, app_name: str, user_id: str, memory_id: str | None = None
    ) -> None:
        memory = self._memories.of(user_id, app_name)
        if memory_id and not await memory.notes.adelete(key=memory_id):
            await memory.aforget(memory_id)

    async def close(self) -> None:
        """Wait for background learning, then close the database if this service opened it."""
        if learner := self._learner:
            self._learner = BackgroundLearner()  # A borrowed database can still be saved to.
            await in_thread(learner.finish)
        await super().close()

    @contextmanager
    def _saving(self, app_name: str, user_id: str, session_id: str) -> Iterator[Transcript]:
        memory = self._memories.of(user_id, app_name)
        yield Transcript(space_of(memory), session_id)
        if self._learner:
            self._learner.learn_soon(memory, session_id)


def _step(event: Event, metadata: Mapping[str, object] | None = None) -> Step:
    message: dict[str, Any] | None = None
    if not (event.partial or is_unstored_event(event)) and (text := _original_text(event.content)):
        speaker = {"role": "assistant", "name": event.author or None}
        message = {
            **({"role": "user"} if event.author == "user" else speaker),
            "content": text,
            "at": datetime.fromtimestamp(event.timestamp, UTC),
            "metadata": metadata,
        }
    return Step(
        # The complete event that follows partial ones may have their id.
        id=f"partial {event.id}" if event.partial else event.id,
        invocation=event.invocation_id,
        rewinds=event.actions.rewind_before_invocation_id,
        message=message,
    )


def _text(content: types.Content | None) -> str:
    parts = (content and content.parts) or []
    return "\n".join(part.text for part in parts if part.text and not part.thought)


def _original_text(content: types.Content | None) -> str:
    """Return the text, without any recalled memory that was echoed from a prompt."""
    *before, rest = _PRELOADED.outside(without_quotations(_text(content)))
    text = "".join([*(_PREAMBLE.sub("", part) for part in before), rest])
    return text if text.strip() else ""


def _note(entry: MemoryEntry, metadata: Mapping[str, object]) -> dict[str, Any]:
    author = {"author": entry.author} if entry.author else {}
    return {
        "text": _text(entry.content),
        "key": entry.id,
        "at": entry.timestamp,
        "metadata": {**metadata, **entry.custom_metadata, **author},
    }


def _entry(hit: Hit) -> MemoryEntry:
    is_note, metadata = hit.kind == "note", dict(hit.metadata)
    author = hit.name or hit.role
    if is_note and isinstance(metadata.get("author"), str):
        author = metadata.pop("author")
    if hit.shared:  # The author is all that a prompt shows of where a memory is from.
        author = f"{author or hit.kind} (shared {hit.space})"
    return MemoryEntry(
        id=hit.key if is_note and hit.key else hit.id,
        content=types.Content(
            role="model" if hit.role == "assistant" else "user",
            parts=[types.Part(text=_escaped(hit.text))],
        ),
        author=author and _escaped(author),
        timestamp=hit.at.isoformat(timespec="seconds"),
        custom_metadata=metadata,
    )


def _escaped(stored: str) -> str:
    """Keep stored text from ending the block that ADK preloads it in, or starting a line."""
    return indented(_PRELOADED.defused(stored))
