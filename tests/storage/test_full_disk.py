"""A limit on the size of files stands for a full disk. benchmarks/faults/ fills a real one."""

from contextlib import contextmanager

import pytest

import wellkept

resource = pytest.importorskip("resource")


@contextmanager
def no_room():
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.fixture
def db(tmp_path):
    """Larger than the limit, with an empty log."""
    with wellkept.connect(tmp_path / "agent.db", embedder="none") as db:
        db.memory("ada").working.set("large", "x" * 1_000_000)
    with wellkept.connect(tmp_path / "agent.db", embedder="none") as db:
        yield db


def test_a_write_that_has_no_room_can_be_repeated(db):
    working = db.memory("ada").working
    with no_room(), pytest.raises(wellkept.Unavailable, match="is full"):
        working.set("large", "y" * 1_000_000)

    assert working.get("large").value == "x" * 1_000_000
    assert working.set("large", "y" * 1_000_000) == working.get("large")


def test_a_backup_that_has_no_room_names_its_own_disk(db, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with no_room(), pytest.raises(wellkept.Unavailable, match="elsewhere failed or is full"):
        db.backup(elsewhere / "copy.db")
    assert list(elsewhere.iterdir()) == []


def test_an_erasure_that_leaves_traces_casts_no_doubt_on_its_outcome(db):
    db.memory("bob").remember("Allergic to peanuts. " * 1000)
    with no_room(), pytest.warns(wellkept.WellkeptWarning, match=r"error\)\. Run erase again"):
        assert db.erase("bob") == {"note": 1}
