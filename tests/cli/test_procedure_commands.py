import csv
import io
import json

import pytest
from typer.testing import CliRunner

from tests.support.processes import run_wellkept
from wellkept import InvalidInput, NotFound
from wellkept.cli import app

CODE = "def check_policy(found):\n    return [f for f in found if f['violation'] != 'é']\n"
FORMULAS = ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "＝1"]
MARKUP = "<b>bold</b> [red]red[/red] \x1b[2J &"


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WELLKEPT_EMBEDDER", "none")
    monkeypatch.setenv("WELLKEPT_URL", "store.db")
    (tmp_path / "check.py").write_text(CODE, encoding="utf-8")
    text("save", "Find what is wrong", "check.py", "--key", "check", "--metadata", "core=true")
    return tmp_path


def text(*arguments):
    result = CliRunner().invoke(app, ["procedures", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def data(*arguments):
    return json.loads(text(*arguments, "--json"))


def found(*names):
    return json.dumps([{"violation": name, "resource_name": name} for name in names])


def test_a_procedures_life(store):
    id = data("show", "check")["id"]
    assert data("revise", id, "check.py", "--user", "ada")["version"] == 2
    assert [p["author"] for p in data("versions", id)] == [None, "ada"]
    assert data("update", id, "--request", "Find faults")["metadata"] == {"core": True}
    assert data("search", "Show the faults")[0]["same_request"]
    assert data("list", "--where", "core=false") == []
    assert id in text("list", "--where", '{"core": {"$ne": null}}', "--author", "ada")
    assert json.loads(text("run", id, found("x"), "--user", "bo", "--source", "sales"))
    assert [(r["by"], r["source"], r["version"]) for r in data("runs", "check")] == [
        ("bo", "sales", 2)
    ]
    assert "violations_found" in text("runs")
    assert "4.0 stars" in text("rate", id, "4", "--feedback", "Handy")
    assert "Handy" in text("show", id)
    assert data("show", id)["ratings"][0]["stars"] == 4
    assert data("list", "--library", "other") == []
    assert data("prune", "--unused-days", "1") == {"deleted": 0}
    assert data("delete", id) == {"deleted": True}
    assert len(data("runs", id)) == data("report")["runs"] == 1


def test_a_row_is_one_line_that_starts_with_the_id_for_the_next_page(store, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    first, last = (data("run", "check", "[]", "--source", "two\nlines")["id"] for _ in range(2))

    _, row = text("runs", "--limit", "1").splitlines()
    assert row.startswith(last)
    assert row.endswith("two lines")
    assert [run["id"] for run in data("runs", "--after", row.split()[0])] == [first]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_read_alike_however_they_were_saved(store, encoding):
    (store / "saved.py").write_text(CODE, encoding=encoding, newline="\r\n")
    (store / "rows.json").write_text('[{"violation": "é"}]', encoding=encoding)
    assert data("revise", "check", "saved.py")["code"] == CODE
    assert data("run", "check", "@rows.json")["status"] == "success"


def test_a_csv_report_holds_no_formula(store):
    text("run", "check", found(*FORMULAS, 'a,"b"\nc'))
    text("run", "check", "[]")
    assert "Pass rate 50%" in text("report", "-o", "report.csv", "--where", "core=true")
    written = (store / "report.csv").read_text(encoding="utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(written)))
    assert [rows[0][name] for name in ("section", "runs", "pass_rate")] == ["total", "2", "0.5"]
    names = {row["name"] for row in rows if row["section"] == "resource"}
    assert names == {"'=1+1", "'+1", "'-1", "'@A1", "' =1", "'＝1", 'a,"b" c'}


@pytest.mark.parametrize("name", ["report.csv", "report.html"])
def test_a_report_replaces_only_an_earlier_report(store, name):
    text("report", "-o", name)
    empty = (store / name).read_bytes()
    text("run", "check", "[]")
    text("report", "-o", name)
    assert (store / name).read_bytes() != empty

    (store / name).write_text("<!doctype html>My own work")
    with pytest.raises(InvalidInput, match="not an earlier report"):
        text("report", "-o", name)
    assert (store / name).read_text() == "<!doctype html>My own work"


def test_reports_show_markup_as_text(store):
    text("run", "check", found(MARKUP))
    page, terminal = text("report", "--format", "html"), text("report")
    assert "&lt;b&gt;bold&lt;/b&gt;" in page
    assert "<b>" not in page
    assert "[red]red[/red]" in terminal
    assert "\x1b[2J" not in terminal


@pytest.mark.parametrize(
    ("arguments", "error", "advice"),
    [
        (["save", "x", "absent.py"], InvalidInput, "Can't read absent.py"),
        (["save", "x", "store.db"], InvalidInput, "can't be read as text"),
        (["run", "check", "word"], InvalidInput, "double quotes"),
        (["run", "check", "@check.py"], InvalidInput, "check.py is not JSON"),
        (["list", "--where", "core"], InvalidInput, "KEY=VALUE"),
        (["report", "-o", "report.pdf"], InvalidInput, "--format"),
        (["report", "-o", "store.db", "--format", "csv"], InvalidInput, "store.db"),
        (["report", "--format", "csv", "--json"], InvalidInput, "Choose one"),
        (["update", "check"], InvalidInput, "--request or --metadata"),
        (["show", "check", "--version", "2"], NotFound, "no version 2"),
    ],
)
def test_mistakes_are_explained(store, arguments, error, advice):
    with pytest.raises(error, match=advice):
        text(*arguments)


def test_failing_code_exits_with_1(store):
    result = run_wellkept("procedures", "run", "check", "@-", input="[1]")
    assert (result.returncode, result.stdout) == (1, "")
    assert "TypeError" in result.stderr
