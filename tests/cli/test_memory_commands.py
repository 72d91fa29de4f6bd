import json
from importlib.metadata import version

import pytest

import wellkept
from tests.support.commands import call_wellkept
from tests.support.processes import run_python, run_wellkept


def json_of(*arguments):
    result = call_wellkept(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_remember_recall_forget_and_erase(url):
    ada = ("--db", url, "--user", "ada")
    id = run_wellkept("remember", "Allergic to peanuts", *ada).stdout.strip()
    json_of("remember", "Drives a Volvo", *ada)

    [hit] = json_of("recall", "what can't I eat?", "-k", 1, *ada)
    assert (hit["id"], hit["text"], hit["kind"]) == (id, "Allergic to peanuts", "note")
    assert json_of("forget", id, *ada) == {"id": id, "forgotten": True}
    assert json_of("erase", "ada", "--yes", "--db", url) == {"note": 1}


def test_a_dash_remembers_standard_input():
    done = run_wellkept(
        "remember", "-", "--json", input="- tea\n- milk\n", env={"WELLKEPT_EMBEDDER": "none"}
    )
    assert json.loads(done.stdout)["text"] == "- tea\n- milk"


def test_context_prints_the_quotation_and_then_the_latest_turns(tmp_path):
    with wellkept.connect(url := tmp_path / "agent.db", embedder="none") as db:
        db.memory("default").remember("Allergic to peanuts", at="2026-01-15")
        db.memory("default").conversation("dinner").add({"role": "user", "content": "Any ideas?"})
    arguments = "context", "peanuts", "--conversation", "dinner", "--db", url

    assert call_wellkept(*arguments, env={"WELLKEPT_EMBEDDER": "none"}).stdout.endswith(
        "[2026-01-15] note: Allergic to peanuts\n</recalled-memory>\nuser: Any ideas?\n"
    )


def test_recall_and_context_filter_on_metadata(db, url):
    for tier, age in [("gold", 17), ("gold", 40), ("tin", 40)]:
        db.memory("default").remember(f"peanuts {tier} {age}", metadata={"tier": tier, "age": age})
    asked = "peanuts", "--where", "tier=gold", "--where", '{"age": {"$gte": 18}}', "--db", url

    assert [hit["text"] for hit in json_of("recall", *asked)] == ["peanuts gold 40"]
    assert [hit["text"] for hit in json_of("context", *asked)["hits"]] == ["peanuts gold 40"]


def test_reindex_embeds_what_was_stored_without_a_model():
    call_wellkept("remember", "Allergic to peanuts", env={"WELLKEPT_EMBEDDER": "none"})
    assert json_of("reindex") == {"embedded": 1}
    assert json_of("status")["without_vectors"] == 0


def test_stored_text_is_neither_markup_nor_a_control_code(db, url):
    db.memory("default").remember("[bold]peanuts[/] :smile: \x1b[2J\ud83d")
    shown = run_wellkept("recall", "peanuts", "--explain", "--db", url)

    assert r"[bold]peanuts[/] :smile: \x1b[2J\ud83d" in shown.stdout
    assert "keywords +0." in shown.stdout
    assert shown.stderr == ""


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["remember", " "], 2, "text must not be empty"),
        (["recall", "x", "--db", "mysql://127.0.0.1/x"], 2, "mysql://"),
        (["recall", "x", "-k", "many"], 2, "-k"),
        (["recall", "x", "--where", "gold"], 2, "--where takes KEY=VALUE"),
        (["context", "x", "--where", "a=1", "--where", '{"a": 2}'], 2, "'a' twice"),
        (["--db", "x.db", "status"], 2, "Put --db after the command"),
        (["threads", "--user=ada", "list"], 2, "Put --user after the command"),
        (["erase", "ada"], 2, "--yes"),
        (["forget", "123", "--db", ":memory:"], 1, "no item '123'"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(arguments, code, cause):
    result = call_wellkept(*arguments)

    assert (result.returncode, result.stdout) == (code, "")
    assert cause in result.stderr


def test_the_version_is_shown():
    assert run_wellkept("--version").stdout == f"wellkept {version('wellkept')}\n"


def test_help_shows_no_value_after_a_flag():
    shown = " ".join(call_wellkept("recall", "--help").stdout.split())
    assert "--json Print JSON" in shown
    assert "--kind KIND Only" in shown


def test_help_loads_no_database_or_model_code():
    code = """
        import atexit, sys
        from wellkept.cli import main
        atexit.register(lambda: print(*sys.modules))
        main()
    """
    loaded = run_python(code, "--help").split()
    assert "wellkept.cli" in loaded
    assert {"sqlalchemy", "sqlite3", "numpy", "onnxruntime", "fastapi"}.isdisjoint(loaded)
