"""LangGraph's own suite, and the comparison with InMemorySaver."""

from collections import Counter

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from tests.support.random_graphs import assert_same_history
from tests.support.savers import AesCipher, assert_conforms
from wellkept import limits


async def test_conformance(url):
    await assert_conforms(url)


async def test_conformance_in_memory():
    await assert_conforms(":memory:")


def test_random_graphs_leave_the_same_history_as_on_in_memory_saver(url):
    tried = sum((assert_same_history(url, seed) for seed in range(6)), Counter())
    edits = {"append", "replace", "remove", "in place", "in place, unwritten"}
    assert edits | {"fork", "subgraph", "send", "interrupt", "reopen"} <= set(tried)


def test_the_history_is_the_same_encrypted(tmp_path):
    assert_same_history(tmp_path / "agent.db", 6, serde=EncryptedSerializer(AesCipher()))


def test_the_history_is_the_same_when_nothing_stays_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "THREAD_CACHE_BYTES", 0)
    assert_same_history(tmp_path / "agent.db", 7)
