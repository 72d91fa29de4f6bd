import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import wellkept
from tests.support.processes import output_of, run_python, start_python


def run_together(code, url, count):
    """Each process imports the library, and only then are all let go."""
    start = """
        import sys, wellkept
        url, me, connect = *sys.argv[1:], wellkept.connect
        print(flush=True)
        sys.stdin.readline()
    """
    processes = [start_python(start + code, url, n, stdin=subprocess.PIPE) for n in range(count)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    return [output_of(process) for process in processes]


def test_twelve_processes_create_one_store_at_once(url):
    code = """
        connect(url, embedder="none").memory(me).remember("here")
    """
    run_together(code, url, 12)
    with wellkept.connect(url) as db:
        assert len(db.users()) == 12


def test_four_processes_number_one_conversation_without_a_clash(url):
    code = """
        chat = connect(url, embedder="none").memory("ada").conversation()
        for n in range(40):
            chat.add({"role": "user", "name": me, "content": str(n)})
    """
    run_together(code, url, 4)
    with wellkept.connect(url, embedder="none") as db:
        chat = db.memory("ada").conversation()
        assert [message.position for message in chat.messages()] == list(range(160))
        assert chat.list() == chat.messages()
        for me in "0123":
            assert [int(m.content) for m in chat.messages() if m.name == me] == list(range(40))


def test_the_next_recall_sees_another_process_s_writes_and_deletions(memory, url):
    old = memory.remember("Drives a Volvo")
    assert [hit.id for hit in memory.recall("car")] == [old.id]
    code = """
        import sys, wellkept
        ada = wellkept.connect(sys.argv[1]).memory("ada")
        ada.forget(sys.argv[2])
        ada.remember("Drives a Fiat")
    """
    run_python(code, url, old.id)
    assert [hit.text for hit in memory.recall("car", k=1)] == ["Drives a Fiat"]


def test_a_writer_killed_at_random_moments_loses_no_acknowledged_write(url):
    code = """
        import itertools, sys, wellkept
        notes = wellkept.connect(sys.argv[1], embedder="none").memory("ada").notes
        for n in itertools.count():
            pair = notes.add_many([f"left {sys.argv[2]} {n}", f"right {sys.argv[2]} {n}"])
            print(*(note.id for note in pair), flush=True)
    """
    moments, acknowledged = random.Random(1), set()
    for round in range(3):
        writers = [start_python(code, url, f"{round}.{n}") for n in range(2)]
        for writer in writers:
            acknowledged.update(writer.stdout.readline().split())
            time.sleep(moments.uniform(0, 0.2))
            writer.kill()
            *whole_lines, _ = writer.stdout.read().split("\n")
            acknowledged.update(" ".join(whole_lines).split())
            writer.communicate()

    with wellkept.connect(url, embedder="none") as db:
        stored = db.memory("ada").notes.list()
        lefts = db.memory("ada").recall("left", k=10_000)
    assert len(acknowledged) >= 12
    assert acknowledged <= {note.id for note in stored}
    assert len(lefts) * 2 == len(stored)


def work_in_threads(db):
    def work(n):
        ada = db.memory("ada")
        note = ada.remember(f"ticket T{n}")
        assert ada.recall(f"T{n}")[0].id == note.id
        ada.remember("the same for everyone")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(60)))
    return len(db.memory("ada").notes.list())


def test_threads_share_a_database(keyword_db):
    assert work_in_threads(keyword_db) == 61


def test_threads_share_a_store_in_memory_which_no_other_connection_sees():
    with wellkept.connect(":memory:", embedder="none") as db, wellkept.connect(":memory:") as other:
        assert work_in_threads(db) == 61
        assert other.users() == []
