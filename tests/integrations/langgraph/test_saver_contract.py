"""LangGraph's own suite, and the comparison with InMemorySaver."""

from collections import Counter

from tests.support.random_graphs import assert_same_history
from tests.support.savers import assert_conforms


async def test_conformance(url):
    await assert_conforms(url)


async def test_conformance_in_memory():
    await assert_conforms(":memory:")


def test_random_graphs_leave_the_same_history_as_on_in_memory_saver(url):
    tried = sum((assert_same_history(url, seed) for seed in range(8)), Counter())
    edits = {"append", "replace", "remove", "in place", "in place, unwritten"}
    assert edits | {"fork", "subgraph", "send", "interrupt", "reopen"} <= set(tried)
