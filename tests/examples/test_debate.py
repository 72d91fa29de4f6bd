"""examples/debate.py, run as a script."""

import json

import httpx2
import pytest

from tests.support.debates import (
    SPEAKERS,
    assert_resumes_after_a_kill,
    debate,
    speeches,
    start_debate,
)
from tests.support.fake_apis import FakeApi, error
from tests.support.savers import contents, on_thread
from tests.support.servers import free_port, is_listening, wait_until
from wellkept.integrations.langgraph import WellkeptSaver


@pytest.fixture
def file(tmp_path):
    return str(tmp_path / "debate.db")


def test_a_killed_debate_resumes(url):
    assert_resumes_after_a_kill(url)


def test_the_summary_waits_for_approval(file):
    lines, remarks = debate(file, "Tea", "--thread", "tea", "--ask")
    assert len(lines) == 6
    assert "--thread tea --approve" in remarks
    *same, summary = debate(file, "--thread", "tea", "--approve")[0]
    assert same == lines
    assert summary.startswith("7. moderator: ")


def test_a_fork_keeps_round_one_and_the_original_stays_in_the_history(file):
    first, _ = debate(file, "Tea", "--thread", "tea")
    original = speeches(file, "tea")
    forked, _ = debate(file, "--thread", "tea", "--fork", "the price")
    assert forked[:2] == first[:2]
    assert "the price" in forked[2]
    assert speeches(file, "tea")[:2] == original[:2]
    with WellkeptSaver(file) as saver:
        states = [
            contents(each.checkpoint["channel_values"]) for each in saver.list(on_thread("tea"))
        ]
    endings = [state[-1] for state in states if len(state) == 7]
    assert endings == [lines[-1].removeprefix("7. moderator: ") for lines in (forked, first)]


def test_a_real_model_that_fails_midway_is_not_asked_twice_for_a_speech(file, monkeypatch):
    with FakeApi() as api:
        api.configure(monkeypatch)
        api.llm = lambda _: error(500) if len(api.requests) == 3 else f"No. {len(api.requests)}"
        with pytest.raises(SystemExit, match=r"^The model answered 500"):
            debate(file, "Tea", "--thread", "tea", "--model", "any")
        lines, _ = debate(file, "--thread", "tea", "--model", "any")
    assert [line.split()[-1] for line in lines] == [*"1245678"]
    assert "con: No. 7" in api.prompts[-1]


def test_the_server_streams_events():
    def events(**body):
        answer = client.post("/api/debate", json=body)
        assert answer.headers["content-type"].startswith("text/event-stream")
        blocks = (block.splitlines() for block in answer.text.strip().split("\n\n"))
        return [
            (name[len("event: ") :], json.loads(data[len("data: ") :])) for name, data in blocks
        ]

    port = free_port()
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
    with start_debate(":memory:", "--serve", "--port", str(port)) as server, client:
        try:
            wait_until(lambda: is_listening(port), "the server")
            (_, thread), *messages, last = events(topic="Tea\n\nevent: done")
            assert [data["speaker"] for _, data in messages] == SPEAKERS
            assert last == ("done", thread)
            assert events(**thread)[1:-1] == messages

            assert events(topic="Tea", thread_id="t", ask=True)[-1][0] == "approval"
            assert events(thread_id="t")[-1][0] == "approval"
            assert events(thread_id="t", approve=True)[-1][0] == "done"
            assert "price" in events(thread_id="t", fork="price")[3][1]["text"]
            for body in (
                {},
                {"topic": "Coffee", "thread_id": "t"},
                {"thread_id": "new", "fork": "price"},
                {"topic": "Tea", "thread_id": "x" * 999},
                {**thread, "approve": True},
            ):
                assert client.post("/api/debate", json=body).status_code == 400
        finally:
            server.kill()
