import asyncio
from datetime import UTC, datetime

import pytest

import wellkept
from tests.support.commands import call_wellkept
from wellkept import InvalidInput


def say(memory, conversation, text, day, role="user", **more):
    message = {"role": role, "content": text, "at": f"2026-05-{day:02}", **more}
    return memory.conversation(conversation).add(message)[0]


def names(memory, **page):
    return [one.name for one in memory.recent_conversations(**page)]


def test_conversations_are_listed_by_their_last_message(memory, db):
    say(memory, "trip", "Lisbon?", 1)
    say(memory, "work", "The report", 5)
    say(memory, "imported", "Long ago", 2)
    say(memory, "trip", "Booked", 9, role="assistant")
    say(db.memory("someone else"), "theirs", "Hello", 20)

    trip, *_ = memory.recent_conversations()

    assert names(memory) == ["trip", "work", "imported"]
    assert names(memory, limit=1, offset=1) == ["work"]
    assert (trip.title, trip.messages) == ("Lisbon?", 2)
    assert (trip.first_at, trip.last_at) == tuple(datetime(2026, 5, d, tzinfo=UTC) for d in (1, 9))
    assert asyncio.run(memory.arecent_conversations(limit=1)) == [trip]
    with pytest.raises(InvalidInput, match="limit"):
        memory.recent_conversations(limit=-1)


def test_a_title_is_given_in_metadata_or_else_is_the_users_opening_words(memory):
    say(memory, "renamed", "Hi", 1, metadata={"title": "Old name"})
    say(memory, "renamed", "Hi", 1, metadata={"title": "New name"})
    say(memory, "titled", "Hi", 2, metadata={"title": "Boiler"})
    say(memory, "titled", "More", 2)
    say(memory, "long", "Be brief.", 3, role="system")
    say(memory, "long", "How can I help?", 3, role="assistant")
    say(memory, "long", "Plan\na week " + "in Portugal " * 9, 3)
    say(memory, "wordless", "Be brief.", 4, role="system")

    assert [one.title for one in memory.recent_conversations()] == [
        "wordless",
        "Plan a week in Portugal in Portugal in Portugal in Portugal…",
        "Boiler",
        "New name",
    ]


def test_a_forgotten_message_leaves_no_title_or_time_behind(memory):
    secret = say(memory, "health", "I have a rash", 1)
    say(memory, "health", "Thanks", 2)
    latest = say(memory, "health", "Bye", 9)
    only = say(memory, "emptied", "Hello", 20)
    say(memory, "work", "The report", 5)

    for message in (secret, latest, only):
        memory.forget(message.id)

    assert [(one.title, one.last_at.day) for one in memory.recent_conversations()] == [
        ("The report", 5),
        ("Thanks", 2),
    ]


def test_the_command_lists_them(tmp_path):
    with wellkept.connect(path := tmp_path / "a.db", embedder="none") as db:
        say(db.memory("default"), "trip", "Lisbon?", 1)

    listed = call_wellkept("conversations", "--db", path).stdout.splitlines()

    assert listed[1].split() == ["trip", "2026-05-01", "00:00", "1", "Lisbon?"]
