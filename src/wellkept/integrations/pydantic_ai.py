"""A capability that gives a pydantic-ai agent a memory of each user, across conversations."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any, Self

from wellkept.api.database import DatabaseOrUrl
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.closing import Closing
from wellkept.common.extras import needs_extra
from wellkept.common.telemetry import front_door
from wellkept.integrations.memories import ChatMessage, Memories, save_history
from wellkept.storage.digests import digest

with needs_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, RunContext
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.messages import (
        InstructionPart,
        ModelMessage,
        ModelResponse,
        RetryFeedbackPart,
        TextContent,
        UserPromptPart,
    )
    from pydantic_ai.models import ModelRequestContext

__all__ = ["WellkeptMemory"]

Context = RunContext[Any]

# The id that pydantic-ai generates if the caller gives none: a UUID 7, or 5 in a durable workflow.
_GENERATED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[57][0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")


@front_door
class WellkeptMemory(AbstractCapability[Any], Closing):
    """Adds what is remembered to each request's instructions, and saves what a run said.

    `db` is a `Database` or a URL. `user_of` names the user of a run's context, by default its
    `user_id`. `also` are shared spaces, or their names, to recall from as well.
    """

    def __init__(
        self,
        db: DatabaseOrUrl,
        *,
        user_of: Callable[[Context], object] | None = None,
        space: str = "default",
        also: Iterable[str | Memory] = (),
        tokens: int = 800,
    ) -> None:
        if user_of is not None and not callable(user_of):
            raise values.wrong_type("user_of", "a function of a run's context", user_of)
        super().__init__()
        self._user_of = user_of or (lambda context: context.user_id)
        self._space = values.identifier(space, "space")
        self._tokens = values.integer(tokens, "tokens")
        self._memories = Memories(db, also)
        #: The run's messages by id, collected as it goes, since its history may be trimmed.
        self._seen: dict[str, ChatMessage] = {}

    @classmethod
    def get_serialization_name(cls) -> None:
        """Opt out of agent specs, which can't hold a database."""

    async def for_run(self, ctx: Context) -> Self:
        own = copy.copy(self)
        own._seen = {}  # noqa: SLF001
        return own

    async def prepare_model_request(
        self, ctx: Context, request_context: ModelRequestContext
    ) -> ModelRequestContext:
        """Add memory to this request only. `before_model_request` would put it in the history."""
        self._collect(ctx, ctx.messages)
        sent = list(_chat_messages(request_context.messages))
        recalled = await in_thread(self._memories.recall, *self._run_scope(ctx), sent, self._tokens)
        if not recalled:
            return request_context
        parameters = request_context.model_request_parameters
        parts = [*(parameters.instruction_parts or ()), InstructionPart(recalled, dynamic=True)]
        parameters = replace(parameters, instruction_parts=parts)
        return replace(request_context, model_request_parameters=parameters)

    async def after_run(self, ctx: Context, *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        self._collect(ctx, result.all_messages())
        await in_thread(save_history, *self._run_scope(ctx), list(self._seen.values()))
        return result

    def close(self) -> None:
        """Close the database, if this capability opened it."""
        self._memories.close()

    def _run_scope(self, ctx: Context) -> tuple[Memory, str]:
        return self._memories.of(self._user_of(ctx), self._space), ctx.conversation_id or "default"

    def _collect(self, ctx: Context, messages: Sequence[ModelMessage]) -> None:
        """Collect this conversation's messages. Those of another one were saved there.

        A message that the caller built has no conversation id. It counts only if the caller named
        the conversation, since otherwise each run is a new one, and an earlier run saved it.
        """
        is_named = not _GENERATED_ID.fullmatch(ctx.conversation_id or "")
        ids = {ctx.conversation_id, None} if is_named else {ctx.conversation_id}
        own = [one for one in messages if one.conversation_id in ids]
        self._seen |= {message.id: message for message in _chat_messages(own)}


def _chat_messages(messages: Sequence[ModelMessage]) -> Iterator[ChatMessage]:
    """Yield the user's prompts, and the answers that no validator rejected."""
    for message, following in zip_longest(messages, messages[1:]):
        if isinstance(message, ModelResponse):
            reactions = following.parts if following else ()
            is_rejected = any(isinstance(part, RetryFeedbackPart) for part in reactions)
            spoken = [] if is_rejected else [("assistant", message.text or "", message.timestamp)]
        else:
            prompts = [part for part in message.parts if isinstance(part, UserPromptPart)]
            spoken = [("user", _text(part), part.timestamp) for part in prompts]
        for role, text, at in spoken:
            id = digest(f"{role} {at.timestamp()} {text}")
            yield ChatMessage(id=id, role=role, text=text, at=at)


def _text(prompt: UserPromptPart) -> str:
    pieces = [prompt.content] if isinstance(prompt.content, str) else prompt.content
    texts = (piece.content if isinstance(piece, TextContent) else piece for piece in pieces)
    return "\n".join(text for text in texts if isinstance(text, str))
