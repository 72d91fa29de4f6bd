"""A derived item is imported only if its sources still say the same."""

import json
from pathlib import Path

import pytest

import wellkept
from wellkept.transfer import importing
from wellkept.transfer.storing import writer

UNSUPPORTED = "item derived from something that is missing or has changed"


def diagnose(prompt):
    """Cites each of the first two messages if they speak of it."""
    cited = list(range(1, 1 + min(2, prompt.count("I have HIV"))))
    facts = [{"subject": "Ada", "predicate": "has", "object": "HIV", "messages": cited}]
    entities = [{"name": "HIV", "type": "illness", "messages": cited}]
    found = {"facts": facts, "entities": entities, "summary": "Ada has HIV."}
    return json.dumps(found if cited else {"facts": [], "entities": [], "summary": "Unwell."})


@pytest.fixture
def db(url):
    with wellkept.connect(url, embedder="none", llm=diagnose) as database:
        yield database


def tell(db, path, *texts):
    """Learn from messages, infer in two steps from that, and export it all."""
    ada = db.memory("ada")
    said = ada.conversation().add([{"role": "user", "content": t, "key": t} for t in texts])
    ada.learn()
    ada.rules.add("treat", when=[["?p", "has", "?x"]], then=[["?p", "is_treated_for", "?x"]])
    ada.rules.add("test", when=[["?p", "is_treated_for", "?x"]], then=[["?p", "tests_for", "?x"]])
    assert len(ada.facts.infer()) == 2
    db.export(path)
    return said


def kinds_that_mention(word, db, tmp_path):
    db.export(path := tmp_path / "now.jsonl")
    records = map(json.loads, path.read_text().splitlines())
    return sorted(record["kind"] for record in records if word in str(record.get("body")))


def rewrite(path, change):
    first, *middle, _ = path.read_text().splitlines()
    kept = change(middle)
    path.write_text("\n".join([first, *kept, json.dumps({"type": "end", "records": len(kept)})]))


def test_an_older_export_brings_back_nothing_of_an_edited_message(db, tmp_path):
    [said] = tell(db, old := tmp_path / "old.jsonl", "I have HIV")
    db.memory("ada").conversation().update(said.id, content="I have a cold")

    rehearsal, report = db.import_file(old, dry_run=True), db.import_file(old)
    assert (report, report.added, report.reasons[UNSUPPORTED]) == (rehearsal, 0, 5)
    assert kinds_that_mention("HIV", db, tmp_path) == []
    assert db.memory("ada").learn().messages == 1


def test_another_message_under_the_same_key_supports_nothing(db, tmp_path):
    with wellkept.connect(":memory:", embedder="none", llm=diagnose) as other:
        tell(other, path := tmp_path / "other.jsonl", "I have HIV")
    db.memory("ada").conversation().add({"role": "user", "content": "Hi", "key": "I have HIV"})
    db.import_file(path)
    assert kinds_that_mention("HIV", db, tmp_path) == []


@pytest.mark.parametrize("edit", ["reworded", "removed"])
def test_what_is_taken_out_of_an_export_takes_its_derivatives_along(db, tmp_path, edit):
    def change(lines):
        if edit == "removed":
            return [line for line in lines if '"content":"I have HIV"' not in line]
        return [line.replace('"content":"I have HIV"', '"content":"A cold"') for line in lines]

    tell(db, path := tmp_path / "old.jsonl", "I have HIV", "Thanks")
    db.erase("ada")
    rewrite(path, change)
    db.import_file(path)
    assert kinds_that_mention("HIV", db, tmp_path) == []


def test_a_fact_comes_back_on_the_messages_that_still_say_it(db, tmp_path):
    first, second = tell(db, old := tmp_path / "old.jsonl", "I have HIV", "Yes, I have HIV")
    ada = db.memory("ada")
    ada.conversation().update(first.id, content="I have a cold")
    ada.forget(second.id)

    db.import_file(old)
    assert ada.facts.list(predicate="has")[0].message_ids == [second.id]
    assert kinds_that_mention("HIV", db, tmp_path) == ["entity", *["fact"] * 3, "message"]
    ada.forget(second.id)
    assert kinds_that_mention("HIV", db, tmp_path) == []


def test_merged_entities_and_corrected_facts_lose_only_what_their_sources_said(db, tmp_path):
    ada = db.memory("ada")
    tell(db, path := tmp_path / "old.jsonl", "I have HIV", "Thanks")
    [learned] = ada.entities.list()
    ada.entities.merge(learned.id, ada.entities.add("Diagnosis").id)
    ada.facts.update(ada.facts.list(predicate="tests_for")[0].id, subject="Bo")
    db.export(path)
    db.erase("ada")
    rewrite(path, lambda lines: [line for line in lines if '"content":"I have HIV"' not in line])
    db.import_file(path)
    assert kinds_that_mention("HIV", db, tmp_path) == []
    assert [entity.name for entity in ada.entities.list()] == ["Diagnosis"]


def test_conclusions_may_stand_before_their_premises(db, tmp_path):
    def facts_backwards(lines):
        facts = [line for line in lines if '"kind":"fact"' in line]
        return [facts.pop() if '"kind":"fact"' in line else line for line in lines]

    tell(db, path := tmp_path / "old.jsonl", "I have HIV")
    before = kinds_that_mention("HIV", db, tmp_path)
    db.erase("ada")
    rewrite(path, facts_backwards)
    assert db.import_file(path).skipped == 0
    assert kinds_that_mention("HIV", db, tmp_path) == before


def test_a_conclusion_stays_out_when_its_premise_has_changed(db, tmp_path):
    ada = db.memory("ada")
    ada.facts.add("Ada", "has", "HIV", key="illness")
    tell(db, old := tmp_path / "old.jsonl", "Hello")
    ada.facts.add("Ada", "has", "a cold", key="illness")
    db.import_file(old)
    assert kinds_that_mention("HIV", db, tmp_path) == []


def test_what_an_interrupted_import_derived_goes_with_its_source(db, tmp_path, monkeypatch):
    def stop_at_the_entity(done, total):
        if ada.entities.list():
            raise KeyboardInterrupt

    [said] = tell(db, path := tmp_path / "old.jsonl", "I have HIV")
    db.erase("ada")
    ada = db.memory("ada")
    monkeypatch.setattr(writer, "_BATCH_ENTRIES", 1)
    monkeypatch.setattr(importing, "_ENTRIES_PER_UPDATE", 1)
    with pytest.raises(KeyboardInterrupt):
        db.import_file(path, progress=stop_at_the_entity)
    ada.forget(said.id)
    assert kinds_that_mention("HIV", db, tmp_path) == []


def test_an_export_of_format_1_is_held_to_its_sources_too(db):
    path = Path(__file__).parents[1] / "formats" / "1" / "export.jsonl"
    db.import_file(path)
    memory, fact = next(
        (memory, fact)
        for memory in (db.memory(user, space) for user in db.users() for space in db.spaces(user))
        for fact in memory.facts.list()
        if fact.message_ids
    )
    for said in map(memory.get, fact.message_ids):
        memory.conversation(said.conversation).update(said.id, content="Never mind")

    assert db.import_file(path).added == 0
    assert memory.get(fact.id) is None
