"""`wellkept status` and `wellkept isolate`, as a deployment's scripts use them."""

import json

import wellkept
from tests.support.commands import call_wellkept
from tests.support.embedders import Topics
from tests.support.postgres import run_sql
from tests.support.processes import run_wellkept
from tests.support.servers import free_port
from wellkept.integrations.langgraph import WellkeptStore


def status(url, **env):
    done = call_wellkept("status", "--json", "--db", url, env=env)
    return done.returncode, json.loads(done.stdout)


def test_a_backlog_of_vectors_is_a_problem_until_it_is_embedded(url):
    with wellkept.connect(url) as db:
        db.memory("ada").remember("Allergic to peanuts")
        with wellkept.connect(url, embedder="none") as without_model:
            without_model.memory("ada").remember("Has a Volvo")

        code, found = status(url)
        assert (code, found["without_vectors"], found["items"]) == (1, 1, {"note": 2})
        assert ["reindex" in problem for problem in found["problems"]] == [True]
        db.reindex()

    code, found = status(url)
    assert (code, found["without_vectors"], found["problems"]) == (0, 0, [])


def test_stores_without_a_model_or_with_their_own_are_well(tmp_path):
    for name, embedder in (("keywords.db", "none"), ("custom.db", Topics())):
        with wellkept.connect(tmp_path / name, embedder=embedder) as db:
            db.memory("ada").remember("Allergic to peanuts")

        assert status(tmp_path / name)[0] == 0


def test_a_new_store_is_well(tmp_path):
    wellkept.connect(tmp_path / "new.db").close()
    assert status(tmp_path / "new.db")[0] == 0


def test_entries_with_a_model_of_their_own_are_no_backlog(url):
    with wellkept.connect(url, embedder=Topics()) as db:
        db.memory("ada").remember("Allergic to peanuts")
        store = WellkeptStore(db, index={"embed": lambda texts: [[1.0, 2.0]] * len(texts)})
        store.put(("users", "ada"), "car", {"text": "Has a Volvo"})

    code, found = status(url)
    assert (code, found["without_vectors"], found["items"]) == (0, 0, {"note": 1, "store_entry": 1})


def test_a_model_that_cannot_run_is_a_problem(tmp_path):
    wellkept.connect(tmp_path / "store.db", embedder="none").close()
    code, found = status(tmp_path / "store.db", WELLKEPT_EMBEDDER=str(tmp_path / "no-model"))

    assert code == 1
    assert "no-model" in found["problems"][0]


def test_isolate_turns_isolation_on_and_repairs_it(postgres_url):
    assert call_wellkept("isolate", "--db", postgres_url).returncode == 0
    run_sql(postgres_url, "ALTER TABLE wellkept.items DISABLE ROW LEVEL SECURITY")
    done = call_wellkept("status", "--db", postgres_url)
    assert (done.returncode, "table items" in done.stderr) == (1, True)

    assert call_wellkept("isolate", "--db", postgres_url).returncode == 0
    code, found = status(postgres_url)
    assert (code, found["isolated"]) == (0, True)


def test_isolate_refuses_sqlite(tmp_path):
    done = call_wellkept("isolate", "--db", tmp_path / "store.db")

    assert (done.returncode, "needs Postgres" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_server_that_is_down_is_reported_without_the_password():
    done = run_wellkept("status", "--db", f"postgresql://ada:hunter2@127.0.0.1:{free_port()}/store")

    assert done.returncode == 1
    assert "server is up" in done.stderr
    assert "hunter2" not in done.stderr
