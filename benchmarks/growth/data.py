"""What the scenes are made of.

A scene is a generator. Given an empty store and a size, it fills the store and yields operations.
"""

import asyncio
import itertools
import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from benchmarks.load.data import made_up_text
from wellkept.memory.entities import graph

PAGE = 20
#: Users, threads and namespaces take a commit each, so a scene has this many times fewer of them.
FEWER = 5

_chance, _serials = random.Random(0), itertools.count()


class Operation(NamedTuple):
    job: str
    name: str
    call: Callable
    #: Makes the call's argument afresh each time, and is not measured.
    given: Callable | None = None
    #: It uses up the data, so it can't be repeated.
    once: bool = False

    def arguments(self):
        return [self.given()] if self.given else []


def constant(*fields, **named):
    return Operation("constant", *fields, **named)


def linear(*fields, **named):
    return Operation("linear", *fields, **named)


def exception(*fields, **named):
    """Its answer is small, but it is known to scan. docs/benchmarks/operation.md says why."""
    return Operation("exception", *fields, **named)


def text(words=8):
    return made_up_text(_chance, words)


def prose(sentences):
    return " ".join(f"{text().capitalize()}." for _ in range(sentences))


def unique():
    return f"name-{next(_serials)}"


def turn(words=8):
    return {"role": "user", "content": text(words)}


def hour(number):
    return datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=number)


def wait(awaitable):
    return asyncio.get_event_loop().run_until_complete(awaitable)


def no_findings(prompt):
    """Stands in for an LLM."""
    return '{"facts": [], "entities": []}'


def fill(memory, drafts):
    """Store items in one transaction, and return their ids."""
    return [row.id for row in memory._space.add(list(drafts))]


def link(memory, pairs):
    with memory._space.write() as batch:
        batch.link([graph.relationship(source, target, "knows") for source, target in pairs])


def common_verbs(collection, ids, add, change, changing=constant):
    """For a collection whose items have the keys "0", "1" and so on, and no metadata."""
    middle = ids[len(ids) // 2]
    yield constant("add", add)
    yield constant("get by id", lambda: collection.get(id=middle))
    yield constant("get by key", lambda: collection.get(key="50"))
    yield constant("list a page", lambda: collection.list(limit=PAGE, after=middle))
    yield constant("list the newest", lambda: collection.list(limit=PAGE, newest_first=True))
    yield changing("update", lambda: collection.update(middle, **change()))
    yield changing("delete", lambda id: collection.delete(id=id), given=lambda: add().id)
    yield linear("list all", collection.list)
    yield linear("list by metadata", lambda: collection.list(where={"tier": "gold"}, limit=PAGE))


def clearing(collection):
    return linear("clear", collection.clear, once=True)
