import subprocess

from tests.support.processes import output_of, start_python

WORKER = """
    import sys
    import wellkept

    url, id, number = sys.argv[1:]
    with wellkept.connect(url, embedder="none") as db:
        library = db.procedures()
        library.get(id)
        print(flush=True)
        input()
        for turn in range(2):
            me, code = f"{number} {turn}", f"def who(): return '{number} {turn}'"
            library.save("Contested", code, key="contested", author=me)
            library.save(f"Own {me}", code)
            version = library.revise(id, code, author=me).version
            assert library.run(id, version=version).result == me
            library.run(id, version=1, by=me)
            library.rate(id, 1 + 2 * turn, version=1, by=me, feedback=me)
            library.rate(id, 2, version=1, by="everyone")
"""


def test_eight_processes_lose_nothing(url, library):
    id = library.save("Shared", "def who(): return None").id
    workers = [start_python(WORKER, url, id, n, stdin=subprocess.PIPE) for n in range(8)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        print(file=worker.stdin, flush=True)
    for worker in workers:
        output_of(worker)

    everyone = sorted(f"{number} {turn}" for number in range(8) for turn in range(2))
    first, *revisions = library.versions(id)
    contested = library.versions(library.get(key="contested").id)
    assert [one.version for one in revisions] == list(range(2, 18))
    assert sorted(one.author for one in revisions) == everyone
    assert sorted(one.author for one in contested) == everyone
    assert len(library.list()) == 18
    assert (first.run_count, len(library.runs(id)), first.rating) == (32, 32, 2)
    assert sorted(rating.by for rating in library.ratings(id)) == [*everyone, "everyone"]
