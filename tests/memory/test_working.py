import asyncio
from datetime import timedelta

import pytest

import wellkept
from wellkept.common import values


@pytest.fixture
def working(keyword_db):
    return keyword_db.memory("ada").working


@pytest.mark.parametrize("value", [None, False, 1.0, 2**80, "", {"b": [1], "a": "\0"}])
def test_a_value_comes_back_as_it_was(value):
    with wellkept.connect(":memory:", embedder="none") as db:
        db.memory("ada").working.set("k", value)
        assert repr(db.memory("ada").working.get("k").value) == repr(value)


def test_a_value_goes_by_its_key(working):
    first = working.set("step", 1, ttl=60, metadata={"by": "planner"})
    second = working.set("step", 2)

    assert (second.id, second.expires_at, second.metadata) == (first.id, None, {})
    assert asyncio.run(working.aget("step")) == working.get(id=first.id) == second
    assert [working.delete("step"), working.delete("step")] == [True, False]


def test_an_update_keeps_what_it_does_not_name(working):
    first = working.set("step", 1, ttl=60, metadata={"by": "planner"})
    changed = working.update(first.id, value=2)

    assert (changed.value, changed.expires_at) == (2, first.expires_at)
    assert changed.metadata == first.metadata
    assert working.update(first.id, ttl=None).expires_at is None


def test_an_expired_value_is_never_returned(working, monkeypatch):
    brief, lasting = working.set("brief", 1, ttl=60), working.set("lasting", 2, ttl=600)
    monkeypatch.setattr(values, "now", lambda: brief.expires_at + timedelta(seconds=1))

    assert (working.get("brief"), working.list()) == (None, [lasting])
    with pytest.raises(wellkept.NotFound):
        working.update(brief.id, ttl=60)
    assert not working.delete("brief")
    assert working.set("brief", 3).value == 3


@pytest.mark.parametrize("ttl", [-1, "60", True, float("nan"), 1e30])
def test_a_bad_ttl_is_refused(ttl):
    with wellkept.connect(":memory:", embedder="none") as db:
        with pytest.raises(wellkept.InvalidInput, match="ttl"):
            db.memory("ada").working.set("k", 1, ttl=ttl)
        assert db.users() == []
