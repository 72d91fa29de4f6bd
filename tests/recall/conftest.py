"""Ranking is the same on every database, so most of its tests use the quickest."""

import pytest

import wellkept


@pytest.fixture
def by_meaning():
    with wellkept.connect(":memory:") as db:
        yield db.memory("ada")


@pytest.fixture
def by_keyword():
    with wellkept.connect(":memory:", embedder="none") as db:
        yield db.memory("ada")


@pytest.fixture(params=["by_meaning", "by_keyword"])
def either(request):
    return request.getfixturevalue(request.param)
