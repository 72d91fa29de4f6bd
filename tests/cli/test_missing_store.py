"""Only a command that adds something creates a store."""

import shlex

import pytest
from typer.testing import CliRunner

from tests.support.postgres import temporary_database
from wellkept import InvalidInput
from wellkept.cli import app
from wellkept.storage.urls import holds_store

ADDING = [
    "remember tea",
    "import check.py",
    "procedures save It check.py",
    "keys create --admin",
]
OTHERS = [
    *("recall tea", "context tea", "learn", "forget 1", "erase ada --yes", "reindex", "status"),
    *("list", "show 1", "edit 1", "users"),
    *("export out.jsonl", "backup out.db", "keys list", "keys revoke 1"),
    *(f"threads {rest}" for rest in ("list", "show t", "prune --all", "delete t")),
    *(f"procedures {verb} p" for verb in ("search", "show", "versions", "delete", "run")),
    *(f"procedures {rest}" for rest in ("list", "runs", "report", "prune --unused-days 1")),
    *(f"procedures {rest}" for rest in ("revise p check.py", "update p --request x", "rate p 5")),
]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    (tmp_path / "check.py").write_text("def check(rows):\n    return []\n")


def run(command, *more):
    return CliRunner().invoke(app, [*shlex.split(command), *more], catch_exceptions=False)


def test_other_commands_fail_and_create_nothing(postgres_server, tmp_path):
    with temporary_database(postgres_server) as empty:
        for where in (["--db", "typo.db"], ["--db", "no/folder.db"], ["--db", empty], []):
            for command in OTHERS:
                with pytest.raises(InvalidInput, match="There is no store in"):
                    run(command, *where)
        assert not holds_store(empty)
    assert [path.name for path in tmp_path.iterdir()] == ["check.py"]


@pytest.mark.parametrize("command", ADDING)
def test_a_command_that_adds_makes_a_store_and_says_so(command, tmp_path):
    assert f"Made a new, empty store in {tmp_path / 'a.db'}." in run(command, "--db", "a.db").stderr
    assert run("erase ada --yes --db a.db").stderr == "Nothing was stored for the user 'ada'.\n"
