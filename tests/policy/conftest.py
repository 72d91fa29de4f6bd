from datetime import timedelta

import pytest

import wellkept
from tests.support.embedders import Topics
from tests.support.learning import echo
from wellkept.common import values


@pytest.fixture
def embedder():
    return Topics()


@pytest.fixture
def prompts():
    return []


@pytest.fixture
def db(url, embedder, prompts):
    """A connection that has been in use since before any policy was set."""

    def llm(prompt):
        prompts.append(prompt)
        return echo(prompt)

    with wellkept.connect(url, embedder=embedder, llm=llm) as database:
        database.memory("first").remember("Hello")
        yield database


@pytest.fixture
def operator(url, db):
    """The other connection, through which the policy is set."""
    with wellkept.connect(url, embedder="none") as database:
        yield database


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on by some days."""

    def wait(days):
        now = values.now
        monkeypatch.setattr(values, "now", lambda: now() + timedelta(days))

    return wait
