"""A buffer node deletes messages by its conversation's count, so that must always be right."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import wellkept
from wellkept.framework_state.openai_items import SessionItems
from wellkept.framework_state.transcripts import Step, Transcript
from wellkept.nodes import ConversationBufferMemory, ConversationSummaryMemory
from wellkept.transfer.storing import writer

# The summary node tells its conversation's count, and the buffer node acts on its own.
NAMES = ("summary", "default")


class Interrupted(Exception):
    pass


class Talk:
    """Every way in which a message comes or goes, in either of two stores."""

    def __init__(self, rng, folder, monkeypatch):
        self.rng, self.folder, self.monkeypatch = rng, folder, monkeypatch
        self.exports = []

    def message(self):
        return {
            "role": "user",
            "content": f"Number {self.rng.random()}",
            "key": self.rng.choice([None, None, *"abc"]),
            "metadata": {"side": self.rng.randrange(2)},
        }

    def add(self, db, chat):
        chat.add([self.message() for _ in range(self.rng.randint(1, 5))])

    def delete(self, db, chat):
        remove = self.rng.choice([chat.delete, db.memory("ada").forget])
        for message in self.rng.choices(chat.messages() or [None], k=2):
            if message:
                remove(message.id)

    def clear(self, db, chat):
        chat.clear(**self.rng.choice([{}, {"where": {"side": 0}}, {"before": "2999-01-01"}]))

    def pop(self, db, chat):
        SessionItems(chat._space, chat.name).pop()

    def rewind(self, db, chat):
        id, invocation = str(self.rng.random()), self.rng.choice("xy")
        said = {"role": "user", "content": "An event"}
        step = self.rng.choice([{"message": said}, {"rewinds": invocation}])
        Transcript(chat._space, chat.name).add([Step(id=id, invocation=invocation, **step)])

    def export(self, db, chat):
        self.exports.append(self.folder / f"{len(self.exports)}.jsonl")
        db.export(self.exports[-1])

    def restore(self, db, chat):
        db.import_file(self.rng.choice(self.exports), dry_run=self.rng.random() < 0.2)

    def restore_damaged(self, db, chat):
        first, *lines, last = self.rng.choice(self.exports).read_text().splitlines()
        damaged = [line for whole in lines for line in self.damaged(whole)]
        (path := self.folder / "damaged.jsonl").write_text("\n".join([first, *damaged, last]))
        with suppress(wellkept.InvalidInput):  # No record was left that could be read.
            db.import_file(path)

    def damaged(self, line):
        record = json.loads(line)
        edits = {"position": 1}, {"parent": "summary"}, {"key": "a"}, {"expires_at": "2999-01-01"}
        edited = json.dumps(record | self.rng.choice(edits))
        return self.rng.choice([[line], [line], [], [line, line], [line[:40]], [edited]])

    def restore_interrupted(self, db, chat):
        flush, batches = writer.Writer._flush, iter(range(self.rng.randint(1, 3)))

        def flush_a_few(self):
            if next(batches, None) is None:
                raise Interrupted
            flush(self)

        with self.monkeypatch.context() as patch, suppress(Interrupted):
            patch.setattr(writer, "_BATCH_ENTRIES", 2)
            patch.setattr(writer.Writer, "_flush", flush_a_few)
            db.import_file(self.rng.choice(self.exports))

    def erase(self, db, chat):
        db.erase("ada")

    def buffer(self, db, chat):
        buffered, most = db.memory("ada").conversation(), self.rng.randint(1, 12)
        before = len(buffered.messages())
        own = sum((m.key or "").startswith("buffer:") for m in buffered.messages())
        node = ConversationBufferMemory("ada", "default", db=db, max_messages=most)
        assert asyncio.run(node.store({"content": "Buffered"}))["success"]
        assert len(buffered.messages()) == before - own + min(own + 1, most)

    STEPS = (add, add, add, delete, clear, pop, rewind, export, export, erase, buffer, buffer)
    STEPS += (restore, restore_damaged, restore_interrupted) * 2


def counted(db):
    node = ConversationSummaryMemory("ada", "default", db=db)
    return asyncio.run(node.retrieve())["total_count"]


@pytest.mark.filterwarnings("ignore:Broken records")
def test_the_count_is_the_number_of_messages(keyword_db, tmp_path, monkeypatch):
    rng = random.Random(1)
    talk = Talk(rng, tmp_path, monkeypatch)
    talk.export(keyword_db, None)
    with wellkept.connect(":memory:", embedder="none") as other:
        for _ in range(200):
            db, step = rng.choice([keyword_db, other]), rng.choice(Talk.STEPS)
            step(talk, db, db.memory("ada").conversation(rng.choice(NAMES)))
            positions = [m.position for m in db.memory("ada").conversation("summary").messages()]
            assert counted(db) == len(positions) == len(set(positions)), step.__name__


def test_writers_at_the_same_time_keep_the_count(keyword_db):
    chat = keyword_db.memory("ada").conversation("summary")

    def write(number):
        chat.add([{"role": "user", "content": f"{number}", "key": key} for key in (None, "a")])
        chat.delete(chat.messages()[0].id)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(24)))
    assert counted(keyword_db) == len(chat.messages()) > 0
