import json

from typer.testing import CliRunner

from tests.support.processes import run_python, run_wellkept
from tests.support.savers import chat_graph, on_thread, say
from wellkept.cli import app
from wellkept.integrations.langgraph import WellkeptSaver


def test_list_show_prune_and_delete(keyword_db, url):
    def threads(*arguments):
        result = CliRunner().invoke(app, ["threads", *arguments, "--db", url, "--json"])
        assert result.exit_code == 0, result.exception
        return json.loads(result.stdout)

    graph = chat_graph(WellkeptSaver(keyword_db))
    say(graph, "hi", on_thread("a", user_id="ada"))
    say(graph, "hi", on_thread("b"))

    assert [(each["id"], each["checkpoints"]) for each in threads("list", "--user", "ada")] == [
        ("a", 3)
    ]
    shown = threads("show", "a")
    assert [each["step"] for each in shown["history"]] == [1, 0, -1]
    assert [message["content"] for message in shown["state"]["messages"]] == ["hi", "re: hi"]
    assert threads("prune", "--all") == {"checkpoints": 4, "expired_threads": 0}
    assert threads("delete", "b") == {"deleted": 1}
    assert [(each.id, each.checkpoints) for each in keyword_db._threads.page()] == [("a", 1)]


def test_stored_text_stays_text_and_mistakes_change_nothing(tmp_path):
    db = ("--db", tmp_path / "agent.db")
    with WellkeptSaver(db[1]) as saver:
        say(chat_graph(saver), "[bold]né\x1b[2J\x9b", on_thread("[red]a"))

    missing = run_wellkept("threads", "delete", "[red]a", "other", *db)
    assert (missing.returncode, "no thread 'other'" in missing.stderr) == (1, True)
    assert run_wellkept("threads", "prune", *db).returncode == 2
    shown = run_wellkept("threads", "show", "[red]a", *db).stdout
    assert "Thread [red]a, with no user: 3 checkpoints" in shown
    assert r"[bold]né\u001b[2J\x9b" in shown


def test_the_commands_load_no_framework():
    code = """
        import sys, wellkept.cli, wellkept.threads.threads, wellkept.threads.transfer
        print([name for name in sys.modules if name.startswith(("langgraph", "langchain"))])
    """
    assert run_python(code) == "[]\n"
