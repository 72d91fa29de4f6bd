"""Where `at` has an offset, days are the speaker's."""

from datetime import UTC, datetime, timedelta

import pytest

import wellkept

EVENING = "2025-12-28T18:00:00-08:00"
FLIGHT = {"role": "user", "content": "My flight is tomorrow", "at": EVENING}


def check(memory):
    text = memory.context("When is my flight?").text
    assert "2025-12-28" in text
    assert "2025-12-29" not in text


@pytest.fixture
def ada(keyword_db):
    return keyword_db.memory("ada")


def test_a_prompt_shows_the_speakers_date_and_a_record_utc(ada):
    [message] = ada.conversation().add(FLIGHT)
    check(ada)
    for at in (message.at, ada.get(message.id).at, ada.recall("flight")[0].at):
        assert (at, at.utcoffset()) == (datetime(2025, 12, 29, 2, tzinfo=UTC), timedelta())
    ada.conversation().update(message.id, content="My flight to Oslo is tomorrow")
    check(ada)


def test_a_note_keeps_its_date_through_an_edit(ada):
    note = ada.remember("My flight is tomorrow", at=EVENING)
    ada.notes.update(note.id, text="My flight to Oslo is tomorrow")
    check(ada)


def test_a_fact_keeps_its_date_through_an_edit_and_a_restore(keyword_db, ada):
    keyword_db.set_policy(history=True)
    fact = ada.facts.add("My flight", "goes_to", "Oslo", at=EVENING)
    ada.facts.update(fact.id, confidence=0.9)
    check(ada)
    ada.restore(fact.id, 1)
    check(ada)


def test_tomorrow_and_the_day_of_saying_are_the_speakers(ada):
    ada.remember("The flight is tomorrow", at=EVENING)
    ada.remember("The flight is tomorrow", at="2025-12-29T18:00:00-08:00")

    def days(query):
        return [hit.at.day for hit in ada.recall(query) if "other time" not in hit.signals]

    assert days("flight on 28 December 2025") == [29]
    assert days("flight on 30 December 2025") == [30]


def test_the_date_survives_export_and_import(keyword_db, ada, tmp_path):
    ada.conversation().add(FLIGHT)
    keyword_db.export(tmp_path / "export.jsonl")
    with wellkept.connect(":memory:", embedder="none") as other:
        other.import_file(tmp_path / "export.jsonl")
        check(other.memory("ada"))


def test_an_imported_log_keeps_the_speakers_date(keyword_db, ada, tmp_path):
    (log := tmp_path / "log.csv").write_text(f"role,content,at\nuser,My flight is off,{EVENING}\n")
    keyword_db.import_file(log, user="ada")
    check(ada)
