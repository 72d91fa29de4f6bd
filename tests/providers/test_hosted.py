import time
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.fake_apis import KEY, Reply, error, word_counts
from wellkept.errors import Unavailable
from wellkept.providers import hosted
from wellkept.providers.calls import release
from wellkept.providers.embedders import embed, make_embedder

OPENAI, GOOGLE = "openai:text-embedding-3-small", "google:gemini-embedding-001"
both = pytest.mark.parametrize("spec", [OPENAI, GOOGLE])


def assert_embeds(spec, texts):
    expected = np.array([word_counts(text) for text in texts])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(embed(make_embedder(spec), texts), expected, atol=1e-6)


def test_openai_is_asked_as_its_own_client_asks(api):
    import openai

    with openai.OpenAI() as official:
        answer = official.embeddings.create(model="m:v1", input=["a", "é"], encoding_format="float")
    assert answer.data[1].embedding == word_counts("é")
    assert_embeds("openai:m:v1", ["a", "é"])
    theirs, ours = ((r.path, r.json, r.headers["authorization"]) for r in api.requests)
    assert ours == theirs


@pytest.mark.parametrize("model", ["gemini-embedding-001", "models/gemini-embedding-001"])
def test_google_is_asked_as_its_own_client_asks(api, model):
    from google import genai

    with genai.Client(vertexai=False) as official:
        answer = official.models.embed_content(model=model, contents=["a", "é"])
    assert answer.embeddings[1].values == word_counts("é")
    assert_embeds(f"google:{model}", ["a", "é"])
    theirs, ours = ((r.path, r.json, r.headers["x-goog-api-key"]) for r in api.requests)
    for request in theirs[1]["requests"]:
        request["content"].pop("role", None)  # Optional, and of no meaning to an embedder.
    assert ours == theirs


@pytest.mark.parametrize(("spec", "requests"), [(OPENAI, 2), (GOOGLE, 21)])
def test_many_texts_go_in_few_requests(api, spec, requests):
    assert_embeds(spec, [f"note {n}" for n in range(2100)])
    assert len(api.requests) == requests


@both
def test_long_blank_and_odd_texts_stay_within_the_limits(api, spec):
    texts = ["花" * 50_000] * 48 + ["", " \n", "\0", "a\ud800"]
    assert len(embed(make_embedder(spec), texts)) == 52
    assert len(api.requests) == 4  # None was refused and sent again.


def test_vectors_are_put_in_the_order_of_their_index(api):
    api.script(Reply({"data": [{"index": 1, "embedding": [0, 1]}, {"embedding": [1, 0]}]}))
    assert embed(make_embedder(OPENAI), ["a", "b"]).tolist() == [[1, 0], [0, 1]]


@both
def test_a_rate_limit_is_waited_out(api, pauses, spec):
    api.script(error(429, retry_after=2))
    assert_embeds(spec, ["hello"])
    assert pauses == [2]


def over_quota(delay):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    return {"error": {"code": 429, "message": "Over quota", "details": details}}


@pytest.mark.parametrize(
    ("spec", "body", "pause"),
    [
        (GOOGLE, over_quota("7s"), 7),
        (GOOGLE, over_quota("12.5s"), 12.5),
        (OPENAI, [over_quota("7s")], 7),
        (GOOGLE, over_quota(None), pytest.approx(0.25, abs=0.1)),
    ],
)
def test_googles_delay_in_the_body_is_waited_out(api, pauses, spec, body, pause):
    api.script(Reply(body, 429))
    assert_embeds(spec, ["hello"])
    assert pauses == [pause]


def test_nothing_is_sent_during_a_delay_too_long_to_wait_out(api, monkeypatch):
    api.script(Reply(over_quota("53s"), 429))
    embedder = make_embedder(GOOGLE)
    for _ in range(3):
        with pytest.raises(Unavailable, match=r"try again in \d+ seconds"):
            embed(embedder, ["hello"])
    assert len(api.requests) == 1

    monkeypatch.setattr(hosted, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 53))
    assert len(embed(embedder, ["hello"])) == 1


@both
@pytest.mark.parametrize(
    "body",
    [b"<html>", None, [], {}, {"data": [], "embeddings": []}, {"data": [1], "embeddings": [1]}],
)
def test_an_answer_without_vectors_is_unavailable(api, spec, body):
    api.script(Reply(body))
    with pytest.raises(Unavailable, match=r"API at 127\.0\.0\.1"):
        embed(make_embedder(spec), ["hello"])


def test_a_local_server_needs_no_key(api, monkeypatch):
    api.key = None
    api.configure(monkeypatch)
    assert_embeds(OPENAI, ["hello"])
    assert "authorization" not in api.requests[0].headers


@pytest.mark.parametrize(("spec", "name"), [(OPENAI, "OPENAI_API_KEY"), (GOOGLE, "GEMINI_API_KEY")])
def test_a_missing_key_is_named_before_any_request(api, monkeypatch, spec, name):
    for variable in api.environment:
        monkeypatch.delenv(variable)
    monkeypatch.setattr("httpx2.Client.send", lambda *_: pytest.fail("a request was made"))
    embedder = make_embedder(spec)
    with pytest.raises(Unavailable, match=f"needs a key. Set {name}"):
        embed(embedder, ["hello"])


@pytest.mark.parametrize(
    ("spec", "says"), [(OPENAI, "check OPENAI_API_KEY"), (GOOGLE, "not valid")]
)
def test_a_wrong_key_is_explained_and_not_shown(api, spec, says):
    api.key = "another"
    with pytest.raises(Unavailable, match=says) as raised:
        embed(make_embedder(spec), ["hello"])
    assert KEY[:8] not in str(raised.value)


def test_google_api_key_wins_as_in_googles_own_client(api, monkeypatch):
    api.key = "the-google-key"
    monkeypatch.setenv("GOOGLE_API_KEY", api.key)
    assert_embeds(GOOGLE, ["hello"])


@both
def test_releasing_an_embedder_ends_its_connection(api, spec):
    embedder = make_embedder(spec)
    embed(embedder, ["hello"])
    assert len(api.connections) == 1
    release(embedder, None)
    assert api.falls_idle()
