"""The routes that every kind of item has, and the few that only some kinds have."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Depends, FastAPI

from wellkept.api.internals import kind_of
from wellkept.items.collection import Collection
from wellkept.memory.conversations.conversation import Conversation
from wellkept.memory.documents import Documents
from wellkept.memory.entities.entities import Entities
from wellkept.memory.episodes import Episodes
from wellkept.memory.facts.facts import Facts
from wellkept.memory.facts.rules import Rules
from wellkept.memory.notes import Notes
from wellkept.memory.working import Working
from wellkept.server.api import Api
from wellkept.server.scopes import DEFAULT, TheMemory

KINDS: dict[str, Any] = {
    "notes": Notes,
    "messages": Conversation,
    "documents": Documents,
    "episodes": Episodes,
    "entities": Entities,
    "facts": Facts,
    "rules": Rules,
    "working": Working,
}
_OWN_ROUTES: dict[str, dict[str, Callable[..., Any]]] = {
    "messages": {"GET /summary": Conversation.summary},
    "entities": {
        "GET /entities/{id}/links": Entities.links,
        "GET /entities/{id}/neighbours": Entities.neighbours,
        "GET /entities/path": Entities.path,
        "POST /entities/link": Entities.link,
        "POST /entities/unlink": Entities.unlink,
        "POST /entities/merge": Entities.merge,
    },
    "working": {"POST /working/increment": Working.increment},
    "facts": {"POST /facts/infer": Facts.infer},
}


def add_routes(app: FastAPI) -> None:
    for name, kind in KINDS.items():
        api, on, record = Api(app, name), _collection(name), kind_of(kind).record
        api.add(f"POST /{name}", kind.set if kind is Working else kind.add, on=on)
        api.add(f"GET /{name}", kind.list, on=on, returns=list[record])  # type: ignore[valid-type]
        api.add(f"POST /{name}/clear", kind.clear, on=on)
        api.add(f"GET /{name}/by-key", _get_by_key, on=on, returns=record)
        api.add(f"DELETE /{name}/by-key", _delete_by_key, on=on)
        for line, method in _OWN_ROUTES.get(name, {}).items():
            api.add(line, method, on=on)
        # These come last, since an id matches any path.
        api.add(f"GET /{name}/{{id}}", _get, on=on, returns=record)
        api.add(f"PATCH /{name}/{{id}}", kind.update, on=on)
        api.add(f"DELETE /{name}/{{id}}", _delete, on=on)


def _collection(name: str) -> Any:
    async def messages(memory: TheMemory, conversation: str = DEFAULT) -> object:
        return memory.conversation(conversation)

    async def others(memory: TheMemory) -> object:
        return getattr(memory, name)

    return Annotated[object, Depends(messages if name == "messages" else others)]


def _get(self: Collection[Any], id: str) -> object:
    """The item with this id."""
    return self.get(id=id)


def _get_by_key(self: Collection[Any], key: str) -> object:
    """The item with this key."""
    return self.get(key=key)


def _delete(self: Collection[Any], id: str) -> bool:
    """Remove the item with this id."""
    return self.delete(id=id)


def _delete_by_key(self: Collection[Any], key: str) -> bool:
    """Remove the item with this key."""
    return self.delete(key=key)
