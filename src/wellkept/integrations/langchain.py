"""Middleware that gives a LangChain agent a memory of each user, across threads."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, TypeAlias
from uuid import uuid4

from wellkept.api.database import DatabaseOrUrl
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.closing import Closing
from wellkept.common.extras import needs_extra
from wellkept.common.twins import twin
from wellkept.integrations.memories import ChatMessage, Memories, save_history

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
    from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
    from langchain_core.runnables import RunnableConfig
    from langgraph.config import get_config
    from langgraph.runtime import Runtime

    from wellkept.integrations.langgraph.users import user_of_run

__all__ = ["WellkeptMiddleware"]

Request: TypeAlias = ModelRequest[Any]
Response: TypeAlias = ModelResponse[Any]


class WellkeptMiddleware(AgentMiddleware[AgentState[Any], Any, Any], Closing):
    """Adds what is remembered to each model call's system message, and saves what is said.

    `db` is a `Database` or a URL. `user_of` names the user of a run's config, by default its
    `user_id`. `also` are shared spaces, or their names, to recall from as well.
    """

    def __init__(
        self,
        db: DatabaseOrUrl,
        *,
        user_of: Callable[[RunnableConfig], object] | None = None,
        space: str = "default",
        also: Iterable[str | Memory] = (),
        tokens: int = 800,
    ) -> None:
        if user_of is not None and not callable(user_of):
            raise values.wrong_type("user_of", "a function of a config", user_of)
        self._user_of = user_of or user_of_run
        self._space = values.identifier(space, "space")
        self._tokens = values.integer(tokens, "tokens")
        self._memories = Memories(db, also)

    def recall(self, messages: Sequence[AnyMessage]) -> str:
        """Return prompt text for the user's last message. Call it inside a graph's node."""
        return self._memories.recall(*self._run_scope(), _chat_messages(messages), self._tokens)

    def save(self, messages: Sequence[AnyMessage]) -> None:
        """Store a thread's messages that are not stored yet. Call it inside a graph's node."""
        save_history(*self._run_scope(), _chat_messages(messages))

    arecall = twin(recall)
    asave = twin(save)

    def before_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        # Refuse a run without a user here, where no retrying middleware can swallow the error.
        self._run_scope()

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        response = handler(_with_memory(request, self.recall(request.messages)))
        # Save now, since the run may never resume, or its messages may be summarized away.
        self.save(request.state["messages"])
        return response

    async def awrap_model_call(
        self, request: Request, handler: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await handler(_with_memory(request, await self.arecall(request.messages)))
        await self.asave(request.state["messages"])
        return response

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self.save(state["messages"])

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await self.asave(state["messages"])

    def close(self) -> None:
        """Close the database, if this middleware opened it."""
        self._memories.close()

    def _run_scope(self) -> tuple[Memory, str]:
        """Return the memory and the conversation's name for the current run."""
        config = get_config()
        try:
            user = self._user_of(config)
        except KeyError:
            user = None
        thread = config.get("configurable", {}).get("thread_id")
        return self._memories.of(user, self._space), "default" if thread is None else str(thread)


def _chat_messages(messages: Sequence[AnyMessage]) -> list[ChatMessage]:
    """Convert messages, leaving out those that other middleware wrote, such as a summary."""
    return [
        ChatMessage(
            id=message.id or uuid4().hex,
            role="user" if isinstance(message, HumanMessage) else "assistant",
            text=str(message.text),
        )
        for message in messages
        if isinstance(message, HumanMessage | AIMessage)
        and "lc_source" not in message.additional_kwargs
    ]


def _with_memory(request: Request, recalled: str) -> Request:
    """Append memory to the system message, so that a provider can still cache its start."""
    if not recalled:
        return request
    system = request.system_message or SystemMessage("")
    content = (
        f"{system.content}\n\n{recalled}".lstrip("\n")
        if isinstance(system.content, str)
        else [*system.content, {"type": "text", "text": recalled}]
    )
    return request.override(system_message=system.model_copy(update={"content": content}))
