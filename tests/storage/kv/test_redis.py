"""What is particular to Redis and Valkey."""

import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.key_values import RedisServer, put_checkpoint
from tests.support.savers import chat_graph, on_thread, say
from tests.support.servers import free_port, wait_until
from wellkept import InvalidInput, Unavailable
from wellkept.integrations.langgraph import WellkeptSaver

PASSWORD = "hunter2-9c1f"


def failure(url, expected=Unavailable):
    with pytest.raises(expected) as caught:
        WellkeptSaver(url)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_threads_spread_over_a_cluster_and_any_node_finds_them_all(redis_nodes):
    with WellkeptSaver(redis_nodes[0].url) as saver:
        for number in range(20):
            put_checkpoint(saver, "1", f"thread {number}")
    assert all(node.run("DBSIZE") for node in redis_nodes)
    with WellkeptSaver(redis_nodes[2].url.replace("redis:", "valkey:")) as saver:
        assert len(list(saver.list(None))) == 20


def test_an_expired_thread_leaves_no_key(redis_server):
    with WellkeptSaver(redis_server.url, ttl=0.2) as saver:
        say(chat_graph(saver), "one")
    wait_until(lambda: not redis_server.run("KEYS", "*"), "every key to expire")


def test_a_lasting_checkpoint_outlives_others_whose_names_are_then_dropped(redis_server):
    with (
        WellkeptSaver(redis_server.url, ttl=0.05) as brief,
        WellkeptSaver(redis_server.url) as saver,
    ):
        put_checkpoint(brief, "1")
        put_checkpoint(saver, "2")
        put_checkpoint(brief, "3")
        wait_until(lambda: len(redis_server.run("KEYS", "*/*")) == 1, "two values to expire")
        assert saver.get_tuple(on_thread()).checkpoint["id"] == "2"
        put_checkpoint(saver, "4")
    [names] = redis_server.run("KEYS", "*:names")
    assert redis_server.run("ZCARD", names) == 2


def test_a_saver_reports_a_dead_server_and_carries_on_once_it_is_back():
    durable = RedisServer("--appendonly", "yes", "--appendfsync", "always")
    with durable as server, WellkeptSaver(server.url) as saver:
        say(chat_graph(saver), "one")
        server.kill()
        with pytest.raises(Unavailable, match=f"127.0.0.1:{server.port} can't be reached"):
            saver.get_tuple(on_thread())
        server.start()
        assert say(chat_graph(saver), "two") == ["one", "re: one", "two", "re: two"]


@pytest.mark.parametrize("query", ["decode_responses=True", "db=2&decode_responses=1&protocol=2"])
def test_a_url_that_asks_for_text_answers_still_resumes(redis_server, query):
    with WellkeptSaver(f"{redis_server.url}?{query}") as saver:
        say(chat_graph(saver), "one")
        assert say(chat_graph(saver), "two") == ["one", "re: one", "two", "re: two"]


def test_more_than_a_hundred_threads_may_wait_for_the_server(redis_server):
    with WellkeptSaver(redis_server.url) as saver, ThreadPoolExecutor(120) as pool:
        redis_server.run("CLIENT PAUSE", 60_000, "WRITE")
        try:
            puts = [pool.submit(put_checkpoint, saver, "1", f"t{n}") for n in range(120)]
            wait_until(
                lambda: (
                    redis_server.run("INFO")["blocked_clients"] + sum(p.done() for p in puts) == 120
                ),
                "every write to start",
            )
        finally:
            redis_server.run("CLIENT UNPAUSE")
        assert [put.exception() for put in puts] == [None] * 120


def test_a_password_is_used_and_never_shown():
    with RedisServer("--requirepass", f"{PASSWORD}/") as server:
        host = f"127.0.0.1:{server.port}"
        with WellkeptSaver(f"redis://:{PASSWORD}%2F@{host}/3") as saver:
            assert say(chat_graph(saver), "one") == ["one", "re: one"]
        assert "refused the login" in failure(f"redis://:{PASSWORD}@{host}")
        assert "refused the login" in failure(f"redis://{host}")
        assert "out of range" in failure(f"redis://:{PASSWORD}%2F@{host}/99")
        assert "percent-encoded" in failure(f"redis://:{PASSWORD}/@{host}", InvalidInput)
        assert "malformed" in failure(f"redis://:{PASSWORD}%2F@{host}?colour=red", InvalidInput)
    assert "can't be reached" in failure(f"redis://:{PASSWORD}@127.0.0.1:{free_port()}")
