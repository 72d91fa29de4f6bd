"""A dry run reports what the import then does, and neither changes nor locks anything."""

import json
import random

import pytest

import wellkept
from tests.support.histories import SAMPLES, approval_graph, exported, fill, json_lines, thread_of
from tests.support.learning import echo
from wellkept.integrations.langgraph import WellkeptStore
from wellkept.transfer.storing import writer

WORDS = "tea", "rain", "jazz"


def change(db, rng):
    """Make one random change. Keys and words are few, so that stores overlap and disagree."""
    memory, word, key = db.memory("ada"), rng.choice(WORDS), rng.choice([None, "a", "b"])
    chat = memory.conversation(rng.choice("xy"))
    said = [message.id for message in chat.messages()]
    entities = [entity.id for entity in memory.entities.list()]
    user = rng.choice(["ada", "bo"])
    changes = [
        *[lambda: chat.add({"role": "user", "content": word, "key": key})] * 3,
        lambda: said and chat.update(rng.choice(said), content=word),
        lambda: said and memory.forget(rng.choice(said)),
        lambda: memory.remember(word, key=key),
        lambda: memory.entities.add(word, key=key),
        lambda: entities and memory.entities.link(*rng.choices(entities, k=2), word),
        lambda: memory.facts.add("Ada", "said", word, key=key, replaces=rng.random() < 0.5),
        lambda: memory.rules.add("r", [("?a", "said", "?b")], [("?a", "knows", "?b")], key="r"),
        lambda: (memory.learn(), memory.facts.infer()),
        lambda: WellkeptStore(db, user_of=lambda _: user).put((user,), word, {"text": word}),
    ]
    rng.choice(changes)()


def log(rng):
    return json_lines(
        *(
            {
                "id": rng.choice([None, "a", "b", 1]),
                "role": "user",
                "content": rng.choice(WORDS),
                "at": rng.choice([None, "2026-01-05", "2026-01-05T10:00"]),
                "conversation": rng.choice("xy"),
                "user_id": "ada",
            }
            for _ in range(6)
        )
    )


@pytest.mark.parametrize("seed", range(6))
def test_a_dry_run_reports_what_the_import_does(url, tmp_path, save, monkeypatch, seed):
    rng = random.Random(seed)
    with (
        wellkept.connect(url, embedder="none", llm=echo) as db,
        wellkept.connect(":memory:", embedder="none", llm=echo) as other,
    ):
        names = rng.sample(range(10), 7)
        for name in names[:2]:
            save(f"in/{name}.jsonl", log(rng))
        save(f"in/{names[2]}.jsonl", SAMPLES["memory.jsonl"])
        for name, source in zip(names[3:], [db, other] * 2, strict=True):
            for _ in range(12):
                change(source, rng)
            source.export(tmp_path / "in" / f"{name}.jsonl")
        if seed % 2:
            db.erase("ada")
        monkeypatch.setattr(writer, "_BATCH_ENTRIES", rng.choice([2, 7, 1000]))

        for _ in range(2):
            before = exported(db, tmp_path / "now.jsonl")
            report = db.import_file(tmp_path / "in", dry_run=True)
            assert exported(db, tmp_path / "now.jsonl") == before
            assert db.import_file(tmp_path / "in") == report
            assert report.added + report.already_there > 10


def test_a_dry_run_counts_a_repeated_thread_once_and_keeps_it_to_its_user(keyword_db, store, save):
    approval_graph(store).invoke({"messages": ["Book it"]}, thread_of("ada"))
    store.export(path := save("in/1.jsonl", ""))
    save("in/2.jsonl", path.read_text())
    records = [json.loads(line) for line in path.read_text().splitlines()]
    save("in/3.jsonl", json_lines(*(r | {"user": "bo"} if "user" in r else r for r in records)))

    for added, already_there in (2, 2), (0, 4):
        report = keyword_db.import_file(path.parent, dry_run=True)
        assert (report.added, report.already_there, report.skipped) == (added, already_there, 1)
        assert keyword_db.import_file(path.parent) == report


def test_a_dry_run_opens_no_write_transaction(keyword_db, exports, monkeypatch):
    fill(keyword_db, "ada", "Oslo")
    storage, modes = keyword_db._store.storage, set()
    session = storage.session
    monkeypatch.setattr(storage, "session", lambda mode, *a: modes.add(mode) or session(mode, *a))

    assert keyword_db.import_file(exports["all"], dry_run=True).added
    assert {mode.name for mode in modes} == {"READ"}
