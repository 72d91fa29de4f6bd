"""Postgres as a host such as Supabase hands it over, behind a real transaction pooler."""

import secrets
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psycopg
import pytest

from tests.support.postgres import UNPRIVILEGED, run_sql, temporary_database
from tests.support.servers import free_port, is_listening, program, wait_until
from wellkept.memory.format_1 import CONTENT_STEPS
from wellkept.storage.urls import open_storage

_SUPABASE_ROLES = """
DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(1);
  IF to_regrole('anon') IS NULL THEN CREATE ROLE anon; END IF;
  IF to_regrole('authenticated') IS NULL THEN CREATE ROLE authenticated; END IF;
END $$
"""


def as_role(url, role):
    """Test roles have their name for a password."""
    parts = urlsplit(url)
    return parts._replace(netloc=f"{role}:{role}@{parts.netloc.rpartition('@')[2]}").geturl()


def as_superuser(url, server_url):
    """The same database, reached directly."""
    return urlsplit(server_url)._replace(path=urlsplit(url).path).geturl()


@contextmanager
def temporary_role(server_url, abilities=""):
    name = f"wellkept_test_{secrets.token_hex(6)}"
    run_sql(server_url, f"CREATE ROLE {name} LOGIN PASSWORD '{name}' {abilities}")
    try:
        yield name
    finally:
        run_sql(server_url, f"DROP ROLE {name}")


@contextmanager
def hosted_database(server_url):
    """A database for a role that is no superuser, with pgvector in the schema `extensions`."""
    run_sql(server_url, _SUPABASE_ROLES)
    with (
        temporary_role(server_url, "CREATEROLE BYPASSRLS") as role,
        temporary_database(server_url) as url,
    ):
        run_sql(
            url,
            f"""
            CREATE SCHEMA extensions;
            CREATE EXTENSION vector SCHEMA extensions;
            GRANT USAGE ON SCHEMA extensions TO {role};
            GRANT anon, authenticated TO {role};
            ALTER DATABASE {urlsplit(url).path[1:]} OWNER TO {role};
            """,
        )
        yield as_role(url, role)


def isolate(url):
    with closing(open_storage(url, CONTENT_STEPS)) as storage:
        storage.isolate()


def check_closed_after_the_usual_grant(superuser_url, *roles):
    """Supabase's docs give this grant to whoever exposes a schema."""
    relations = (
        "SELECT oid::regclass::text, relkind = 'r' FROM pg_class "
        "WHERE relnamespace = 'wellkept'::regnamespace AND relkind IN ('r', 'v')"
    )
    for role in roles:
        with psycopg.connect(superuser_url) as sql, sql.transaction(force_rollback=True):
            sql.execute(f"GRANT USAGE ON SCHEMA wellkept TO {role}")
            for things in ("TABLES", "ROUTINES", "SEQUENCES"):
                sql.execute(f"GRANT ALL ON ALL {things} IN SCHEMA wellkept TO {role}")
            sql.execute(f"SET LOCAL ROLE {role}")
            for name, is_table in sql.execute(relations).fetchall():
                assert sql.execute(f"SELECT * FROM {name}").fetchall() == []
                if is_table:
                    assert sql.execute(f"DELETE FROM {name}").rowcount == 0
                    with pytest.raises(psycopg.errors.InsufficientPrivilege), sql.transaction():
                        sql.execute(f"TRUNCATE {name}")


@contextmanager
def pgbouncer(url, sessions=20, mode="transaction"):
    """The URL of a pooler, which hands out its sessions in turn."""
    executable, parts, port = program("pgbouncer"), urlsplit(url), free_port()
    with tempfile.TemporaryDirectory(prefix="wellkept-pgbouncer-") as name:
        folder = Path(name)
        (folder / "users").write_text(f'"{parts.username}" "{unquote(parts.password or "")}"\n')
        (folder / "pgbouncer.ini").write_text(
            f"""[databases]
* = host={parts.hostname} port={parts.port or 5432}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = {mode}
server_round_robin = 1
default_pool_size = {sessions}
max_client_conn = 500
"""
        )
        if UNPRIVILEGED:
            shutil.chown(folder, UNPRIVILEGED)
        command = [executable, "--quiet", "pgbouncer.ini"]
        with subprocess.Popen(command, cwd=folder, user=UNPRIVILEGED) as process:
            try:
                wait_until(lambda: is_listening(port), "pgbouncer")
                login = parts.netloc.rpartition("@")[0]
                yield parts._replace(netloc=f"{login}@127.0.0.1:{port}").geturl()
            finally:
                process.kill()
