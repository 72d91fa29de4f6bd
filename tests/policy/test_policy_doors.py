"""The policy and history through REST and the command."""

import json

import pytest
from typer.testing import CliRunner

import wellkept
from tests.policy.stored import everything_in
from tests.support.servers import wait_until
from tests.support.service import error_of, result_of, running_service
from wellkept import limits
from wellkept.cli import app

OFF = {"history": False, "keep_days": {}, "redact": False, "review": False}


def test_over_rest_an_administrator_sets_the_policy_and_writers_are_named(db):
    with running_service(db) as service:
        ada, admin = service.client_of("ada"), service.client_of(None)
        for method, path in ("GET", "policy"), ("PATCH", "policy"), ("POST", "sweep"):
            assert error_of(ada.request(method, f"/v1/{path}", json={}))[0] == 403
        assert error_of(admin.patch("/v1/policy", json={"keep_days": {"note": 0}}))[0] == 422
        change = {"history": True, "redact": True, "keep_days": {"note": 90}}
        assert result_of(admin.patch("/v1/policy", json=change)) == OFF | change
        id = result_of(ada.post("/v1/notes", json={"text": "ghp_" + "Ab1" * 12}))["id"]
        result_of(admin.patch(f"/v1/notes/{id}?user=ada", json={"text": "Two"}))

        result_of(ada.post(f"/v1/items/{id}/restore", json={"number": 1}))

        found = result_of(ada.get(f"/v1/items/{id}/history"))
        assert [(one["by"], one["item"]["text"]) for one in found] == [
            ("ada", "[redacted:github-token]"),
            ("administrator", "Two"),
            ("ada", "[redacted:github-token]"),
        ]
        increments = [{"key": "n", "by": 0}, {"key": "n"}, {"key": "n", "by": -1}]
        totals = [result_of(ada.post("/v1/working/increment", json=one)) for one in increments]
        assert totals == [0, 1, 0]
        result_of(ada.patch(f"/v1/notes/{id}", json={"at": "2020-01-01"}))
        assert error_of(ada.get(f"/v1/notes/{id}"))[0] == 404
        assert result_of(admin.post("/v1/sweep")) == {"note": 1}


def test_the_service_sweeps_though_nobody_writes(db, operator, monkeypatch):
    db.memory("ada").remember("zanzibar", at="2020-01-01")
    monkeypatch.setattr(limits, "SWEEP_SECONDS", 0.05)
    with running_service(db):
        operator.set_policy(keep_days={"note": 90})

        wait_until(lambda: "zanzibar" not in everything_in(db), "a sweep")


@pytest.fixture
def command(url):
    def command(*arguments):
        return CliRunner().invoke(app, [*arguments, "--db", url], catch_exceptions=False)

    return command


def test_the_command_says_what_a_limit_removes_and_asks_first(keyword_db, command):
    memory = keyword_db.memory("ada")
    memory.notes.add_many([{"text": str(n), "at": "2020-01-01", "pinned": n > 1} for n in range(3)])

    with pytest.raises(wellkept.InvalidInput, match="--yes"):
        command("policy", "--redact", "--keep-days", "note=90")
    assert json.loads(command("policy", "--json").stdout) == OFF
    command("policy", "--keep-days", "message=0.5", "--keep-days", "thread=7")
    done = command("policy", "--keep-days", "note=90", "--keep-days", "thread=none", "--yes")

    assert "removes 2 notes" in done.stderr
    assert "keep-days: message=0.5, note=90" in done.stdout
    assert command("sweep").stdout == "Removed 2 notes.\n"


def test_the_command_shows_and_restores_revisions(keyword_db, command):
    command("policy", "--history")
    memory = keyword_db.memory("default", by="bot")
    note = memory.notes.update(memory.remember("One").id, text="Two")

    command("restore", note.id, "1", "--by", "eve")

    _, *lines = command("history", note.id).stdout.splitlines()
    assert [(line.split()[3], "One" in line) for line in lines] == [
        ("bot", True),
        ("bot", False),
        ("eve", True),
    ]
