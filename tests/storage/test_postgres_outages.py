"""A Postgres that is killed, restarted or falls silent."""

import itertools
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import wellkept
from tests.support.hosted_postgres import isolate, pgbouncer
from tests.support.postgres import PostgresServer, run_sql
from tests.support.processes import run_python
from tests.support.servers import wait_until
from wellkept import limits


@pytest.fixture(scope="module")
def server():
    with PostgresServer() as own:
        isolate(own.url)
        yield own


def kill(server):
    """SIGKILL for every process of the server, so that none of them tidies up."""
    lock_file = server.folder / "data" / "postmaster.pid"
    postmaster = int(lock_file.read_text().split()[0])
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children")
    known = [pid for (pid,) in run_sql(server.url, "SELECT pid FROM pg_stat_activity")]
    os.kill(postmaster, signal.SIGSTOP)
    for pid in [*(children.read_text().split() if children.exists() else known), postmaster]:
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


def recover(server):
    def starts():
        with suppress(Exception):  # It refuses until the old processes have been reaped.
            server.start()
            return True

    wait_until(starts, "Postgres to recover")


def test_every_acknowledged_write_is_there_once_after_a_kill(server):
    acknowledged, refused, unknown, stop = [], [], [], threading.Event()

    def write(db, writer):
        conversation = db.memory(f"user-{writer % 2}").conversation()
        for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            pair = [f"{writer} {number} {half}" for half in "ab"]
            try:
                conversation.add([{"role": "user", "content": text} for text in pair])
                acknowledged.extend(pair)
            except wellkept.Unavailable as error:
                (unknown if "outcome of this write is unknown" in str(error) else refused).extend(
                    pair
                )
                stop.wait(0.02)

    def wait_for_more_writes():
        wanted = len(acknowledged) + 60
        wait_until(lambda: len(acknowledged) >= wanted, "writes")

    with wellkept.connect(server.url, embedder="none") as db, ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, db, writer) for writer in range(6)]
        try:
            for _ in range(2):
                wait_for_more_writes()
                kill(server)
                recover(server)
            wait_for_more_writes()
        finally:
            stop.set()
        for writer in writers:
            writer.result()
        histories = [db.memory(f"user-{user}").conversation().messages() for user in range(2)]

    stored = Counter(message.content for history in histories for message in history)
    assert refused
    assert set(stored.values()) == {1}
    assert set(acknowledged) <= set(stored) <= {*acknowledged, *unknown}
    assert set(Counter(text[:-1] for text in stored).values()) == {2}
    for history in histories:
        assert [message.position for message in history] == list(range(len(history)))


def test_the_first_call_after_a_restart_works_directly_and_through_a_pooler(server, caplog):
    with (
        pgbouncer(server.url) as pooled_url,
        wellkept.connect(server.url, embedder="none") as direct,
        wellkept.connect(pooled_url, embedder="none") as pooled,
    ):
        with ThreadPoolExecutor(4) as pool:  # Several connections, all of which will be stale.
            list(pool.map(direct.memory("ada").remember, [f"Note {n}" for n in range(12)]))
        server.stop()
        server.start()

        direct.memory("ada").remember("After the restart")
        assert len(pooled.memory("ada").notes.list()) == 13
    assert not caplog.records


def test_a_write_does_not_wait_for_a_lock_for_ever(postgres_url, monkeypatch):
    with wellkept.connect(postgres_url, embedder="none") as db:
        memory = db.memory("ada")
        with memory._space.write() as batch:
            batch.tx.flush()
            monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 1)
            with pytest.raises(wellkept.Unavailable, match="held a lock for too long"):
                memory.remember("Blocked")

        assert memory.notes.list() == []


def test_a_frozen_writer_loses_its_lock(postgres_url, monkeypatch):
    with wellkept.connect(postgres_url, embedder="none") as db:
        memory = db.memory("ada")
        monkeypatch.setattr(limits, "STATEMENT_SECONDS", 0.5)
        with pytest.raises(wellkept.Unavailable), memory._space.write() as batch:  # noqa: PT012
            batch.tx.flush()
            monkeypatch.setattr(limits, "STATEMENT_SECONDS", 120)
            memory.remember("Waited")
            batch.get("any")

        assert [note.text for note in memory.notes.list()] == ["Waited"]


def test_parent_and_children_carry_on_after_a_fork(postgres_url):
    code = """
        import os, sys, wellkept
        db = wellkept.connect(sys.argv[1], embedder="none")
        db.memory("ada").remember("Before")
        children = [os.fork() or None]
        if children[0]:
            children.append(os.fork() or None)
        for number in range(15):
            db.memory("ada").remember(f"{os.getpid()} {number}")
        if not all(children):
            db.close()
            sys.exit()
        print([os.waitpid(child, 0)[1] for child in children], len(db.memory("ada").notes.list()))
    """
    assert run_python(code, postgres_url) == "[0, 0] 46\n"


def test_parameters_meant_for_other_clients_are_ignored(postgres_url):
    url = postgres_url + ("&" if "?" in postgres_url else "?")
    with wellkept.connect(f"{url}pgbouncer=true&connect_timeout=9&supa=base-pooler.x") as db:
        assert db.users() == []


def test_a_password_left_as_supabase_prints_it_is_named():
    with pytest.raises(wellkept.InvalidInput, match="Replace"):
        wellkept.connect("postgresql://postgres.project:[YOUR-PASSWORD]@127.0.0.1:6543/postgres")
