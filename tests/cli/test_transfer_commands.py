import json

import pytest

from tests.support.histories import SAMPLES
from tests.support.processes import run_wellkept


@pytest.fixture
def wellkept(tmp_path):
    def run(*arguments, **options):
        return run_wellkept(*arguments, cwd=tmp_path, env={"WELLKEPT_EMBEDDER": "none"}, **options)

    return run


def test_import_back_up_export_and_import_elsewhere(wellkept, tmp_path):
    for name in ("chat.csv", "notes.md"):
        (tmp_path / name).write_text(SAMPLES[name], "utf-8")
    imported = wellkept("import", "chat.csv", "notes.md", "--user", "ada", "--db", "a.db")
    assert imported.stdout == "Added 3 items, 0 already there, 0 skipped.\n"
    assert wellkept("backup", "b.db", "--db", "a.db").returncode == 0
    piped = wellkept("export", "-", "--db", "b.db")
    assert piped.stderr == "Exported 1 document, 2 messages.\n"
    restored = wellkept("import", "-", "--db", "c.db", "--json", input=piped.stdout)
    assert json.loads(restored.stdout)["added"] == 3


def test_a_dry_run_names_broken_records_and_creates_no_store(wellkept, tmp_path):
    (tmp_path / "log.csv").write_text("role,content,at\nuser,Hi,03/05/2025\nuser,Ho,soon\n")
    result = wellkept(
        "import", "lost.csv", "log.csv", "--date-order", "dmy", "--dry-run", "--db", "a.db"
    )
    assert result.returncode == 2
    assert result.stdout.startswith("Would add 1 item, 0 already there, 1 skipped.")
    assert result.stderr.startswith("Error: lost.csv: can't be read")
    assert "\nlog.csv, line 3: 'soon' is not a time" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["log.csv"]


def test_a_column_is_named_and_the_import_says_what_it_understood(wellkept, tmp_path):
    (tmp_path / "log.csv").write_text("role,content,at,Sent On\nuser,Hi,home,2025-05-03\n")
    result = wellkept("import", "log.csv", "--column", "time=Sent On", "--db", "a.db")
    assert result.stderr.endswith(
        "log.csv: CSV chat log. role: 'role', text: 'content', time: 'Sent On', user: none, "
        "conversation: none. Not used, but kept as metadata: 'at'\n"
    )
