import os
from datetime import date
from pathlib import Path

import pytest

import wellkept
from tests.support.processes import run_python
from wellkept import InvalidInput, limits


@pytest.fixture(scope="module")
def library():
    with wellkept.connect(":memory:", embedder="none") as db:
        yield db.procedures()


def run(library, body, *args):
    code = "def f(*args):\n" + "".join(f"    {line}\n" for line in body.splitlines())
    return library.run(library.save("A test", code).id, *args)


@pytest.mark.parametrize(
    ("code", "named", "entry"),
    [
        ("def a(): pass", None, "a"),
        ("def a(): pass\ndef check_policy(): pass", None, "check_policy"),
        ("def a(): pass\ndef check_policy(): pass", "a", "a"),
        ("def a():\n    def inner(): pass", None, "a"),
    ],
)
def test_the_entry(library, code, named, entry):
    assert library.save("A test", code, entry=named).entry == entry


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("def f(:", "syntax error on line 1"),
        ("```python\ndef f(): pass\n```", "without Markdown fences"),
        ("x = 1", "It defines none"),
        ("def a(): pass\ndef b(): pass", "It defines a, b"),
        ("async def f(): pass", "Remove its `async`"),
        ("def f():\n    yield 1", r"yield expressions \(line 2\)"),
        ("def f(d):\n    del d[1]", r"'del' statement \(line 2\)"),
        ("import pandas\ndef f(): pass", r"No module named 'pandas' \(line 1\)"),
        ("def f():\n    import uuid", r"No module named 'uuid' \(line 2\)"),
        ("def f():\n    try: import uuid; f()\n    except Exception: pass", "named 'uuid'"),
        ("def f():\n    from re import nothing", r"'nothing'.*\(line 2\)"),
        ("import dataclasses as d\ndef f(x): return d.asdict(x)", r"'asdict' \(line 2\)"),
        ("def f(x): return re.match('a', x)", "name 're' is not defined"),
        ("def f(x): return callable(x)", "name 'callable' is not defined"),
        ("def f(): pass\n1 / 0", r"ZeroDivisionError.*\(line 2\)"),
        ("def f(): return '\0'", "NUL|null"),
        ("def f(): return '\ud800'", "surrogate"),
        pytest.param("def f(): return " + "-" * 50_000 + "1", "nested too deeply", id="deep"),
    ],
)
def test_code_that_cannot_run_is_refused_with_advice(library, code, advice):
    before = len(library.list())
    with pytest.raises(InvalidInput, match=advice):
        library.save("A test", code)
    assert len(library.list()) == before


@pytest.mark.filterwarnings("error", "ignore:::<procedure>")
def test_code_as_models_write_it_runs(library, capfd):
    code = """
from __future__ import annotations
import re
from typing import Any
try:
    import ujson as json
except ImportError:
    import json

def check_policy(rows: list[Table], *, limit=getattr(re, "nothing", 2)) -> Any:
    print("checking")
    found = filter(None, map(lambda row: re.search("\\d+", row["name"]), rows))
    return {"numbers": [int(m.group()) for m in found], "year": rows[0]["made"].year}

if __name__ == "__main__":
    import argparse
    raise ValueError("never reached")
"""
    id = library.save("A test", code).id
    done = library.run(id, [{"name": "t12", "made": date(2020, 1, 2)}, {"name": "u"}])
    assert (done.error, done.result) == (None, {"numbers": [12], "year": 2020})
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "code",
    [
        "import datetime\nfrom datetime import datetime\ndef f(): return datetime.now().year",
        "import json as m\ndef f():\n    import re as m\n    return m.escape('a')",
        "import re as m\ndef f():\n    import json as m\n    return m.dumps('a')",
        "import typing\nif typing.TYPE_CHECKING:\n    import pandas\ndef f(): pass",
        "try:\n    import yaml\nexcept Exception:\n    yaml = None\ndef f(): pass",
        "def f():\n    try:\n        from yaml import load\n    except:\n        return 1",
    ],
)
def test_imports_that_do_no_harm_are_not_held_against_the_code(library, code):
    assert library.run(library.save("A test", code).id).error is None


