import os
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

import wellkept
from tests.support.postgres import run_sql, temporary_database
from tests.support.servers import free_port


def run_on_sqlite(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def test_every_way_to_name_a_file_opens_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "my 100% #1?.db"
    path.touch()
    for number, url in enumerate([path, path.name, f"sqlite:///{path}", f"sqlite:///{path.name}"]):
        with wellkept.connect(url, embedder="none") as db:
            db.memory("ada").remember(f"note {number}")
            assert len(db.memory("ada").notes.list()) == number + 1


@pytest.mark.parametrize(
    "url",
    [
        "mysql://ada:hunter2@127.0.0.1/db",
        "://ada:hunter2@127.0.0.1",
        "host=127.0.0.1 password=hunter2",
        "postgresql://ada:hunter2@127.0.0.1:port/db",
        "postgresql://ada:hunter2%zz@127.0.0.1/db",
        "postgresql://ada:hunter2%ff@127.0.0.1/db",
        "postgresql://ada:hunter2\udcff@127.0.0.1/db",
        "postgresql://ada:p@hunter2@127.0.0.1/db",
        "postgresql://ada:hunter2/x@127.0.0.1/db",
        "ada:hunter2@127.0.0.1/db",
        "postgresql//ada:hunter2@127.0.0.1/db",
        Path("postgresql://ada:hunter2@127.0.0.1/db"),
        "host=127.0.0.1 dbname=db",
        "",
        42,
    ],
)
def test_a_bad_url_is_refused_without_quoting_its_password(url):
    with pytest.raises(wellkept.InvalidInput, match=r"URL|url") as raised:
        wellkept.connect(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("url", ["sqlite:///agent.db?timeout=30", "file:agent.db?mode=ro"])
def test_options_are_not_taken_for_part_of_a_files_name(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wellkept.InvalidInput, match="takes no options"):
        wellkept.connect(url)
    assert not list(tmp_path.iterdir())


def test_a_postgres_url_may_name_several_hosts_without_ports(tmp_path):
    # Folders in which no server has a socket.
    hosts = ",".join(quote(str(tmp_path / name), safe="") for name in "ab")
    with pytest.raises(wellkept.Unavailable, match="server is up"):
        wellkept.connect(f"postgresql://ada@{hosts}/db")


@pytest.mark.parametrize(("end", "named"), [("\0-staging", "malformed"), ("?schema=x", "libpq")])
def test_no_part_of_a_postgres_url_is_ignored(end, named):
    with pytest.raises(wellkept.InvalidInput, match=named):
        wellkept.connect(f"postgresql://ada@127.0.0.1:{free_port()}/db{end}")


def test_a_server_that_is_down_is_named_without_the_password():
    where = f"127.0.0.1:{free_port()}"
    url = f"postgres://ada:hunter2@{where}/db"
    with pytest.raises(wellkept.Unavailable, match=f"{where}.*server is up") as raised:
        wellkept.connect(url)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("name", ["files/agent.db", "link.db"])
def test_only_their_owner_can_read_new_files(tmp_path, request, name):
    usual = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(usual))
    (folder := tmp_path / "files").mkdir()
    (tmp_path / "link.db").symlink_to(folder / "agent.db")

    with wellkept.connect(tmp_path / name, embedder="none") as db:
        db.memory("ada").remember("Allergic to peanuts")
        db.backup(folder / "backup.db")
        db.export(folder / "export.jsonl")
        modes = {file.name: file.stat().st_mode & 0o777 for file in folder.iterdir()}

    names = ["agent.db", "agent.db-wal", "agent.db-shm", "backup.db", "export.jsonl"]
    assert modes == dict.fromkeys(names, 0o600)


def test_a_mode_that_was_chosen_is_kept(tmp_path):
    (path := tmp_path / "shared.db").touch()
    path.chmod(0o660)
    wellkept.connect(path, embedder="none").close()

    assert path.stat().st_mode & 0o777 == 0o660


def test_a_place_that_cannot_hold_the_file_is_named(tmp_path):
    with pytest.raises(wellkept.Unavailable, match="no folder"):
        wellkept.connect(tmp_path / "missing" / "agent.db")
    with pytest.raises(wellkept.InvalidInput, match="is a folder"):
        wellkept.connect(tmp_path)


@pytest.mark.parametrize("path", ["~nobody-of-this-name/agent.db", "half\ud83d.db", "nul\0.db"])
def test_a_path_that_can_name_no_file_is_refused(path):
    with pytest.raises(wellkept.InvalidInput, match="database path"):
        wellkept.connect(path)


def test_an_unwritable_folder_is_named(tmp_path):
    tmp_path.chmod(0o500)
    # No mode stops root, but nobody creates a file in /proc.
    folder = "/proc" if tmp_path.owner() == "root" else tmp_path
    with pytest.raises(wellkept.Unavailable, match="writable"):
        wellkept.connect(f"{folder}/agent.db")


@pytest.mark.parametrize(
    "make",
    [
        lambda path: path.write_text("my diary\n" * 100),
        lambda path: path.write_text("\n"),
        lambda path: run_on_sqlite(path, "CREATE TABLE items (name)"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_untouched(tmp_path, make):
    make(path := tmp_path / "theirs.db")
    before = path.read_bytes()

    with pytest.raises(wellkept.InvalidInput, match="not a wellkept"):
        wellkept.connect(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("damage", [b"\0" * 6, b"\xff" * 6])
def test_damage_within_a_value_is_named_without_quoting_the_value(tmp_path, damage):
    with wellkept.connect(path := tmp_path / "agent.db", embedder="none") as db:
        db.memory("ada").remember("My secret: broken")
    path.write_bytes(path.read_bytes().replace(b"broken", damage))

    with (
        wellkept.connect(path) as db,
        pytest.raises(wellkept.Unavailable, match="damaged") as raised,
    ):
        db.memory("ada").notes.list()
    assert "secret" not in str(raised.value)


def test_a_newer_format_is_refused(url):
    wellkept.connect(url).close()
    change = "properties SET value = '99' WHERE name = 'format'"
    if url.startswith("postgres"):
        run_sql(url, f"UPDATE wellkept.{change}")
    else:
        run_on_sqlite(url, f"UPDATE {change}")

    with pytest.raises(wellkept.Conflict, match=r"format 99.*upgrade"):
        wellkept.connect(url)


def test_tables_that_were_emptied_are_named(url):
    wellkept.connect(url).close()
    if url.startswith("postgres"):
        run_sql(url, "DELETE FROM wellkept.properties")
    else:
        run_on_sqlite(url, "DELETE FROM properties")

    with pytest.raises(wellkept.Unavailable, match="no record of their format"):
        wellkept.connect(url)


def test_an_sqlite_that_is_too_old_is_named_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")

    with pytest.raises(wellkept.Unavailable, match=r"SQLite 3\.35 or later.*3\.34\.1"):
        wellkept.connect(tmp_path / "agent.db")
    assert not list(tmp_path.iterdir())


def test_a_pgvector_that_is_too_old_is_named_until_it_is_updated(postgres_server):
    # A server has one build of the extension, so only its recorded version can be changed.
    relabel = "UPDATE pg_extension SET extversion = %s WHERE extname = 'vector'"
    with temporary_database(postgres_server) as url:
        run_sql(url, "CREATE EXTENSION vector")
        run_sql(url, relabel, ["0.7.4"])
        with pytest.raises(wellkept.Unavailable, match=r"not 0\.7\.4.*ALTER EXTENSION vector"):
            wellkept.connect(url)
        assert run_sql(url, "SELECT to_regnamespace('wellkept')") == [(None,)]

        run_sql(url, relabel, ["0.10.0"])
        wellkept.connect(url).close()
