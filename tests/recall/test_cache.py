import pytest

import wellkept
from wellkept import limits
from wellkept.storage.queries import passages


@pytest.fixture
def loads(monkeypatch):
    """The spaces whose whole index was read from the database, in order."""
    spaces, read = [], passages.page

    def counted(tx, space, model):
        spaces.append(space)
        return read(tx, space, model)

    monkeypatch.setattr(passages, "page", counted)
    return spaces


def test_writes_from_elsewhere_are_seen_without_reloading(url, keyword_db, loads):
    memory = keyword_db.memory("ada")
    first = memory.remember("Green tea")
    memory.recall("tea")
    with wellkept.connect(url, embedder="none") as other:
        other.memory("ada").remember("Black tea")
        other.memory("ada").forget(first.id)
    assert [hit.text for hit in memory.recall("tea")] == ["Black tea"]
    assert loads.count("default") == 1


def test_the_least_recently_used_index_makes_room(keyword_db, loads, monkeypatch):
    monkeypatch.setattr(limits, "INDEX_CACHE_BYTES", 10 * limits.KIB)
    for space in "abc":
        keyword_db.memory("ada", space).remember("Green tea")
    for space in "abacab":
        assert keyword_db.memory("ada", space).recall("tea")
    assert loads == list("abcb")


def test_another_user_changes_no_score(keyword_db):
    ada, bo = keyword_db.memory("ada"), keyword_db.memory("bo")
    ada.remember("Green tea")
    before = ada.recall("green tea leaves")
    for n in range(20):
        bo.remember(f"Tea number {n}")
    assert ada.recall("green tea leaves") == before


def test_a_recall_in_an_unused_space_leaves_the_others_loaded(keyword_db, loads):
    keyword_db.memory("ada").remember("Green tea")
    for _ in range(2):
        assert keyword_db.memory("ada").recall("tea")
        assert keyword_db.memory("ada", "unused").recall("tea") == []
    assert loads.count("default") == 1
