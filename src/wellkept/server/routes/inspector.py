"""Routes that are shaped for the inspector, so that each view needs only a few small requests."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated

from fastapi import FastAPI, Query

from wellkept.api import erasure
from wellkept.api.internals import lines_of, space_of, store_of, threads_of
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.context.layout import Line
from wellkept.memory.conversations.recent import ConversationInfo
from wellkept.memory.entities.surroundings import Surroundings, surroundings
from wellkept.memory.facts.lanes import Lane, latest_lanes
from wellkept.memory.wording import plain
from wellkept.policy.stored import LIMITED_KINDS
from wellkept.server.api import Api
from wellkept.server.scopes import (
    DEFAULT,
    AdminDatabase,
    TheCaller,
    TheDatabase,
    TheMemory,
    TheMemoryToRead,
    TheUser,
)
from wellkept.threads.progress import Progress
from wellkept.threads.threads import ThreadInfo

_LARGEST = 2**31 - 1
_Count = Annotated[int, Query(ge=0, le=_LARGEST)]


@dataclass(frozen=True, kw_only=True)
class Prompt:
    #: Joined by line breaks, their texts are the text for the model.
    lines: list[Line]
    messages: list[values.JsonObject]
    tokens: int


@dataclass(frozen=True, kw_only=True)
class ThreadProgress:
    thread: ThreadInfo
    progress: Progress | None


def store(database: TheDatabase, caller: TheCaller) -> dict[str, str | None]:
    """For administrators: the store's `--db`, quoted for a shell and without credentials."""
    location = store_of(database).storage.location
    is_shown = caller.is_administrator and location != ":memory:"
    return {"db": shlex.quote(location) if is_shown else None}


def limited_kinds() -> list[str]:
    """The kinds that a policy's `keep_days` may name."""
    return list(LIMITED_KINDS)


def users(
    database: AdminDatabase, limit: int, starting: str = "", after: str | None = None
) -> list[str]:
    """For administrators: the users whose names start with `starting`, sorted."""
    later = database.users(limit=limit, after=after or starting or None)
    is_a_user = starting and not after and erasure.count(store_of(database), starting)
    names = [starting, *later] if is_a_user else later
    return list(takewhile(lambda name: name.startswith(starting), names[:limit]))


def holdings(database: TheDatabase, user: TheUser) -> dict[str, int]:
    """What erasing the user would remove, counted by kind."""
    return erasure.count(store_of(database), user or DEFAULT)


def prompt(
    memory: TheMemoryToRead,
    query: str | None = None,
    tokens: int = 2000,
    conversation: str | None = None,
    profile: bool = True,
    also: Sequence[Memory] = (),
) -> Prompt:
    """A turn's context or, with no query, the profile. Each line names the items that it quotes."""
    if query is None:
        context = memory.profile(tokens=tokens)
    else:
        context = memory.context(
            query, tokens=tokens, conversation=conversation, profile=profile, also=also
        )
    return Prompt(lines=lines_of(context), messages=context.messages, tokens=context.tokens)


def conversations(
    memory: TheMemory, limit: int, offset: _Count = 0, matching: str = "", name: str | None = None
) -> list[ConversationInfo]:
    """The latest conversations that have `matching` in their title or name, or have this name."""
    if not matching and name is None:
        return memory.recent_conversations(limit=limit, offset=offset)
    words = plain(matching).split()
    found = [
        one
        for one in memory.recent_conversations(limit=_LARGEST)
        if name in (None, one.name) and all(w in plain(f"{one.title} {one.name}") for w in words)
    ]
    return found[offset : offset + limit]


def links(
    memory: TheMemory, id: str, limit: int, offset: _Count = 0, depth: _Count = 1
) -> Surroundings:
    """The links within `depth` of an entity, nearest first, and the names at their ends."""
    with space_of(memory).read() as reader:
        return surroundings(reader, values.identifier(id, "id"), depth, limit, offset)


def facts(
    memory: TheMemory, limit: int, subject: str | None = None, after: str | None = None
) -> list[Lane]:
    """Facts by subject and predicate, past ones too. `after` is the previous page's last id."""
    after = values.optional_identifier(after, "after")
    with space_of(memory).read() as reader:
        return latest_lanes(reader, values.optional_string(subject, "subject"), limit, after)


def threads(
    database: TheDatabase, user: TheUser, limit: int, after: str | None = None
) -> list[ThreadProgress]:
    """Threads by id, each with the status of its latest checkpoint."""
    stored = threads_of(database)
    page = stored.page(user=user, limit=limit, after=after)
    pairs = zip(page, stored.progress_of([thread.id for thread in page]), strict=True)
    return [ThreadProgress(thread=thread, progress=progress) for thread, progress in pairs]


def add_routes(app: FastAPI) -> None:
    api = Api(app, "inspector")
    api.add("GET /inspector/store", store)
    api.add("GET /inspector/limited-kinds", limited_kinds)
    api.add("GET /inspector/users", users)
    api.add("GET /inspector/holdings", holdings)
    api.add("POST /inspector/prompt", prompt)
    api.add("GET /inspector/conversations", conversations)
    api.add("GET /inspector/links/{id}", links)
    api.add("GET /inspector/facts", facts)
    api.add("GET /inspector/threads", threads)
