import pytest

from tests.support.fake_apis import HANG, Reply, completion, error
from wellkept import limits
from wellkept.errors import InvalidInput, Unavailable
from wellkept.providers.calls import release
from wellkept.providers.llm import make_llm


def test_a_server_is_asked_in_one_user_message(api):
    api.llm = str.upper
    llm = make_llm("openai:llama3.2:3b")
    assert llm("café\0\ud800") == "CAFÉ ?"
    message = {"role": "user", "content": "café ?"}
    assert api.requests[0].json == {"model": "llama3.2:3b", "messages": [message]}
    release(llm)
    assert api.falls_idle()


def test_a_busy_server_is_asked_again(api, pauses):
    api.script(error(503), completion("Here"))
    assert make_llm("openai:m")("Hello") == "Here"


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (completion(None, refusal="I can't help"), "refused to answer: I can't help"),
        (completion("Par", finish_reason="content_filter"), "content filter"),
        (completion('{"facts": [', finish_reason="length"), "cut its answer short"),
        (completion(None, finish_reason="tool_calls"), "sent no text"),
        (completion(" \n"), "empty"),
        (Reply({"choices": []}), "sent no text"),
        (Reply(b"<html>"), "did not answer in JSON"),
        (error(404, "No such model"), "404: No such model"),
    ],
)
def test_anything_but_a_whole_answer_is_unavailable(api, reply, says):
    api.script(reply)
    with pytest.raises(Unavailable, match=says):
        make_llm("openai:m")("Hello")
    assert len(api.requests) == 1


def test_a_silent_server_times_out(api, monkeypatch):
    monkeypatch.setattr(limits, "LLM_WAIT_SECONDS", 0.1)
    api.script(HANG)
    with pytest.raises(Unavailable, match="timed out"):
        make_llm("openai:m")("Hello")


def test_a_function_is_an_llm():
    assert make_llm(str.upper)("hello") == "HELLO"


@pytest.mark.parametrize(
    ("function", "says"),
    [(int, "failed: ValueError"), (len, "returned int, not text"), (lambda _: "", "empty")],
)
def test_a_functions_failure_is_unavailable(function, says):
    with pytest.raises(Unavailable, match=says):
        make_llm(function)("hello")


async def asynchronous(prompt): ...


@pytest.mark.parametrize("spec", ["", "gpt-5", "openai:", "google:gemini", None, 3, asynchronous])
def test_anything_else_is_refused(spec):
    with pytest.raises(InvalidInput, match=r"llm must|name of a model"):
        make_llm(spec)
