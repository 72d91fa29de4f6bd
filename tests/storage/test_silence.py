"""Every wait for Postgres ends, yet a statement that takes long is left to finish."""

import pytest

import wellkept
from tests.support.faults import Network
from tests.support.hosted_postgres import pgbouncer
from wellkept import limits
from wellkept.integrations.langgraph import WellkeptSaver


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.3)


@pytest.fixture
def network(postgres_url):
    with Network(postgres_url) as proxy:
        yield proxy


@pytest.fixture
def db(network):
    url = network.url + ("&" if "?" in network.url else "?") + "connect_timeout=2"
    with wellkept.connect(url, embedder="none") as db:
        db.memory("ada").remember("Allergic to peanuts")
        yield db


def test_an_idle_connection_that_died_silently_is_replaced(db, network, tmp_path, monkeypatch):
    memory = db.memory("ada")
    network.silence()
    assert db.users() == ["ada"]
    network.silence()
    memory.remember("Lives in Leeds")
    network.silence()
    assert [hit.text for hit in memory.recall("Leeds")] == ["Lives in Leeds"]

    monkeypatch.setattr(limits, "IDLE_SECONDS", 0)
    network.silence()
    WellkeptSaver(db).delete_thread("a write of one flight")


@pytest.mark.parametrize("operation", ["export", "erase"])
def test_a_connection_that_falls_silent_midway_ends_the_call_and_its_locks(
    db, network, tmp_path, operation
):
    network.plan(network.silence, after=3)
    with pytest.raises(wellkept.Unavailable, match="Nothing was changed"):
        db.export(tmp_path / "all.jsonl") if operation == "export" else db.erase("ada")

    db.memory("ada").remember("Lives in Leeds")
    assert len(db.memory("ada").notes.list()) == 2


def test_a_silent_server_is_given_up_on_and_the_next_call_works(db, network):
    network.is_down = True
    network.silence()
    with pytest.raises(wellkept.Unavailable, match=r"no answer.*Nothing was changed"):
        db.erase("ada")

    network.is_down = False
    assert db.users() == ["ada"]


def test_a_slow_statement_finishes_even_behind_a_pooler(postgres_url):
    with (
        pgbouncer(postgres_url) as url,
        wellkept.connect(url, embedder="none") as db,
        db._store.storage.administer(writing=True) as tx,
    ):
        assert tx.ask("SELECT 1").value
        assert tx.ask("SELECT 2 FROM pg_sleep(1.5)").value == 2
