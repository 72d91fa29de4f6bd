"""examples/policy_agent, run as a script and under `adk web`."""

import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx2
import pytest

import wellkept
from tests.support.servers import free_port, is_listening, wait_until

EXAMPLE = Path(__file__).parents[2] / "examples" / "policy_agent"


@pytest.fixture(autouse=True)
def _offline(monkeypatch):
    for name in ("GOOGLE_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(params=["in the store", "in Firestore"])
def _procedures(request, monkeypatch):
    if request.param == "in Firestore":
        monkeypatch.setenv("WELLKEPT_PROCEDURES", request.getfixturevalue("firestore_url"))


@pytest.mark.usefixtures("_procedures")
def test_a_policy_is_written_once_and_reused_across_restarts_and_users(tmp_path):
    command = [sys.executable, EXAMPLE, "--db", tmp_path / "store.db"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    chats = [chat.splitlines() for chat in output.strip().split("\n\n")]
    assert [[line.strip("[ ]") for line in chat[1:-1]] for chat in chats] == [
        ["search_procedures", "save_procedure", "run_procedure"],
        ["run_procedure"],
        ["search_procedures", "run_procedure"],
    ]
    with wellkept.connect(tmp_path / "store.db") as db:
        [policy] = db.procedures().list()
        assert [(run.by, run.source, len(run.violations)) for run in db.procedures().runs()] == [
            ("ada", "customer_data", 3),
            ("ada", "sales_data", 1),
            ("bo", "sensor_data", 0),
        ]
        seen_by_bo = [hit.text for hit in db.memory("bo", "policy_agent").recall("customer_data")]
    assert len(seen_by_bo) == 2
    assert "customer_data" not in " ".join([policy.request, policy.code, *seen_by_bo])


def test_that_check_again_is_the_latest_after_months_of_other_chats(tmp_path):
    def chat(text):
        command = [sys.executable, EXAMPLE, "--db", tmp_path / "store.db", text]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    with wellkept.connect(tmp_path / "store.db") as db:
        for week, rule in enumerate(["owners", "labels", "access", "names", "keys", "sizes"] * 3):
            at = datetime.now(UTC) - timedelta(weeks=week + 1)
            reply = f"I ran policy {week:024x} again on the finance dataset, to check {rule}."
            db.memory("ada", "policy_agent").conversation(str(week)).add(
                {"role": role, "content": text, "at": at}
                for role, text in [("user", f"Run a check on {rule}"), ("assistant", reply)]
            )
    chat("Write a policy that checks customer_data for personal data")

    assert "payees.account_name" in chat("Run that check again but for the finance dataset")


def test_adk_web_uses_both_services(tmp_path, monkeypatch):
    agent, port = shutil.copytree(EXAMPLE, tmp_path / "policy_agent"), free_port()
    monkeypatch.setenv("WELLKEPT_URL", str(tmp_path / "store.db"))
    server = subprocess.Popen(
        [
            *(Path(sys.executable).with_name("adk"), "web", agent, "--no-reload"),
            *("--host", "127.0.0.1", "--port", str(port)),
            *("--session_service_uri", "wellkept://", "--memory_service_uri", "wellkept://"),
        ],
        stdin=subprocess.DEVNULL,
    )

    def chat(user, text):
        session = client.post(f"/apps/policy_agent/users/{user}/sessions").raise_for_status().json()
        turn = {"app_name": "policy_agent", "user_id": user, "session_id": session["id"]}
        message = {"role": "user", "parts": [{"text": text}]}
        events = client.post("/run", json=turn | {"new_message": message}).raise_for_status().json()
        return events[-1]["content"]["parts"][0]["text"]

    try:
        wait_until(lambda: is_listening(port) or server.poll() is not None, "adk web", seconds=180)
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=180) as client:
            assert "customers.email" in chat("ada", "Check customer_data for personal data")
            assert "orders.shipping_address" in chat("ada", "now run it on sales_data")
            assert "no earlier policy" in chat("bo", "now run it on sales_data")
    finally:
        server.terminate()
        server.wait()
    with wellkept.connect() as db:
        removed = db.erase("ada")
    assert (removed["session"], removed["message"]) == (2, 4)
