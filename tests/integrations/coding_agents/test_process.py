"""The hook as the agents run it: a new process for each event."""

import json
import os
import socket
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import wellkept
from tests.support.hooks import AgentSession, context_in, event
from tests.support.processes import run_wellkept

KEYWORDS = {"WELLKEPT_EMBEDDER": "none"}


def prompt(folder, text="How do I deploy?", session="one"):
    return event("UserPromptSubmit", folder, session, prompt=text)


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_the_printed_settings_work_from_any_folder(agent, tmp_path):
    printed = run_wellkept("hook", "--config", agent, "--db", "my store.db", cwd=tmp_path)
    assert (printed.returncode, list(tmp_path.iterdir())) == (0, [])
    hooks = json.loads(printed.stdout)["hooks"]
    assert list(hooks) == ["SessionStart", "UserPromptSubmit", "Stop"]

    with wellkept.connect(tmp_path / "my store.db", embedder="none") as db:
        db.memory("default").remember("Deploy with make ship-it")
    (project := tmp_path / "project").mkdir()
    (project / "json.py").write_text("raise SystemExit(2)")
    [[hook]] = [group["hooks"] for group in hooks["UserPromptSubmit"]]
    options = {"cwd": project, "env": os.environ | KEYWORDS, "text": True, "shell": True}
    answer = subprocess.check_output(hook["command"], input=prompt(project), **options)
    assert "ship-it" in context_in(answer, "UserPromptSubmit")


@pytest.mark.parametrize(
    "words", ["hook --no-such-option", "--db damaged.db hook", "hook --db", "hook --user="]
)
def test_no_mistake_blocks_a_prompt(words, tmp_path):
    (tmp_path / "damaged.db").write_text("This is no database. " * 100)
    result = run_wellkept(*words.split(), input=prompt(tmp_path), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (0, "")
    assert "wellkept hook: " in result.stderr


def test_it_neither_downloads_the_model_nor_waits_for_a_lock(tmp_path):
    path = str(tmp_path / "store.db")
    AgentSession(path, tmp_path, "earlier").prompt("We deploy with make ship-it.")
    with socket.create_server(("127.0.0.1", 0)) as hub, closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        env = {
            "HF_HUB_CACHE": str(tmp_path / "no models"),
            "HF_HUB_OFFLINE": "0",
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}",
        }
        result = run_wellkept("hook", "--db", path, input=prompt(tmp_path), env=env)
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()

    assert result.returncode == 0
    assert "ship-it" in context_in(result.stdout, "UserPromptSubmit")
    assert "Gave up waiting" in result.stderr
    AgentSession(path, tmp_path, "one").stop("With make.")
    with wellkept.connect(path) as db:
        assert len(db.memory("default", str(tmp_path)).conversation("one").messages()) == 2


def test_ten_sessions_at_once_lose_nothing_even_in_a_new_store(tmp_path):
    def submit(n):
        given = prompt(tmp_path, f"Task {n}", f"session {n}")
        return run_wellkept("hook", "--db", tmp_path / "store.db", input=given, env=KEYWORDS)

    with ThreadPoolExecutor(10) as pool:
        results = list(pool.map(submit, range(10)))
    assert {(result.returncode, result.stderr) for result in results} == {(0, "")}
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        memory = db.memory("default", str(tmp_path))
        said = [m.content for n in range(10) for m in memory.conversation(f"session {n}").list()]
    assert said == [f"Task {n}" for n in range(10)]


def test_it_loads_only_what_a_prompt_needs(tmp_path):
    env = KEYWORDS | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = run_wellkept("hook", "--db", tmp_path / "store.db", input=prompt(tmp_path), env=env)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "sqlalchemy.dialects.sqlite" in loaded
    slow = {"sqlalchemy.dialects.postgresql", "typer", "rich", "wellkept.procedures.library"}
    assert not loaded & slow
