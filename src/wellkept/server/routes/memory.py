"""Routes for a whole space: recall, prompts, and items of any kind."""

from functools import reduce
from operator import or_

from fastapi import FastAPI

from wellkept.api.internals import kind_of
from wellkept.api.memory import Memory
from wellkept.items.kinds import Item
from wellkept.memory.conversations.summaries import Summary
from wellkept.server.api import Api
from wellkept.server.routes.kinds import KINDS
from wellkept.server.scopes import TheMemory, TheMemoryToRead

_ANY_ITEM = reduce(or_, [*(kind_of(kind).record for kind in KINDS.values()), Summary, Item])


def add_routes(app: FastAPI) -> None:
    api = Api(app, "memory")
    api.add("POST /recall", Memory.recall, on=TheMemoryToRead)
    api.add("POST /context", Memory.context, on=TheMemoryToRead, without=["count_tokens"])
    api.add("POST /profile", Memory.profile, on=TheMemoryToRead, without=["count_tokens"])
    api.add("GET /items/{id}/history", Memory.history, on=TheMemory)
    api.add("POST /items/{id}/restore", Memory.restore, on=TheMemory, returns=_ANY_ITEM)
    api.add("GET /items/{id}", Memory.get, on=TheMemory, returns=_ANY_ITEM)
    api.add("DELETE /items/{id}", Memory.forget, on=TheMemory)
    api.add("GET /conversations", Memory.conversations, on=TheMemory)
    api.add("GET /conversations/recent", Memory.recent_conversations, on=TheMemory)
