"""Cloudflare's limits and faults, as the Worker in tests/emulators plays them."""

import random
import time
import traceback

import pytest

from examples.debate import build_graph
from tests.support.key_values import put_checkpoint
from tests.support.savers import chat_graph, on_thread, say
from tests.support.servers import free_port, wait_until
from wellkept import InvalidInput, LimitExceeded, Unavailable, limits
from wellkept.integrations.langgraph import WellkeptSaver


@pytest.fixture(params=["kv", "d1"])
def url(request, cloudflare):
    return getattr(cloudflare, f"{request.param}_url")


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def failure(url, token, expected=Unavailable):
    with pytest.raises(expected) as caught, WellkeptSaver(url) as saver:
        say(chat_graph(saver), "hello")
    assert token not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def test_a_step_takes_two_requests(url, cloudflare):
    with WellkeptSaver(url) as saver:
        saver.get_tuple(on_thread())  # On D1, this makes the table.
        cloudflare.control()
        build_graph(saver).invoke({"topic": "Tea"}, on_thread())
        requests = cloudflare.control()
        assert len(requests) == 2 * len(list(saver.list(on_thread()))) == 18
        cloudflare.control()
        saver.get_tuple(on_thread())
        assert len(cloudflare.control()) == 2


def test_a_process_reads_its_own_writes_and_deletions_before_kv_shows_them(cloudflare):
    with WellkeptSaver(cloudflare.kv_url) as saver, WellkeptSaver(cloudflare.kv_url) as other:
        cloudflare.control(oneWriteASecond=False)
        say(chat_graph(saver), "old", on_thread("old"))
        shown = cloudflare.api("GET", "storage/kv/namespaces/{id}/keys")
        cloudflare.control(stale=True)

        say(chat_graph(saver), "one")
        saver.delete_thread("old")

        assert say(chat_graph(other), "two") == ["one", "re: one", "two", "re: two"]
        assert {each.config["configurable"]["thread_id"] for each in other.list(None)} == {"t"}
        assert cloudflare.api("GET", "storage/kv/namespaces/{id}/keys") == shown


def test_an_own_write_too_large_to_remember_is_never_read_as_an_older_one(cloudflare, monkeypatch):
    monkeypatch.setattr(limits, "THREAD_CACHE_BYTES", 10_000)
    with WellkeptSaver(cloudflare.kv_url) as saver:
        put_checkpoint(saver, "1")
        cloudflare.control(stale=True)
        put_checkpoint(saver, "2", data=noise(20_000))
        with pytest.raises(Unavailable, match="can't be read back yet"):
            saver.get_tuple(on_thread())
        cloudflare.control(stale=False)
        assert saver.get_tuple(on_thread()).checkpoint["id"] == "2"


def test_no_key_is_written_twice_and_a_prompt_deletion_waits_its_second(cloudflare):
    with WellkeptSaver(cloudflare.kv_url) as saver:
        for number in range(3):
            config = put_checkpoint(saver, "1", number=number)
            saver.put_writes(config, [("__error__", number)], "task")
        assert cloudflare.control() == ["PUT bulk"] * 6
        found = saver.get_tuple(on_thread())
        assert found.checkpoint["channel_values"] == {"number": 2}
        assert found.pending_writes == [("task", "__error__", 2)]
        saver.delete_thread("t")
    assert cloudflare.api("GET", "storage/kv/namespaces/{id}/keys") == []


def test_an_empty_page_does_not_end_a_listing(cloudflare, monkeypatch):
    monkeypatch.setattr(limits, "KV_STALE_SECONDS", 0)
    with WellkeptSaver(cloudflare.kv_url) as saver:
        for number in range(55):
            put_checkpoint(saver, str(number))
        cloudflare.control(emptyPages=True)
        assert len(list(saver.list(None))) == 55


