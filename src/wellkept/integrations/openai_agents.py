"""A session for the OpenAI Agents SDK. It is stored as a conversation, so it can be recalled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from wellkept.api.database import DatabaseOrUrl
from wellkept.api.internals import space_of
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.closing import Closing
from wellkept.common.extras import needs_extra
from wellkept.common.telemetry import front_door
from wellkept.framework_state.openai_items import SessionItems
from wellkept.integrations.memories import Memories

with needs_extra("openai-agents"):
    from agents import SessionSettings, TResponseInputItem
    from agents.memory.session import await_session_mutation
    from agents.memory.session_settings import resolve_session_limit

__all__ = ["WellkeptSession"]

Result = TypeVar("Result")


@front_door
class WellkeptSession(Closing):
    """The conversation `session_id` of `db.memory(user, space)`. `db` may be a URL."""

    def __init__(
        self,
        session_id: str,
        db: DatabaseOrUrl,
        *,
        user: str = "default",
        space: str = "default",
        session_settings: SessionSettings | None = None,
    ) -> None:
        self.session_id = values.identifier(session_id, "session_id")
        self.session_settings = session_settings
        self._memories = Memories(db)
        self._items = SessionItems(space_of(self._memories.of(user, space)), session_id)

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Return the last items, with any earlier call or reasoning item that they depend on."""
        limit = resolve_session_limit(limit, self.session_settings)
        count = None if limit is None else max(values.integer(limit, "limit", -(2**53)), 0)
        return cast(list[TResponseInputItem], await in_thread(self._items.latest, count))

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        await _change(self._items.add, items)

    async def pop_item(self) -> TResponseInputItem | None:
        return cast(TResponseInputItem | None, await _change(self._items.pop))

    async def clear_session(self) -> None:
        await _change(self._items.clear)

    def close(self) -> None:
        """Close the database, if this session opened it."""
        self._memories.close()


async def _change(write: Callable[..., Result], *arguments: Any) -> Result:
    """Run a write. A cancelled caller still waits for it, so that writes stay in order."""
    return await await_session_mutation(in_thread(write, *arguments))
