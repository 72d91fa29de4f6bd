from unittest.mock import Mock

import pytest
from langgraph.checkpoint.base import empty_checkpoint

from tests.support.savers import chat_graph, contents, on_thread, say
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.storage.postgres.driver import Driver

ADA = on_thread(user_id="ada")


@pytest.fixture
def elsewhere(postgres_url):
    """A graph in another process, which is not behind the proxy."""
    with WellkeptSaver(postgres_url) as saver:
        yield chat_graph(saver)


@pytest.fixture(autouse=True)
def ungrouped(monkeypatch):
    """Count the most that calls take. Whether two share a commit depends on their timing."""
    monkeypatch.setattr("wellkept.threads.grouping.is_cancellable", lambda: True)


@pytest.mark.parametrize("turns", [3, 40])
def test_saver_calls_keep_to_their_budgets(far, far_db, elsewhere, turns):
    for turn in range(turns):
        say(elsewhere, str(turn), ADA)
    *_, early, _ = (state.config for state in elsewhere.get_state_history(ADA))
    saver = WellkeptSaver(far_db, ttl=3600)
    graph, latest = chat_graph(saver), elsewhere.get_state(ADA).config
    say(graph, "The first write with a ttl also sweeps.", on_thread("first"))

    def check(budget, call):
        assert far.count(call) == budget

    check(1, lambda: saver.get_tuple(ADA))
    check(1, lambda: saver.get_tuple(ADA))
    check(1, lambda: saver.get_tuple(early))
    check(1, lambda: saver.put_writes(latest, [("x", "y" * 100)], "task"))
    check(1, lambda: saver.put(on_thread("new"), empty_checkpoint(), {}, {}))
    check(6, lambda: say(graph, "warm", ADA))
    say(elsewhere, "meanwhile", ADA)
    check(6, lambda: say(graph, "after another process", ADA))
    check(6, lambda: say(graph, "on a new thread", on_thread("newer")))
    check(1, lambda: list(saver.list(ADA, limit=10)))
    # The first page holds 16 checkpoints, and each later one 256.
    check(2, lambda: list(graph.get_state_history(ADA)))
    check(5, lambda: saver.copy_thread("t", "copy"))
    check(1, far_db._threads.page)
    check(2, lambda: saver.prune(["t"]))
    check(1, lambda: saver.delete_thread("copy"))
    check(1, lambda: saver.delete_thread("missing"))


def test_a_fork_in_a_new_process_takes_one_trip_for_each_call(far, far_db, elsewhere):
    for text in ("one", "two", "three"):
        say(elsewhere, text)
    early = list(elsewhere.get_state_history(on_thread()))[3].config
    saver, calls = WellkeptSaver(far_db), []
    for name in ("get_tuple", "put", "put_writes"):
        calls.append(Mock(wraps=getattr(saver, name)))
        setattr(saver, name, calls[-1])

    trips = far.count(lambda: say(chat_graph(saver), "fork", early))
    assert trips == sum(method.call_count for method in calls)


def test_a_write_that_another_process_got_ahead_of_is_tried_again(far, far_db, elsewhere):
    saver = WellkeptSaver(far_db)
    say(chat_graph(saver), "one")
    config = saver.get_tuple(on_thread()).config
    say(elsewhere, "two")

    # The guarded flight, its rollback, the lock with a read, and the write.
    assert far.count(lambda: saver.put_writes(config, [("x", "y" * 100)], "task")) == 4
    assert elsewhere.checkpointer.get_tuple(config).pending_writes[-1] == ("task", "x", "y" * 100)


@pytest.mark.parametrize("committed", [False, True])
def test_a_write_whose_connection_is_lost_is_repeated(elsewhere, monkeypatch, committed):
    exchange, losses = Driver.exchange, [True]

    def lose_one(driver, flight, *rest):
        if losses and any("guard" in statement[0] for statement in flight):
            losses.pop()
            if committed:
                exchange(driver, flight, *rest)
            driver.close()
        return exchange(driver, flight, *rest)

    say(elsewhere, "one")
    monkeypatch.setattr(Driver, "exchange", lose_one)
    say(elsewhere, "two")

    states = [contents(state.values) for state in elsewhere.get_state_history(on_thread())]
    assert (losses, len(states), states[0]) == ([], 6, ["one", "re: one", "two", "re: two"])
