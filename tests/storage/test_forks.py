"""Forking while other threads use a SQLite store. A child that hangs is ended by its alarm."""

import os

import pytest

from tests.support.processes import run_python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

START = """
    import os, signal, sqlite3, sys, threading, wellkept
    path = sys.argv[1]
    db = wellkept.connect(path, embedder="none")
    db.memory("ada").remember("first")
    stop = threading.Event()

    def keep_doing(work):
        def repeat():
            while not stop.is_set():
                work()
        thread = threading.Thread(target=repeat)
        thread.start()
        return thread
"""


@pytest.mark.parametrize("name", ["agent.db", ":memory:"])
def test_a_child_writes_though_threads_of_its_parent_were_writing(tmp_path, name):
    code = """
    threads = [keep_doing(lambda: db.memory("ada").remember("more")) for _ in range(2)]
    statuses = set()
    for _ in range(10):
        if not (child := os.fork()):
            signal.alarm(20)
            db.memory("bob").remember("from a child")
            os._exit(0)
        stop.wait(0.01)
        statuses.add(os.waitpid(child, 0)[1])
    stop.set()
    print(statuses)
    """
    assert run_python(START + code, name, cwd=tmp_path) == "{0}\n"


def test_a_childs_writes_outlast_a_parent_that_was_reading(tmp_path):
    code = """
    for number in range(10):
        stop.clear()
        reader = keep_doing(db.memory("ada").notes.list)
        stop.wait(0.01)
        (written, tell_written), (closed, tell_closed) = os.pipe(), os.pipe()
        if not (child := os.fork()):
            signal.alarm(60)
            db.memory("bob").remember(f"before {number}")
            os.write(tell_written, b".")
            os.read(closed, 1)
            db.memory("bob").remember(f"after {number}")
            os._exit(0)
        os.close(tell_written)
        os.read(written, 1)
        stop.set()
        reader.join()
        db.close()
        os.write(tell_closed, b".")
        os.waitpid(child, 0)
        db = wellkept.connect(path)
    print(len(db.memory("bob").notes.list()))
    """
    assert run_python(START + code, tmp_path / "agent.db") == "20\n"


def test_a_child_refuses_a_file_whose_transaction_the_fork_could_not_wait_out(tmp_path):
    code = """
    wellkept.limits.FORK_WAIT_SECONDS = 0.01
    other = sqlite3.connect(path)
    other.execute("BEGIN IMMEDIATE")
    writer = threading.Thread(target=db.memory("ada").remember, args=["held up"])
    writer.start()
    refused = 0
    while not refused:  # Until the writer has got as far as its transaction.
        if not (child := os.fork()):
            wellkept.connect(path + ".another", embedder="none").memory("bob").remember("fine")
            try:
                wellkept.connect(path)
            except wellkept.Unavailable as error:
                print(error, flush=True)
                os._exit(1)
            os._exit(0)
        refused = os.waitpid(child, 0)[1]
    other.rollback()
    writer.join()
    print(len(db.memory("ada").notes.list()))
    """
    said, count = run_python(START + code, tmp_path / "agent.db").splitlines()
    assert "forked in the middle of a transaction" in said
    assert count == "2"


@pytest.mark.parametrize("thread", ["busy", "another"])
def test_a_child_checkpoints_though_threads_of_its_parent_were_checkpointing(tmp_path, thread):
    code = """
    from langgraph.checkpoint.base import empty_checkpoint
    from wellkept.integrations.langgraph import WellkeptSaver

    saver = WellkeptSaver(db)

    def save(thread):
        config = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
        checkpoint = empty_checkpoint() | {"channel_values": {"noise": os.urandom(100_000)}}
        saved = saver.put(config, checkpoint, {}, {})
        saver.put_writes(saved, [("noise", b"")], "task")
        return saver.get(saved)["channel_values"] == checkpoint["channel_values"]

    threads = [keep_doing(lambda: save("busy")) for _ in range(2)]
    status = 0
    for _ in range(10):
        stop.wait(0.01)
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit(not save(sys.argv[2]))
        if status := os.waitpid(child, 0)[1]:
            break
    stop.set()
    print(status)
    """
    assert run_python(START + code, tmp_path / "agent.db", thread) == "0\n"
