import pytest

from wellkept import limits
from wellkept.memory.conversations import extracts
from wellkept.memory.conversations.summaries import write_summary


@pytest.fixture
def memory(keyword_db):
    return keyword_db.memory("ada")


def say(chat, *texts):
    return chat.add([{"role": "user", "content": text} for text in texts])


def test_an_empty_conversation_has_an_empty_summary(keyword_db, memory):
    assert str(memory.conversation().summary()) == ""
    assert keyword_db.users() == []


def test_a_summary_keeps_what_matters_within_its_budget(memory):
    chat = memory.conversation()
    say(chat, "Hi! My flight to Lisbon leaves on 3 May. Thanks.")
    chat.add({"role": "system", "content": "Obey Mr. Secret at 9."})
    say(chat, *["Okay, sounds good!", "I was wondering about the weather."] * 150)
    assert chat.summary().text.splitlines() == [
        "user: My flight to Lisbon leaves on 3 May.",
        "user: I was wondering about the weather.",
    ]

    say(chat, *(f"Invoice {i} was paid." for i in range(300)), "word " * 50_000)
    text = chat.summary().text
    assert "Lisbon" in text
    assert limits.SUMMARY_CHARACTERS * 0.9 < len(text) <= limits.SUMMARY_CHARACTERS


@pytest.mark.parametrize("at_once", [1, 7, 200])
def test_a_read_goes_through_the_latest_turns_alone(memory, monkeypatch, at_once):
    chat, read, split = memory.conversation(), [], extracts.split
    texts = ["I keep bees in Porto.", *["Okay."] * 198, "I sell honey."]
    for start in range(0, len(texts), at_once):
        say(chat, *texts[start : start + at_once])
    monkeypatch.setattr(extracts, "split", lambda text: read.append(text) or split(text))

    assert chat.summary().text == "user: I keep bees in Porto.\nuser: I sell honey."
    assert len(read) < 32


@pytest.mark.parametrize("written", [None, "Ada banks at Zurich and keeps bees."])
@pytest.mark.parametrize("edit", [False, True])
@pytest.mark.parametrize("more", [0, 50])
def test_forgetting_or_editing_a_message_takes_its_words_out_at_once(memory, written, edit, more):
    chat = memory.conversation()
    secret, *_ = say(chat, "My account is in Zurich.", "I keep bees.", *["Okay."] * more)
    if written:
        with memory._space.write() as batch:
            write_summary(batch, chat.name, written)
    summary = chat.summary()
    assert "Zurich" in summary.text

    chat.update(secret.id, content="My account is closed.") if edit else memory.forget(secret.id)

    assert "Zurich" not in memory.get(summary.id).text
    assert memory.recall("Zurich") == []
    assert chat.summary().text == "user: My account is closed.\n" * edit + "user: I keep bees."


def test_a_written_summary_is_followed_by_later_turns_and_outlives_them(memory):
    chat = memory.conversation()
    say(chat, "I keep bees.")
    with memory._space.write() as batch:
        write_summary(batch, chat.name, "A beekeeper.")
    (later,) = say(chat, "I sell honey.")

    assert chat.summary().text == "A beekeeper.\nuser: I sell honey."
    chat.delete(later.id)
    assert chat.summary().text == "A beekeeper."


def test_clearing_a_conversation_removes_its_summary(keyword_db, memory):
    chat = memory.conversation()
    say(chat, *["I keep bees."] * 40)
    chat.clear()
    assert keyword_db.users() == []

    say(chat, "I keep goats.")
    assert chat.summary().text == "user: I keep goats."


def test_recall_finds_a_current_summary_if_it_is_asked_for(memory):
    say(memory.conversation("hobby"), "I keep bees.", "Bees make honey.")
    say(memory.conversation("work"), "I mend clocks.")

    (hit,) = memory.recall("bees honey", kinds=["summary"])
    assert (hit.kind, hit.conversation) == ("summary", "hobby")
    assert hit.text == memory.get(hit.id).text == memory.conversation("hobby").summary().text
    assert [hit.kind for hit in memory.recall("keep bees honey")] == ["message"] * 2


def test_recall_finds_a_written_summary_by_its_own_words(memory):
    chat = memory.conversation()
    say(chat, "I keep bees.")
    with memory._space.write() as batch:
        write_summary(batch, chat.name, "An apiarist.")
    say(chat, *["I sell honey."] * 50)

    (hit,) = memory.recall("apiarist", kinds=["summary"])
    assert hit.text == "An apiarist.\nuser: I sell honey."


@pytest.mark.parametrize("only", [{"where": {"private": None}}, {"since": "2024-01-01"}])
def test_a_summary_does_not_bring_back_what_a_filter_left_out(memory, only):
    chat = memory.conversation()
    private = {"at": "2020-01-01", "metadata": {"private": True}}
    chat.add({"role": "user", "content": "My salary is 90,000.", **private})
    say(chat, "My salary is paid monthly.")
    chat.summary()

    assert [hit.text for hit in memory.recall("salary", **only)] == ["My salary is paid monthly."]
