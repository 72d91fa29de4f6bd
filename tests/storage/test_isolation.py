"""Row-level security, on a database set up as Supabase's is, for a role that is no superuser."""

import json
from contextlib import contextmanager, suppress

import psycopg
import pytest

import wellkept
from tests.support.hosted_postgres import (
    as_role,
    as_superuser,
    check_closed_after_the_usual_grant,
    hosted_database,
    isolate,
    pgbouncer,
    temporary_role,
)
from tests.support.postgres import empty_store, run_sql, temporary_database
from wellkept.storage.postgres import isolation
from wellkept.storage.schema import tables

OWNED = [table for table in tables.sorted_tables if "owner" in table.c]
ADA, BOB, SHOP, SHARED = "user:ada", "user:bob", "app:shop", "shared:ada"


def insertion(table, owner):
    """SQL for a row of any table: a constant that every type accepts fills the other columns."""
    others = [column.name for column in table.c if not column.nullable and column.name != "owner"]
    names = ", ".join(f'"{name}"' for name in ["owner", *others])
    return f"INSERT INTO {table} ({names}) VALUES ('{owner}'" + ", '1'" * len(others) + ")"


@pytest.fixture(scope="module")
def hosted(postgres_server):
    with hosted_database(postgres_server) as url:
        yield url


@pytest.fixture
def fresh(hosted):
    yield hosted
    empty_store(hosted)


@pytest.fixture(scope="module")
def filled(postgres_server):
    """An isolated store in whose every table four owners have rows."""
    with hosted_database(postgres_server) as url:
        with wellkept.connect(url, embedder="none") as db:
            for user in ("ada", "bob"):
                memory = db.memory(user)
                memory.conversation().add({"role": "user", "content": f"I am {user}"})
                one, other = (memory.entities.add(f"{user}'s {pet}") for pet in ("cat", "dog"))
                memory.entities.link(one.id, other.id, "chases")
        run_sql(
            url, ";".join(insertion(t, owner) for t in OWNED for owner in (ADA, BOB, SHOP, SHARED))
        )
        yield url


@contextmanager
def raw_sql_as(url, owner):
    """Run any SQL inside one of the library's own transactions, and then undo it."""
    with wellkept.connect(url, embedder="none") as db, db._store.storage.write(owner) as tx:
        tx.ask("SELECT 1")
        tx.flush()
        driver = tx._queue._session._driver
        with driver.transaction(force_rollback=True):
            yield driver


@contextmanager
def request_as(url, role, subject=None, **more):
    """As Supabase runs a request."""
    with psycopg.connect(url) as connection:
        claims = json.dumps({"role": role} | more | ({"sub": subject} if subject else {}))
        connection.execute("SELECT set_config('request.jwt.claims', %s, true)", [claims])
        connection.execute(f"SET LOCAL ROLE {role}")
        yield connection
        connection.rollback()


def owners_in(connection, table):
    return {owner for (owner,) in connection.execute(f"SELECT owner FROM {table}")}


def views(connection):
    found = connection.execute("SELECT viewname FROM pg_views WHERE schemaname = 'wellkept'")
    return [name for (name,) in found]


def refuses(connection, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege), connection.transaction():
        connection.execute(statement)
    return True


def problems(url):
    with wellkept.connect(url, embedder="none") as db:
        return db._store.storage.examine().problems


@pytest.mark.parametrize("table", OWNED, ids=str)
def test_raw_sql_as_one_user_reaches_no_other_rows(filled, table):
    [(own,)] = run_sql(filled, f"SELECT count(*) FROM {table} WHERE owner = '{ADA}'")

    with raw_sql_as(filled, ADA) as sql:
        assert owners_in(sql, table) == {ADA}
        assert sql.execute(f"UPDATE {table} SET owner = owner").rowcount == own
        assert refuses(sql, f"UPDATE {table} SET owner = 'user:eve'")
        assert refuses(sql, insertion(table, "user:eve"))
        assert refuses(sql, f"TRUNCATE {table}")
        assert sql.execute(f"DELETE FROM {table}").rowcount == own


