"""Read-only routes for threads and checkpoints. Users see only their own threads."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, FastAPI

from wellkept.api.internals import threads_of
from wellkept.common.values import JsonObject
from wellkept.errors import NotFound
from wellkept.server.api import Api
from wellkept.server.scopes import TheCaller, TheDatabase, TheUser
from wellkept.threads.threads import CheckpointInfo, ThreadInfo


@dataclass(frozen=True, kw_only=True)
class CheckpointContent:
    state: JsonObject
    writes: list[JsonObject]


def _visible_thread(database: TheDatabase, caller: TheCaller, thread: str) -> str:
    found = threads_of(database).get(thread)
    if found is None or not caller.may_access(found.user):
        raise NotFound("There is no such thread.")
    return thread


TheThread = Annotated[str, Depends(_visible_thread)]


def threads(
    database: TheDatabase, user: TheUser, limit: int, after: str | None = None
) -> list[ThreadInfo]:
    """Your threads, by id. An administrator who names no user sees them all."""
    return threads_of(database).page(user=user, limit=limit, after=after)


def checkpoints(
    database: TheDatabase, thread: TheThread, limit: int, after: str | None = None
) -> list[CheckpointInfo]:
    """A thread's checkpoints, newest first. `after` is the last id of the previous page."""
    return threads_of(database).checkpoints(thread, limit=limit, before=after)


def checkpoint(
    database: TheDatabase, thread: TheThread, id: str, namespace: str = ""
) -> CheckpointContent | None:
    """The state at a checkpoint, and what tasks wrote after it."""
    found = threads_of(database).checkpoint(thread, id, namespace=namespace)
    return None if found is None else CheckpointContent(state=found.state(), writes=found.writes())


def add_routes(app: FastAPI) -> None:
    api = Api(app, "threads")
    api.add("GET /threads", threads)
    api.add("GET /checkpoints", checkpoints)
    api.add("GET /checkpoints/{id}", checkpoint)
