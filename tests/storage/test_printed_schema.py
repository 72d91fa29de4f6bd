"""`wellkept schema`, for teams that apply migrations themselves, and its form for Citus."""

import re
import subprocess

import pytest
from sqlalchemy import UniqueConstraint

import wellkept
from tests.support.citus import apply
from tests.support.embedders import Topics
from tests.support.hosted_postgres import as_role, hosted_database, isolate, temporary_role
from tests.support.postgres import empty_store, run_sql
from tests.support.processes import run_wellkept
from tests.support.servers import program
from wellkept.storage.postgres import ddl
from wellkept.storage.schema import tables

OWNED = [table for table in tables.sorted_tables if "owner" in table.c]


@pytest.fixture
def role(postgres_server):
    with temporary_role(postgres_server) as name:
        yield name


@pytest.fixture
def hosted(postgres_server, role):
    with hosted_database(postgres_server) as url:
        yield url


def dump(url, *options):
    command = [program("pg_dump"), "--schema=wellkept", *options, url]
    dumped = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return [line for line in dumped.splitlines() if not re.match(r"\\(un)?restrict ", line)]


def test_the_printed_schema_is_the_one_that_connect_makes(hosted):
    wellkept.connect(hosted, embedder="none").close()
    made = dump(hosted)
    empty_store(hosted)

    assert apply(hosted, run_wellkept("schema").stdout) == ""
    assert dump(hosted) == made


def test_a_dump_restores_to_another_database_and_is_isolated_again(hosted, postgres_server):
    with wellkept.connect(hosted, embedder=Topics()) as db:
        db.memory("ada").notes.add_many(["Allergic to peanuts", "Has a Volvo"])
        hits = db.memory("ada").recall("what can't I eat?")

    with hosted_database(postgres_server) as restored:
        apply(restored, "\n".join(dump(hosted, "--no-owner", "--no-privileges")))
        with wellkept.connect(restored, embedder=Topics()) as db:
            assert db.memory("ada").recall("what can't I eat?") == hits
            assert "restricted role" in str(db._store.storage.examine().notes)
        isolate(restored)
        with wellkept.connect(restored, embedder=Topics()) as db:
            found = db._store.storage.examine()
            assert (found.isolated, "restricted role" in str(found.notes)) == (True, False)


def test_a_role_that_may_not_run_ddl_works_on_it(hosted, role):
    url = as_role(hosted, role)
    with pytest.raises(wellkept.Unavailable, match="wellkept schema"):
        wellkept.connect(url)
    apply(hosted, ddl.script(sharded=False))
    run_sql(hosted, f"GRANT USAGE ON SCHEMA wellkept TO {role}")
    run_sql(
        hosted, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA wellkept TO {role}"
    )

    with wellkept.connect(url, embedder=Topics()) as db:
        db.memory("ada").remember("Allergic to peanuts")
        db.memory("bob").remember("Has a Volvo")

        assert db.memory("ada").recall("what can't I eat?")[0].text == "Allergic to peanuts"
        with db._store.storage.read("user:ada") as tx:
            seen = tx.ask("SELECT count(*) FROM wellkept.items").value
        assert seen == 1
        assert db._store.storage.examine()[1:3] == (True, [])
        assert db.erase("bob") == {"note": 1}


@pytest.mark.parametrize("table", OWNED, ids=str)
def test_a_table_keeps_to_the_rules_of_citus(table):
    keys = [table.primary_key, *(index for index in table.indexes if index.unique)]
    keys += [key for key in table.constraints if isinstance(key, UniqueConstraint)]
    keys += table.foreign_key_constraints

    assert all("owner" in key.columns for key in keys)
    assert not table.c.owner.nullable
    assert table.c.owner.type is tables.tables["wellkept.spaces"].c.owner.type
    assert table.autoincrement_column is None
    assert all(column.server_default is column.server_onupdate is None for column in table.c)


def test_the_script_for_citus_places_every_table_and_has_no_subquery_in_a_policy():
    script = ddl.script(sharded=True)
    created = re.findall(r"CREATE TABLE (\S+)", script)
    distributed = dict(re.findall(r"_distributed_table\('(\S+)', 'owner', \w+ => '(\S+)'", script))
    copied = re.findall(r"create_reference_table\('(\S+)'", script)

    assert sorted([*distributed, *copied]) == sorted(created)
    assert copied == ["wellkept.properties"]
    assert distributed.pop("wellkept.spaces") == "none"
    assert set(distributed.values()) == {"wellkept.spaces"}
    policies = re.findall(r"CREATE POLICY [^;]+", script)
    assert len(policies) > len(created)
    assert not [policy for policy in policies if re.search(r"\(\s*SELECT", policy)]
