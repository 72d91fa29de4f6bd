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


def test_only_new_turns_are_read(memory, monkeypatch):
    chat, read, split = memory.conversation(), [], extracts.split
    monkeypatch.setattr(extracts, "split", lambda text: read.append(text) or split(text))
    say(chat, "I keep bees.")
    assert read == []

    first = chat.summary()
    say(chat, "I sell honey.")
    assert chat.summary().id == chat.summary().id == first.id
    assert read == ["I keep bees.", "I sell honey."]


@pytest.mark.parametrize("written", [None, "Ada banks at Zurich and keeps bees."])
@pytest.mark.parametrize("edit", [False, True])
def test_forgetting_or_editing_a_message_takes_its_words_out_at_once(memory, written, edit):
    chat = memory.conversation()
    secret, _ = say(chat, "My account is in Zurich.", "I keep bees.")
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
    say(chat, "I keep bees.")
    chat.summary()
    chat.clear()
    assert keyword_db.users() == []

    say(chat, "I keep goats.")
    assert chat.summary().text == "user: I keep goats."


def test_recall_finds_a_summary_but_never_in_place_of_a_message(memory):
    say(memory.conversation("hobby"), "I keep bees.", "Bees make honey.")

    (hit,) = memory.recall("bees honey", kinds=["summary"])
    assert (hit.kind, hit.conversation) == ("summary", "hobby")
    assert [hit.kind for hit in memory.recall("keep bees honey", k=2)] == ["message"] * 2
    assert "summary" in [hit.kind for hit in memory.recall("keep bees honey", k=3)]


def test_reads_work_while_the_summary_cannot_be_written(memory, monkeypatch):
    chat = memory.conversation()
    say(chat, "My flight to Lisbon leaves on 3 May.")
    chat.summary()
    say(chat, "Our hotel is the Avenida Palace.")
    with memory._space.write(), monkeypatch.context() as patch:
        patch.setattr(limits, "LOCK_WAIT_SECONDS", 0.05)
        context = memory.context("hotel", conversation="default")
        assert "Avenida Palace" in chat.summary().text
    assert context.messages[-1]["content"] == "Our hotel is the Avenida Palace."
    assert "Avenida Palace" in chat.summary().text


@pytest.mark.parametrize("only", [{"where": {"private": None}}, {"since": "2024-01-01"}])
def test_a_summary_does_not_bring_back_what_a_filter_left_out(memory, only):
    chat = memory.conversation()
    private = {"at": "2020-01-01", "metadata": {"private": True}}
    chat.add({"role": "user", "content": "My salary is 90,000.", **private})
    say(chat, "My salary is paid monthly.")
    chat.summary()

    assert [hit.text for hit in memory.recall("salary", **only)] == ["My salary is paid monthly."]
