import socket
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from tests.support.fake_apis import HANG, HANG_UP, KEY, Reply, error
from wellkept.errors import Unavailable
from wellkept.providers.http import HttpClient, Refused

OK = Reply({"ok": True})


@pytest.fixture
def client(api):
    return HttpClient("The service", f"{api.url}/v4/", key=KEY, key_name="SERVICE_KEY")


def test_a_request_carries_its_path_its_parameters_and_the_key(api, client):
    api.script(OK)
    assert client.json("PUT", "values/a%2Fb", params={"ttl": 60}) == {"ok": True}
    (sent,) = api.requests
    assert (sent.method, sent.path) == ("PUT", "/v4/values/a%2Fb?ttl=60")
    assert sent.headers["authorization"] == f"Bearer {KEY}"


def test_a_base_url_keeps_its_query(api):
    api.script(OK)
    HttpClient("The service", f"{api.url}/v1?api-version=7").json("POST", "go", json=["é\ud800"])
    assert (api.requests[0].path, api.requests[0].json) == ("/v1/go?api-version=7", ["é\ud800"])


def test_an_error_is_raised_at_once(api, client):
    with pytest.raises(Refused, match=r"The service at 127.0.0.1:\d+ answered 404: No route"):
        client.json("GET", "absent")
    assert len(api.requests) == 1


def test_passing_faults_are_retried_with_growing_pauses(api, client, pauses):
    api.script(error(429), HANG_UP, error(503), OK)
    assert client.json("POST", "go", json={"n": 1}) == {"ok": True}
    assert [request.json for request in api.requests] == [{"n": 1}] * 4
    assert 0 < pauses[0] < pauses[1] < pauses[2]


def test_retries_end(api, client, pauses):
    api.script(*[error(500, "Overloaded")] * 9)
    with pytest.raises(Unavailable, match="answered 500: Overloaded"):
        client.json("GET", "go")
    assert (len(api.requests), len(pauses)) == (4, 3)


def test_retry_after_is_honoured(api, client, pauses):
    date = formatdate(time.time() + 20, usegmt=True)
    api.script(error(503, retry_after=date), error(429, retry_after=3), OK)
    client.json("GET", "go")
    assert pauses == [pytest.approx(17, abs=3), 3]


@pytest.mark.parametrize("nonsense", ["soon", "-5", "nan"])
def test_a_senseless_retry_after_is_ignored(api, client, pauses, nonsense):
    api.script(error(429, retry_after=nonsense), OK)
    client.json("GET", "go")
    assert 0 < pauses[0] < 1


def test_a_long_retry_after_is_reported_and_not_waited_for(api, client, pauses):
    api.script(error(429, retry_after=3600))
    with pytest.raises(Unavailable, match="try again in 3600 seconds"):
        client.json("GET", "go")
    assert pauses == []


def test_a_silent_server_times_out(api, client):
    api.script(HANG)
    with pytest.raises(Unavailable, match="timed out"):
        client.json("GET", "go", timeout=0.1)


def test_a_server_that_is_down_is_named_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"^The service at {host} can't be reached"):
            HttpClient("The service", f"http://ada:hunter22@{host}").json("GET", "go")


@pytest.mark.parametrize("url", ["localhost:11434", "ftp://localhost", "http://", "http://[::1"])
def test_a_bad_base_url_is_explained(url):
    with pytest.raises(Unavailable, match="needs a base URL like"):
        HttpClient("The service", url).json("GET", "go")


@pytest.mark.parametrize(
    "reply",
    [
        error(400, f"Bad key {KEY}\x1b[2J\n"),
        error(401, f"Bad key {KEY[:12]}..."),
        Reply({"errors": [{"message": "x" * 288 + KEY}]}, 403),
        Reply(f"<html>{KEY}</html>".encode() * 999),
    ],
)
def test_errors_are_short_and_hold_no_key(api, client, reply):
    api.script(reply)
    with pytest.raises(Unavailable) as raised:
        client.json("GET", "go")
    assert KEY[:10] not in "".join(traceback.format_exception(raised.value))
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 400


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"“{KEY}”"])
def test_a_mangled_key_is_not_sent_or_shown(api, key):
    with pytest.raises(Unavailable, match=r"^SERVICE_KEY has a character that no key has\. Copy"):
        HttpClient("The service", api.url, key=key, key_name="SERVICE_KEY").json("GET", "go")
    assert api.requests == []


def test_a_redirect_is_not_followed(api, client):
    api.script(Reply(status=307, headers={"Location": f"{api.url}/elsewhere"}))
    with pytest.raises(Refused, match="307"):
        client.json("GET", "go")
    assert len(api.requests) == 1


def test_threads_share_connections_and_closing_ends_them(api, client):
    api.script(*[OK] * 41)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: client.json("GET", "go"), range(40))) == [OK.body] * 40
    assert 1 <= len(api.connections) <= 4
    client.close()
    assert api.falls_idle()
    assert client.json("GET", "go") == OK.body
