"""One user's memory as a whole."""

from fastapi import FastAPI

from wellkept.memory.memory import Memory
from wellkept.server.api import Api
from wellkept.server.scopes import TheMemory


def add_routes(app: FastAPI) -> None:
    api = Api(app, "memory")
    api.add("POST /recall", Memory.recall, on=TheMemory)
    api.add("POST /context", Memory.context, on=TheMemory, without=["count_tokens"])
    api.add("GET /items/{id}", Memory.get, on=TheMemory)
    api.add("DELETE /items/{id}", Memory.forget, on=TheMemory)
    api.add("GET /conversations", Memory.conversations, on=TheMemory)