def test_a_transaction_reaches_one_owner_at_a_time(filled):
    everyone = "SELECT DISTINCT owner FROM wellkept.items"
    with wellkept.connect(filled, embedder="none") as db, db._store.storage.read(ADA) as tx:
        asked = [tx.ask(everyone), tx.as_owner(SHOP).ask(everyone), tx.ask(everyone)]
        assert [request.column for request in asked] == [[ADA], [SHOP], [ADA]]


def test_a_user_cannot_turn_isolation_off(filled):
    with raw_sql_as(filled, ADA) as sql:
        assert refuses(sql, "DELETE FROM wellkept.properties")
        assert refuses(sql, "ALTER TABLE wellkept.items DISABLE ROW LEVEL SECURITY")


def test_every_table_has_a_policy(filled):
    assert problems(filled) == []


@pytest.mark.parametrize(
    ("change", "table"),
    [
        ("CREATE TABLE wellkept.forgotten (owner text)", "forgotten"),
        ("ALTER TABLE wellkept.links DISABLE ROW LEVEL SECURITY", "links"),
        ("CREATE POLICY open ON wellkept.items USING (true)", "items"),
    ],
)
def test_a_table_without_its_policy_is_a_problem(fresh, change, table):
    wellkept.connect(fresh, embedder="none").close()
    run_sql(fresh, change)

    assert [problem.split(".")[0].split()[-1] for problem in problems(fresh)] == [table]


def test_a_token_reads_its_own_rows_and_writes_none(filled):
    with request_as(filled, "authenticated", "ada") as sql:
        sql.execute("SET LOCAL wellkept.owner = '*'")
        for table in OWNED:
            assert owners_in(sql, table) == {ADA}
            assert refuses(sql, f"DELETE FROM {table}")
        seen = {v: sql.execute(f"SELECT user_id FROM wellkept.{v}").fetchall() for v in views(sql)}

    assert {user for rows in seen.values() for (user,) in rows} == {"ada"}
    assert (len(seen["entities"]), len(seen["entity_relationships"])) == (2, 1)


def test_a_token_without_a_subject_reads_nothing(filled):
    with request_as(filled, "authenticated") as sql:
        assert not any(owners_in(sql, table) for table in OWNED)


@pytest.mark.parametrize(
    ("is_anonymous", "seen"), [(True, set()), ("false", set()), (1, set()), (False, {ADA})]
)
def test_an_anonymous_sign_in_reads_nothing(filled, is_anonymous, seen):
    with request_as(filled, "authenticated", "ada", is_anonymous=is_anonymous) as sql:
        assert [owners_in(sql, table) for table in OWNED] == [seen] * len(OWNED)
        assert bool(sql.execute("SELECT FROM wellkept.entities").fetchall()) == bool(seen)


def test_anon_gets_nothing_even_if_it_is_granted_everything(filled):
    with request_as(filled, "anon", "ada") as sql:
        assert refuses(sql, "SELECT * FROM wellkept.items")
        sql.execute("RESET ROLE; GRANT USAGE ON SCHEMA wellkept TO anon")
        sql.execute("GRANT ALL ON ALL TABLES IN SCHEMA wellkept TO anon; SET LOCAL ROLE anon")
        sql.execute(f"SET LOCAL wellkept.owner = '{ADA}'")
        for name in [*map(str, tables.sorted_tables), *(f"wellkept.{v}" for v in views(sql))]:
            assert sql.execute(f"SELECT * FROM {name}").fetchall() == []
        assert refuses(sql, insertion(OWNED[0], ADA))


