"""What a batch and a cached index hold in memory agrees with what the store holds."""

import gc
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

import wellkept
from wellkept.api.kinds import ALL_KINDS
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Kind
from wellkept.memory.conversations.messages import MESSAGE, message_draft
from wellkept.memory.episodes import EPISODE
from wellkept.memory.notes import NOTE
from wellkept.storage.rows import Edge, Selection

KEYS = list("abcdef")
SELECTIONS = [
    Selection(),
    Selection(kind=NOTE.name, newest_first=True),
    Selection(kind=MESSAGE.name, parent="chat", order="position", after=1),
    Selection(kind=EPISODE.name, name="Ada"),
    Selection(kind=EPISODE.name, order="at"),
    Selection(
        kind=EPISODE.name, order="at", newest_first=True, since=datetime(2024, 1, 3, tzinfo=UTC)
    ),
]


def random_draft(rng):
    key, text = rng.choice([None, *KEYS]), f"word{rng.randrange(4)}"
    episode = dict.fromkeys(("object", "context", "outcome"), text)
    episode |= {"action": text, "actor": rng.choice(["Ada", "Bob"]), "importance": 0.5}
    return rng.choice(
        [
            Draft(NOTE, {"text": text}, key=key),
            Draft(EPISODE, episode, key=key, at=f"2024-01-0{rng.randint(1, 5)}"),
            message_draft("chat", {"role": "user", "content": text, "key": key}),
        ]
    )


def change(batch, rng):
    rows = [row for row in batch.scan(Selection()) if row.kind not in ("conversation", "summary")]
    verb = rng.choice(["put", "put", "remove", "link", "link", "derive", "unlink"])
    if verb == "put" or len(rows) < 2:
        batch.put_many([random_draft(rng) for _ in range(rng.randint(1, 3))])
        return
    a, b = rng.sample(rows, 2)
    if verb == "remove":
        batch.remove([a])
    elif verb == "link":
        batch.link([Edge(source=a.id, target=b.id, type="t", weight=rng.randrange(3))])
    elif verb == "derive":
        batch.derive(a.id, [b.id])
    else:
        batch.unlink(batch.edges_at([a.id])[:1])


def everything(reader, ids):
    reader.want_scan(Selection(kind=EPISODE.name, order="at"))
    return {
        "ids": reader.get_many(ids),
        "keys": [reader.by_keys(NOTE, KEYS), reader.by_keys(MESSAGE, KEYS, "chat")],
        "scans": [list(reader.scan(selection, expected=2)) for selection in SELECTIONS],
        "at": reader.edges_at(ids),
        "from": reader.edges_from(ids),
        "derived": reader.edges_derived_from(ids),
    }


@pytest.mark.parametrize("seed", range(2))
def test_a_batch_reads_what_a_new_reader_sees_after_its_commit(keyword_db, seed):
    rng, space, ids = random.Random(seed), keyword_db.memory("ada")._space, set()
    for _ in range(15):
        with space.write() as batch:
            for _ in range(rng.randint(1, 12)):
                change(batch, rng)
                ids.update(row.id for row in batch.scan(Selection()))
            expected = everything(batch, sorted(ids))
        with space.read() as reader:
            assert everything(reader, sorted(ids)) == expected


def test_threads_that_recall_during_writes_get_whole_and_current_answers(keyword_db):
    memory, committed, last = keyword_db.memory("ada"), [], 20

    def write(number):
        """One commit adds a note and rewords another."""
        memory.notes.add_many([f"tea {number}", {"text": f"tea count {number}", "key": "count"}])
        committed.append(number)

    def recall():
        while True:
            known, hits = committed[-1], memory.recall("tea", k=100)
            (count,) = (int(hit.text.split()[-1]) for hit in hits if hit.key)
            numbers = sorted(int(hit.text.split()[-1]) for hit in hits if not hit.key)
            assert numbers == list(range(len(numbers)))
            assert count >= numbers[-1] >= known
            if known == last or writing.done():
                return

    write(0)
    with ThreadPoolExecutor(4) as pool:
        writing = pool.submit(lambda: [write(number) for number in range(1, last + 1)])
        for task in [writing, *[pool.submit(recall) for _ in range(3)]]:
            task.result()


def copy(source, target):
    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new)


@pytest.mark.parametrize("later_writes", [0, 1, 3, 5])
@pytest.mark.parametrize("lost", ["add", "reword", "forget"])
@pytest.mark.parametrize("later", ["add", "reword"])
def test_recall_follows_a_restore_under_a_live_process(tmp_path, lost, later, later_writes):
    path, backup = tmp_path / "memory.db", tmp_path / "backup.db"

    def write(memory, verb, word, count):
        for n in range(count):
            if verb == "forget":
                memory.notes.delete(key=str(n))
            else:
                memory.remember(f"{word} {n}", key=str(n) if verb == "reword" else None)

    def answers(db):
        return [db.memory("ada").recall(word, k=50) for word in ("kept", "lost", "later")]

    with wellkept.connect(path, embedder="none") as live:
        write(live.memory("ada"), "reword", "kept", 6)
        copy(path, backup)
        answers(live)
        write(live.memory("ada"), lost, "lost", 3)
        answers(live)
        copy(backup, path)
        with wellkept.connect(path, embedder="none") as new:
            write(new.memory("ada"), later, "later", later_writes)
            assert answers(live) == answers(new)


def test_every_kind_that_is_declared_is_listed():
    declared = {one for one in gc.get_objects() if type(one) is Kind}
    assert declared == set(ALL_KINDS) == set(KINDS.values())
