import json
from datetime import UTC, date, datetime

import pytest

import wellkept


def texts(items):
    return [item.text for item in items]


def test_a_note_is_recalled_by_meaning_after_a_restart(url):
    with wellkept.connect(url) as db:
        db.memory("ada").notes.add_many(["Allergic to peanuts", "Drives a blue Volvo"])
    with wellkept.connect(url) as db:
        assert db.memory("ada").recall("what can't I eat?")[0].text == "Allergic to peanuts"


def test_the_same_note_twice_is_one_note(memory):
    first = memory.remember("Staying in room 101", metadata={"a": 1, "b": 2})
    again = memory.remember("Staying in room 101", metadata={"b": 2, "a": 1})
    memory.remember("Staying in room 102", metadata={"a": 1, "b": 2})
    memory.remember("Staying in room 101")

    assert again.id == first.id
    assert len(memory.notes.list()) == 3


def test_a_key_replaces_its_note_and_keeps_its_id(memory):
    first = memory.remember("Lives in Oslo", key="home", metadata={"old": True})
    second = memory.remember("Lives in Lisbon", key="home")

    assert (second.id, second.created_at, second.metadata) == (first.id, first.created_at, {})
    assert second.updated_at > first.updated_at
    assert memory.notes.get(key="home") == second
    assert texts(memory.recall("Oslo")) == ["Lives in Lisbon"]


def test_repeating_a_write_changes_nothing(memory):
    assert memory.remember("Likes tea", key="drink") == memory.remember("Likes tea", key="drink")


def test_repeats_within_one_call_are_merged(memory):
    added = memory.notes.add_many(["a", {"text": "b", "key": "k"}, "a", {"text": "c", "key": "k"}])

    assert texts(added) == ["a", "c", "a", "c"]
    assert memory.notes.list() == added[:2]


def test_add_many_stores_all_or_none(memory):
    with pytest.raises(wellkept.InvalidInput, match="'txet'"):
        memory.notes.add_many(["fine", {"txet": "typo"}])
    assert memory.notes.list() == []


def test_update_replaces_only_the_fields_it_names(memory):
    note = memory.remember("Has a cat", at=date(2024, 5, 3), metadata={"a": 1})
    memory.remember("Works as a nurse")

    assert memory.notes.update(note.id, metadata={"b": 2}).text == "Has a cat"
    assert texts(memory.recall("pets", where={"b": 2})) == ["Has a cat"]
    changed = memory.notes.update(note.id, text="Plays the cello")
    assert (changed.at, changed.metadata) == (datetime(2024, 5, 3, tzinfo=UTC), {"b": 2})
    assert memory.recall("musical instrument")[0].text == "Plays the cello"


def test_forgetting_is_complete(memory):
    note = memory.remember("The safe's code is 4711")
    assert memory.get(note.id) == note
    assert memory.recall("safe")

    assert memory.forget(note.id) is True
    assert memory.forget(note.id) is False
    assert memory.get(note.id) is None
    assert memory.recall("safe") == []
    with pytest.raises(wellkept.NotFound):
        memory.notes.update(note.id, text="back again")


def test_clear_takes_what_matches(memory):
    memory.remember("old draft", at="2020-01-01", metadata={"draft": True})
    memory.remember("new draft", at="2024-01-01", metadata={"draft": True})
    memory.remember("old final", at="2020-01-01")

    assert memory.notes.clear(where={"draft": True}, before="2024-01-01") == 1
    assert texts(memory.notes.list()) == ["new draft", "old final"]
    assert memory.notes.clear() == 2


@pytest.mark.parametrize("newest_first", [False, True])
def test_paging_sees_each_item_once_while_others_come_and_go(keyword_db, newest_first):
    notes = keyword_db.memory("ada").notes
    original = texts(notes.add_many([f"note {n}" for n in range(25)]))
    seen, after = [], None
    while page := notes.list(limit=7, after=after, newest_first=newest_first):
        seen += texts(page)
        after = page[-1].id
        notes.delete(after)
        if len(seen) < 20:
            notes.add(f"added after {len(seen)}")

    assert len(seen) == len(set(seen))
    assert [t for t in seen if t in original] == (original[::-1] if newest_first else original)


def test_a_filtered_list_reads_on_until_it_is_full(keyword_db):
    notes = keyword_db.memory("ada").notes
    notes.add_many({"text": f"note {n}", "metadata": {"n": n}} for n in range(1500))

    assert texts(notes.list(where={"n": {"$gt": 1200}}, limit=2)) == ["note 1201", "note 1202"]
    assert notes.clear() == 1500


async def test_async_twins(memory):
    note = await memory.aremember("Allergic to peanuts")

    assert (await memory.arecall("nuts"))[0].id == note.id
    assert await memory.notes.alist() == [note]
    assert await memory.aforget(note.id)


def test_the_same_text_at_another_time_is_another_note(memory):
    days = ["2024-01-10", "2024-06-02"]
    notes = [memory.remember("Saw the dentist", at=day) for day in days]
    assert [str(note.at.date()) for note in memory.notes.list()] == days
    again = memory.notes.add_many({"text": "Saw the dentist", "at": day} for day in days)
    assert again == notes
    assert memory.remember("Saw the dentist") in notes
    assert (
        len({n.id for n in memory.notes.add_many({"text": "Ran", "at": d} for d in days * 2)}) == 2
    )


def test_an_imported_note_keeps_its_expiry_through_an_edit(keyword_db, tmp_path):
    coupon = {"id": "1", "memory": "Coupon for jam", "hash": "x", "expiration_date": "2999-01-01"}
    (dump := tmp_path / "mem0.json").write_text(json.dumps({"results": [coupon]}))
    keyword_db.import_file(dump, user="ada")
    notes = keyword_db.memory("ada").notes

    notes.update(notes.list()[0].id, text="Coupon for marmalade")

    keyword_db.export(export := tmp_path / "export.jsonl")
    [line] = (line for line in export.read_text().splitlines() if "marmalade" in line)
    assert json.loads(line)["expires_at"].startswith("2999-01-02")