@pytest.mark.parametrize(("ttl", "expected"), [(None, None), (1, 60), (3600, 3600), (0, None)])
def test_kv_itself_drops_what_has_expired(cloudflare, ttl, expected):
    with WellkeptSaver(cloudflare.kv_url, ttl=ttl) as saver:
        started = time.time()
        put_checkpoint(saver, "1")
    [key] = cloudflare.api("GET", "storage/kv/namespaces/{id}/keys")
    if expected is None:
        assert "expiration" not in key
    else:
        assert started - 1 <= key["expiration"] - expected <= time.time() + 1


def test_d1_is_swept_by_later_writes(cloudflare, monkeypatch):
    def rows_after_a_write():
        put_checkpoint(saver, "1", "busy")
        sql = "SELECT count(DISTINCT thread) AS n FROM wellkept_checkpoints"
        return cloudflare.api("POST", "d1/database/{id}/query", json={"sql": sql})[0]["results"]

    monkeypatch.setattr(limits, "THREAD_SWEEP_SECONDS", 0.2)
    with WellkeptSaver(cloudflare.d1_url, ttl=0) as lasting:
        put_checkpoint(lasting, "1", "lasting")
    with WellkeptSaver(cloudflare.d1_url, ttl=0.1) as saver:
        put_checkpoint(saver, "1", "brief")
        wait_until(lambda: rows_after_a_write() == [{"n": 2}], "the sweep")
        assert saver.get_tuple(on_thread("lasting"))


def test_it_backs_off_when_throttled(url, cloudflare, monkeypatch):
    with WellkeptSaver(url) as saver:
        cloudflare.control(throttled=2)
        assert say(chat_graph(saver), "one") == ["one", "re: one"]
    monkeypatch.setattr(limits, "HTTP_ATTEMPTS", 2)
    cloudflare.control(throttled=2)
    assert "429: Please wait" in failure(url, cloudflare.token)


def test_a_value_up_to_the_limit_is_kept_and_a_larger_one_refused(url, monkeypatch):
    monkeypatch.setattr(limits, "KV_STALE_SECONDS", 0)
    limit = limits.KV_VALUE_BYTES if url.startswith("cloudflare-kv") else limits.D1_VALUE_BYTES
    with WellkeptSaver(url) as saver:
        # On KV, the two are more than one bulk read returns.
        kept = {"2": noise(limit * 99 // 100), "1": noise(limit // 6, seed=1)}
        for id, data in kept.items():
            put_checkpoint(saver, id, data=data)
        with pytest.raises(LimitExceeded, match=rf"takes [\d,]+ bytes .* is {limit:,}"):
            put_checkpoint(saver, "3", data=noise(limit))
        found = [each.checkpoint["channel_values"]["data"] for each in saver.list(on_thread())]
        assert found == list(kept.values())


def test_a_wrong_or_missing_token(url, monkeypatch):
    token = "not-the-" + "token"
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", token)
    assert "401: check CLOUDFLARE_API_TOKEN" in failure(url, token)
    monkeypatch.delenv("CLOUDFLARE_API_TOKEN")
    assert "Set CLOUDFLARE_API_TOKEN" in failure(url, token)


def test_a_missing_namespace_or_database(url, cloudflare):
    message = failure(url + "0", cloudflare.token)
    assert "404" in message
    assert f"the {'namespace' if 'kv:' in url else 'database'} exists" in message


def test_a_dead_server(url, cloudflare, monkeypatch):
    host = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("CLOUDFLARE_BASE_URL", f"http://{host}/client/v4")
    assert f"at {host} can't be reached" in failure(url, cloudflare.token)


@pytest.mark.parametrize("ids", ["", "account", "a/b/c", "{}@a/b", "a/b?token={}", "a/.."])
def test_a_malformed_url(cloudflare, ids):
    url = "cloudflare-kv://" + ids.format(cloudflare.token)
    assert "ACCOUNT_ID/NAMESPACE_ID" in failure(url, cloudflare.token, InvalidInput)
