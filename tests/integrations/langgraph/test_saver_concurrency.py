"""Many runs, processes and connections on one store."""

import asyncio
from subprocess import PIPE

import pytest
from langgraph.checkpoint.base import empty_checkpoint

import wellkept
from tests.support.hosted_postgres import pgbouncer
from tests.support.postgres import run_sql, temporary_database
from tests.support.processes import output_of, start_python
from tests.support.savers import assert_conforms, chat_graph, contents, on_thread, say
from wellkept.integrations.langgraph import WellkeptSaver
from wellkept.storage.queries import thread_tables

# Takes a turn for each line of its input, and reports it once it is saved.
TALKER = """
    import sys
    from tests.support.savers import WellkeptSaver, chat_graph, say

    graph = chat_graph(WellkeptSaver(sys.argv[1]))
    print("ready", flush=True)
    for line in sys.stdin:
        print(say(graph, line.strip())[-2], flush=True)
"""
PRUNER = """
    import sys, threading, wellkept

    threads, removed = wellkept.connect(sys.argv[1], embedder="none")._threads, 0
    print("ready", flush=True)
    waiting = threading.Thread(target=sys.stdin.read)
    waiting.start()
    while waiting.is_alive():
        removed += threads.prune("t")
        waiting.join(0.005)
    print(removed)
"""


def start(code, url, request):
    process = start_python(code, url, stdin=PIPE, cwd=request.config.rootpath)
    request.addfinalizer(process.kill)
    assert process.stdout.readline() == "ready\n"
    return process


def test_two_processes_writing_one_thread_lose_no_checkpoint(url, request):
    other = start(TALKER, url, request)
    with WellkeptSaver(url) as saver:
        graph = chat_graph(saver)
        for turn in range(10):
            print(f"theirs {turn}", file=other.stdin, flush=True)
            say(graph, f"ours {turn}")
            assert other.stdout.readline() == f"theirs {turn}\n"
        other.kill()
        other.communicate()
        states = [contents(state.values) for state in graph.get_state_history(on_thread())]

    assert len(states) == 60
    replies = {f"re: {whose} {turn}" for whose in ("ours", "theirs") for turn in range(10)}
    assert replies <= {state[-1] for state in states if state}


def test_one_process_prunes_a_thread_while_another_writes_it(url, request):
    pruner, expected = start(PRUNER, url, request), []
    with WellkeptSaver(url) as saver:
        graph = chat_graph(saver)
        for turn in map(str, range(30)):
            expected += [turn, f"re: {turn}"]
            assert say(graph, turn) == expected
    assert int(output_of(pruner)) > 0
    with WellkeptSaver(url) as saver:
        assert contents(chat_graph(saver).get_state(on_thread()).values) == expected


@pytest.mark.parametrize("strategy", ["keep_latest", "delete"])
def test_a_message_that_was_cached_here_and_freed_elsewhere_is_stored_again(url, strategy):
    with WellkeptSaver(url) as here, WellkeptSaver(url) as elsewhere:
        graph = chat_graph(here)
        say(graph, "one")
        loaded = here.get_tuple(on_thread())
        elsewhere.put(loaded.config, empty_checkpoint(), {}, {})
        elsewhere.prune(["t"], strategy=strategy)

        fork = loaded.checkpoint | {"id": empty_checkpoint()["id"]}
        here.put(loaded.config, fork, loaded.metadata, {})
        assert contents(elsewhere.get(on_thread())["channel_values"]) == ["one", "re: one"]


def test_writes_that_arrive_before_their_checkpoint_survive_pruning(url):
    with WellkeptSaver(url) as saver:
        say(chat_graph(saver), "one")
        coming = empty_checkpoint()
        saver.put_writes(on_thread(checkpoint_id=coming["id"]), [("x", "y" * 100)], "task")
        saver.prune(["t"])
        saver.put(on_thread(), coming, {}, {})

        assert saver.get_tuple(on_thread()).pending_writes == [("task", "x", "y" * 100)]


def test_pieces_of_a_failed_write_are_stored_by_the_next(url, monkeypatch):
    def fail(*_):
        raise wellkept.Unavailable("The disk is full")

    state = empty_checkpoint() | {"channel_values": {"x": "y" * 100}}
    with WellkeptSaver(url) as saver:
        config = saver.put(on_thread(), empty_checkpoint(), {}, {})
        with monkeypatch.context() as patch:
            patch.setattr(thread_tables, "put_records", fail)
            with pytest.raises(wellkept.Unavailable):
                saver.put(config, state, {}, {})

        saver.put(config, state | {"id": empty_checkpoint()["id"]}, {}, {})
    with WellkeptSaver(url) as saver:
        assert saver.get(on_thread())["channel_values"] == {"x": "y" * 100}


async def test_concurrent_runs_do_not_mix(url):
    async def talk(graph, name):
        for turn in range(2):
            state = await graph.ainvoke({"messages": [f"{name} {turn}"]}, on_thread(name))
        return contents(state)

    for where in (url, ":memory:"):
        with WellkeptSaver(where) as saver:
            graph = chat_graph(saver)
            talks = await asyncio.gather(*(talk(graph, name) for name in range(20)))
        assert talks == [[f"{n} 0", f"re: {n} 0", f"{n} 1", f"re: {n} 1"] for n in range(20)]


def test_the_next_call_works_after_postgres_drops_every_connection(postgres_server):
    # Direct, since through a pooler the statement below could end its own connection.
    with temporary_database(postgres_server) as url, WellkeptSaver(url) as saver:
        graph = chat_graph(saver)
        say(graph, "one")
        ours = "datname = current_database() AND application_name = 'wellkept'"
        statement = f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}"
        assert run_sql(url, statement)

        assert say(graph, "two") == ["one", "re: one", "two", "re: two"]


async def test_it_works_through_a_transaction_pooler(postgres_url):
    with pgbouncer(postgres_url) as pooled:
        await assert_conforms(pooled)