def test_the_term_search_shows_only_what_its_caller_could_read(filled, postgres_server):
    [(terms,)] = run_sql(
        filled, "SELECT array_agg(t) FROM wellkept.passages, unnest(wellkept.term_list(terms)) t"
    )
    own = run_sql(filled, f"SELECT item_id FROM wellkept.passages WHERE owner = '{ADA}'")
    search = "SELECT item_id FROM wellkept.term_uses('default', %s, 100)"

    with raw_sql_as(filled, ADA) as sql:
        assert set() < set(sql.execute(search, [terms])) <= set(own)
    with request_as(filled, "authenticated", "bob") as sql:
        sql.execute(f"SET LOCAL wellkept.owner = '{ADA}'")
        assert sql.execute(search, [terms]).fetchall() == []
    with temporary_role(postgres_server) as role:
        with psycopg.connect(as_superuser(filled, postgres_server)) as sql:
            sql.execute(f"GRANT USAGE ON SCHEMA wellkept TO {role}; SET LOCAL ROLE {role}")
            sql.execute(f"SET LOCAL wellkept.owner = '{ADA}'")
            found = sql.execute(search, [terms]).fetchall()
            sql.rollback()
        assert found == []


def test_a_pooled_session_keeps_nothing_from_a_transaction(fresh):
    session = (
        "SELECT current_user, current_setting('enable_seqscan'), current_setting('search_path')"
    )
    user = "o'hara\\'; RESET ROLE; --%s"
    with pgbouncer(fresh, sessions=1) as url, wellkept.connect(url, embedder="none") as db:
        db.memory(user).remember("Allergic to peanuts")

        assert [hit.text for hit in db.memory(user).recall("peanuts")] == ["Allergic to peanuts"]
        assert run_sql(url, session) == run_sql(fresh, session)
        assert run_sql(url, "SELECT current_setting('wellkept.owner')") == [("",)]


def test_an_applications_tables_of_the_same_names_are_left_alone(fresh):
    run_sql(fresh, "CREATE TABLE public.items AS SELECT 'theirs' AS name")
    with wellkept.connect(fresh, embedder="none") as db:
        db.memory("ada").remember("Allergic to peanuts")
        assert db.erase("ada") == {"note": 1}

    assert run_sql(fresh, "SELECT name, row_security_active('items') FROM items") == [
        ("theirs", False)
    ]


def test_a_store_that_loses_its_grants_works_on_until_isolate_renews_them(fresh):
    with wellkept.connect(fresh, embedder="none") as db:
        for user in ("ada", "bob"):
            db.memory(user).remember(f"I am {user}")
        [(tenant,)] = run_sql(fresh, f"SELECT {isolation.TENANT}")
        run_sql(fresh, f"REVOKE ALL ON ALL TABLES IN SCHEMA wellkept FROM {tenant}")

        with suppress(wellkept.Unavailable):
            db.memory("ada").notes.list()
        assert [note.text for note in db.memory("ada").notes.list()] == ["I am ada"]
    isolate(fresh)
    with raw_sql_as(fresh, ADA) as sql:
        assert owners_in(sql, "wellkept.items") == {ADA}


@pytest.mark.parametrize("abilities", ["", "CREATEROLE"])
def test_a_new_store_is_closed_to_other_roles_after_the_usual_grant(
    postgres_server, hosted, abilities
):
    with (
        temporary_role(postgres_server, abilities) as keeper,
        temporary_role(postgres_server) as other,
        temporary_database(postgres_server) as admin,
    ):
        run_sql(admin, f"CREATE EXTENSION vector; CREATE SCHEMA wellkept AUTHORIZATION {keeper}")
        url = as_role(admin, keeper)
        with wellkept.connect(url, embedder="none") as db:
            db.memory("ada").remember("Allergic to peanuts")
            check_closed_after_the_usual_grant(admin, "anon", "authenticated", other)

            assert db.memory("ada").recall("peanuts")[0].text == "Allergic to peanuts"
            found = db._store.storage.examine()
        assert (found.isolated, "CREATEROLE" in str(found.notes)) == (True, not abilities)

        isolate(admin)
        with raw_sql_as(url, ADA) as sql:
            assert refuses(sql, insertion(OWNED[0], BOB))
