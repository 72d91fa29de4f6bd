"""Revisions: who changed an item, and undoing it."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import wellkept
from tests.policy.stored import everything_in


def told(memory, id):
    return [(one.number, one.by, one.item.text) for one in memory.history(id)]


def test_each_edit_and_replacement_keeps_the_earlier_revision(db, operator):
    note = db.memory("ada").remember("Drives a Fiat", key="car")
    operator.set_policy(history=True)
    db.memory("ada", by="bot").remember("Drives a Volvo", key="car")
    db.memory("ada", by="eve").remember("Drives a Volvo", key="car")
    db.memory("ada").notes.update(note.id, text="Drives a Saab")

    restored = db.memory("ada", by="cy").restore(note.id, 2)

    memory = operator.memory("ada")
    assert told(memory, note.id) == [
        (1, None, "Drives a Fiat"),
        (2, "bot", "Drives a Volvo"),
        (3, None, "Drives a Saab"),
        (4, "cy", "Drives a Volvo"),
    ]
    first, *_, last = revisions = memory.history(note.id)
    assert (first.item, last.item, memory.get(note.id)) == (note, restored, restored)
    assert [one.at for one in revisions] == [one.item.updated_at for one in revisions]
    assert [hit.text for hit in memory.recall("drives Fiat Saab")] == ["Drives a Volvo"]
    with pytest.raises(wellkept.NotFound, match="no revision 5"):
        memory.restore(note.id, 5)


def test_an_edit_made_while_history_was_off_is_put_down_to_nobody(db, operator):
    operator.set_policy(history=True)
    note = db.memory("ada", by="bot").remember("One")
    operator.set_policy(history=False)
    db.memory("ada", by="eve").notes.update(note.id, text="Two")

    assert told(db.memory("ada"), note.id) == [(1, None, "Two")]


def test_ending_a_fact_is_no_edit_and_restoring_one_ends_others(db, operator):
    operator.set_policy(history=True)
    memory = db.memory("ada", by="bot")
    old = memory.facts.add("Ada", "lives_in", "Oslo", at="2020-01-01")
    new = memory.facts.add("Ada", "lives_in", "Rome", at="2021-01-01", replaces=True)
    memory.facts.update(new.id, replaces=False)

    memory.restore(new.id, 1)

    assert [fact.object for fact in memory.facts.list()] == ["Rome"]
    assert [(one.by, one.at) for one in memory.history(old.id)] == [("bot", old.updated_at)]


@pytest.mark.parametrize("way", ["forget", "clear", "erase", "retention"])
def test_revisions_go_with_their_item_even_if_history_is_off_by_then(db, operator, wait, way):
    operator.set_policy(history=True)
    memory = db.memory("ada", by="mallory")
    note = memory.notes.update(memory.remember("zanzibar").id, text="Other")
    operator.set_policy(history=False, keep_days={"note": 1})
    assert "zanzibar" in everything_in(db)

    {
        "forget": lambda: memory.forget(note.id),
        "clear": memory.notes.clear,
        "erase": lambda: db.erase("ada"),
        "retention": lambda: (wait(2), db.sweep()),
    }[way]()

    assert memory.history(note.id) == []
    assert not {"zanzibar", "mallory"} & set(everything_in(db).replace('"', " ").split())


def test_a_revision_expires_by_its_own_time(db, operator, wait):
    operator.set_policy(history=True, keep_days={"note": 10})
    db.memory("ada", by="al").remember("zanzibar", key="k")
    wait(6)
    note = db.memory("ada", by="bo").remember("Newer", key="k")
    wait(6)

    for _ in range(2):
        assert told(db.memory("ada"), note.id) == [(1, "bo", "Newer")]
        db.sweep()
    assert "zanzibar" not in everything_in(db)


def test_forgetting_a_message_takes_its_words_from_the_revisions_of_what_was_learned(db, operator):
    operator.set_policy(history=True)
    memory = db.memory("ada")
    [said] = memory.conversation().add({"role": "user", "content": "zanzibar"})
    [learned] = memory.learn().entities
    kept = memory.entities.merge(memory.entities.add("Island").id, learned.id)
    memory.entities.update(kept.id, metadata={"seen": True})

    memory.forget(said.id)

    assert memory.get(kept.id).name == "Island"
    assert "zanzibar" not in everything_in(db)


def test_erasing_a_person_takes_their_name_off_what_they_wrote_for_others(db, operator):
    operator.set_policy(history=True)
    note = db.memory("ada", by="bo").remember("One")

    operator.erase("bo")

    assert told(db.memory("ada"), note.id) == [(1, None, "One")]


def test_revisions_travel_in_exports(db, operator, tmp_path):
    operator.set_policy(history=True)
    note = db.memory("ada", by="al").remember("One")
    with wellkept.connect(":memory:", embedder="none") as other:
        other.set_policy(history=True)
        for by, text in (("bo", "Two"), ("cy", "Three")):
            db.memory("ada", by=by).notes.update(note.id, text=text)
            assert db.export(tmp_path / "all.jsonl", user="ada") == {"note": 1}
            other.import_file(tmp_path / "all.jsonl")

            assert other.memory("ada").history(note.id) == db.memory("ada").history(note.id)


def test_increments_from_two_connections_all_count(db, operator):
    counters = [one.memory("ada").working for one in (db, operator)] * 20
    with ThreadPoolExecutor(4) as pool:
        totals = list(pool.map(lambda working: working.increment("visits"), counters))

    assert sorted(totals) == list(range(1, 41))


def test_an_increment_keeps_the_expiry_and_refuses_what_is_no_number(db):
    working = db.memory("ada").working
    before = working.set("n", 1, ttl=60, metadata={"a": 1})
    working.set("word", "one")

    assert working.increment("n", -0.5) == 0.5
    assert (working.get("n").expires_at, working.get("n").metadata) == (before.expires_at, {"a": 1})
    for key, by in (("word", 1), ("n", "1"), ("n", True), ("n", float("nan")), ("n", 10**400)):
        with pytest.raises(wellkept.InvalidInput):
            working.increment(key, by)