def test_the_largest_result_is_recorded_in_any_script(library):
    length = limits.RUN_RESULT_CHARACTERS - len('""')
    assert run(library, f"return '😀' * {length}").status == "success"


@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("return 1 / 0", "ZeroDivisionError: division by zero (line 2)"),
        ("return f()", "RecursionError"),
        ("return 'x' * 10**10", "MemoryError"),
        ("while True: print('x' * 10_000)", "MemoryError"),
        ("import time\ntime.sleep(1000)", "TimeoutError"),
        ("return 'x' * 5_000_000", "over the limit"),
        ("return {1, 2}", "plain JSON"),
        ("return float('nan')", "plain JSON"),
        ("x = []\nfor _ in range(100): x = [x]\nreturn x", "nested deeper"),
        ("raise ValueError('x' * 100_000)", "ValueError"),
    ],
)
def test_a_crash_is_a_failure_and_the_host_carries_on(library, body, error):
    failed = run(library, body)
    assert (failed.status, failed.result, failed.violations) == ("failure", None, [])
    assert error in failed.error
    assert len(failed.error) < 3000
    assert run(library, "return 1").result == 1


def test_an_endless_loop_is_stopped_even_if_it_catches_errors(library, monkeypatch):
    monkeypatch.setattr(limits, "RUN_SECONDS", 0.2)
    failed = run(library, "try:\n    while True: pass\nexcept BaseException:\n    return []")
    assert failed.status == "failure"
    assert "TimeoutError" in failed.error
    with pytest.raises(InvalidInput, match="TimeoutError"):
        library.save("A test", "def f(): pass\nwhile True: pass")


def test_there_are_no_files_environment_or_network(library, tmp_path, monkeypatch):
    monkeypatch.setenv("A_SETTING", "private")
    (readable := tmp_path / "readable").write_text("private")
    for body in (
        f"return open({str(readable)!r}).read()",
        f"import pathlib\npathlib.Path({str(tmp_path / 'written')!r}).write_text('x')",
        "import os\nreturn os.getenv('A_SETTING')",
        "import os\nreturn dict(os.environ)",
    ):
        assert run(library, body).status == "failure"
    assert not (tmp_path / "written").exists()
    with pytest.raises(InvalidInput, match="No module named 'socket'"):
        run(library, "import socket")


def test_runs_share_nothing_with_each_other_or_the_caller(library):
    code = "seen = []\ndef f(rows):\n    seen.append(rows.pop())\n    return seen"
    id, rows = library.save("A test", code).id, [1, 2]
    assert [library.run(id, rows).result for _ in range(2)] == [[2], [2]]
    assert rows == [1, 2]


def test_unusable_arguments_are_the_callers_mistake(library):
    before = len(library.runs())
    (cycle := []).append(cycle)
    for argument in (object(), cycle):
        with pytest.raises(InvalidInput, match="arguments"):
            run(library, "return 1", argument)
    assert len(library.runs()) == before


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="needs /proc")
def test_closing_stops_the_workers():
    def descriptors_after_use():
        with wellkept.connect(":memory:", embedder="none") as db:
            run(db.procedures(), "return 1")
        return len(list(Path("/proc/self/fd").iterdir()))

    first = descriptors_after_use()
    assert [descriptors_after_use() for _ in range(10)][-1] < first + 10


def test_reading_needs_no_sandbox(tmp_path):
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        db.procedures().save("Return one", "def f(): return 1")
    script = """
import sys, wellkept
sys.modules["pydantic_monty"] = None
library = wellkept.connect(sys.argv[1], embedder="none").procedures()
try:
    library.run(library.search("return one")[0].procedure.id)
except ImportError as error:
    print(error, len(library.runs()))
"""
    assert "pip install 'wellkept[sandbox]' 0" in run_python(script, tmp_path / "store.db")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_too_late_is_told_so_instead_of_hanging():
    script = """
import os, wellkept
library = wellkept.connect(":memory:", embedder="none").procedures()
id = library.save("Return one", "def f(): return 1").id
if os.fork():
    os.wait()
    print(library.run(id).result)
else:
    try:
        library.run(id)
    except wellkept.Unavailable as error:
        print("spawn" in str(error), flush=True)
    os._exit(0)
"""
    assert run_python(script).split() == ["True", "1"]
