from datetime import UTC, date, datetime

import pytest

import wellkept
from wellkept import Conflict
from wellkept.common import values
from wellkept.procedures.history import PastRun, PastVersion, add_procedure, add_runs

ECHO = "def check_policy(found):\n    return found[:]\n"


def violation(what, where):
    return {"violation": what, "resource_name": where}


def test_the_result_decides_the_status(library):
    id = library.save("Echo", ECHO).id
    found = violation("No owner", "t")
    for result, status, violations in [
        ([], "success", []),
        ("text", "success", []),
        ([{"name": "t"}, 1], "success", []),
        ([{"violation": None}, {"violation": False}, {"violation": 0}], "success", []),
        ([found], "violations_found", [found]),
        ([{"violation": None}, {"violation": "x"}], "violations_found", [{"violation": "x"}]),
    ]:
        run = library.run(id, result)
        assert (run.status, run.result, run.violations) == (status, result, violations)


def test_every_run_is_audited(library):
    id, other = (library.save("Echo", ECHO).id for _ in range(2))
    passed = library.run(id, [], by="ada", source="sales")
    failed = library.run(id, None)
    elsewhere = library.run(other, [])
    assert (passed.procedure_id, passed.version, passed.by) == (id, 1, "ada")
    assert (passed.source, passed.error) == ("sales", None)
    assert passed.seconds > 0
    assert library.runs() == [passed, failed, elsewhere]
    assert library.runs(id, status="failure") == [failed]
    assert library.runs(since=failed.at) == library.runs(after=passed.id) == [failed, elsewhere]
    assert library.runs(id, newest_first=True, limit=1) == [failed]
    assert (library.get(id).run_count, library.get(id).last_used) == (2, failed.at)


def test_arguments_are_never_stored(tmp_path):
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        id = db.procedures().save("Check", "def f(x):\n    assert x == 'fine'").id
        assert db.procedures().run(id, "confidential", source="payroll").status == "failure"
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*"))
    assert b"payroll" in stored
    assert b"confidential" not in stored


def test_a_report_sums_up_the_selected_runs(library, monkeypatch):
    core = library.save("Echo", ECHO).id
    gone = library.save("Echo", ECHO, metadata={"core": True}).id
    other = library.save("Echo", ECHO).id
    for day, id, result in [
        (2, core, [violation("No owner", "a"), violation("Public", "a")]),
        (1, core, []),
        (2, gone, [violation("Public", "b"), {"violation": {"rule": 7}}]),
        (2, core, None),
        (3, other, [violation("Stale", "c")]),
    ]:
        monkeypatch.setattr(values, "now", lambda day=day: datetime(2026, 5, day, 12, tzinfo=UTC))
        library.run(id, result)
    library.update(core, metadata={"core": True})
    library.delete(gone)

    report = library.report(where={"core": True})
    assert (report.runs, report.success, report.violations_found, report.failure) == (4, 1, 2, 1)
    assert report.pass_rate == 0.25
    assert [(d.day, d.runs, d.pass_rate) for d in report.days] == [
        (date(2026, 5, 1), 1, 1),
        (date(2026, 5, 2), 3, 0),
    ]
    commonest = [(c.name, c.violations) for c in report.violations]
    assert commonest == [("Public", 2), ("No owner", 1), ('{"rule":7}', 1)]
    assert [(c.name, c.violations) for c in report.resources] == [("a", 2), ("b", 1)]
    assert library.report().runs == 5
    assert library.report(since="2026-05-02", until="2026-05-02").runs == 3
    assert library.report(since="2027-01-01").pass_rate is None


def test_a_past_is_taken_in_once(library):
    versions = [
        PastVersion(version=3, code="import pandas\ndef check_policy(x): pass", author="bo"),
        PastVersion(version=1, code=ECHO, at="2024-01-02", stars=[5, 4], feedback=["Good"]),
    ]
    runs = [
        PastRun(key="r", procedure_key=key, version=1, status="success", at=f"2024-02-0{day}")
        for day, key in ((1, "p"), (2, "deleted"))
    ]

    def take_in():
        added = add_procedure(
            library, key="p", request="Echo", versions=versions, run_count=7, last_used="2024-02-01"
        )
        return library.get(key="p"), added, add_runs(library, runs)

    latest, *added = take_in()
    assert added == [2, 2]
    assert (latest.version, latest.author, latest.run_count) == (3, "bo", 7)
    assert "pandas" in latest.problem
    assert library.run(latest.id, []).error == latest.problem
    assert take_in()[1:] == (0, 0)

    first = library.get(latest.id, version=1)
    assert (first.created_at.date(), first.rating, first.run_count) == (date(2024, 1, 2), 4.5, 8)
    assert [r.feedback for r in library.ratings(latest.id)] == [None, None, "Good"]
    assert [run.procedure_id for run in library.runs()] == [latest.id, "deleted", latest.id]
    assert library.revise(latest.id, "def mended(x): pass").problem is None
    with pytest.raises(Conflict, match="Version 4"):
        add_procedure(library, key="p", request="x", versions=[PastVersion(version=4, code=ECHO)])
