"""A reply that repeats forgotten words is kept, but no longer recalled or quoted."""

import pytest

import wellkept

HINT = "My PIN hint is bluebird"
ECHO = "Okay, your PIN hint is bluebird."


def user(text, **more):
    return {"role": "user", "content": text, **more}


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


def shown(memory, query="What is my PIN hint? bluebird"):
    prompt = memory.context(query, conversation="default")
    hits = memory.recall(query, kinds=["message", "summary"])
    return repr([hits, prompt.text, prompt.messages, memory.conversation().summary()]).lower()


@pytest.fixture
def ada(keyword_db):
    return keyword_db.memory("ada")


LOSSES = {
    "forget": lambda memory, id: memory.forget(id),
    "delete": lambda memory, id: memory.conversation().delete(key="hint"),
    "clear": lambda memory, id: memory.conversation().clear(where={"secret": True}),
    "edit": lambda memory, id: memory.conversation().update(id, content="My PIN hint is robin"),
    "replace": lambda memory, id: memory.conversation().add(user("Never mind", key="hint")),
}


@pytest.mark.parametrize("lose", LOSSES.values(), ids=LOSSES)
def test_however_the_words_go_their_echoes_go_too(ada, lose):
    chat = ada.conversation()
    hint, *_ = chat.add([user(HINT, key="hint", metadata={"secret": True}), assistant(ECHO)])
    chat.add([user(f"Tell me joke {n}") for n in range(50)])  # So that a summary is stored.
    ada.conversation("later").add([user("My hint?"), assistant("BLUEBIRD is your PIN hint.")])
    assert "bluebird" in shown(ada)

    lose(ada, hint.id)
    assert "bluebird" not in shown(ada)
    assert assistant(ECHO) in [message.to_dict() for message in chat.messages()]


@pytest.mark.parametrize(
    ("said", "reply", "word"),
    [
        (HINT, "Bluebird, what a lovely choice to remember things by!", "bluebird"),
        (HINT, [{"type": "text", "text": ECHO}], "bluebird"),
        ("Use 4417 for the side door", "I will keep 4417 in mind for your next visit.", "4417"),
        ("Mein Kennwort ist Blaumeise", "Gut, dein Kennwort ist Blaumeise.", "blaumeise"),
        ("我的密码提示是蓝鸟", "好的，你的密码提示是蓝鸟。", "蓝鸟"),
    ],
)
def test_an_echo_need_not_be_exact(ada, said, reply, word):
    first, _ = ada.conversation().add([user(said), assistant(reply)])
    assert word in shown(ada, word)
    ada.forget(first.id)
    assert word not in shown(ada, word)


def test_what_repeats_nothing_is_still_recalled(memory):
    hint, *_ = memory.conversation().add(
        [user(HINT), assistant(f"{ECHO} The branch opens at nine."), user("I saw a bluebird")]
    )
    memory.conversation("birds").add(assistant("The bluebird is a thrush."))
    memory.forget(hint.id)
    assert {hit.text for hit in memory.recall("bluebird")} == {
        "The branch opens at nine.",
        "I saw a bluebird",
        "The bluebird is a thrush.",
    }


def test_an_edit_that_keeps_the_words_withholds_nothing(ada):
    hint, _ = ada.conversation().add([user(HINT), assistant(ECHO)])
    ada.conversation().update(hint.id, content="Bluebird is my PIN hint", metadata={"a": 1})
    assert ECHO in [hit.text for hit in ada.recall("bluebird")]


def test_an_echo_stays_withheld_and_nothing_else_has_its_words(url, tmp_path):
    with wellkept.connect(url, embedder="none") as db:
        ada, chat = db.memory("ada"), db.memory("ada").conversation()
        hint, echo = chat.add([user(HINT), assistant(f"{ECHO} Goodbye.", key="echo")])
        ada.forget(hint.id)
        chat.update(echo.id, metadata={"seen": True})
        chat.update(echo.id, content=f"Hello. {ECHO}")
        chat.add(assistant(f"Hello. {ECHO}", key="echo"))
        assert "bluebird" not in shown(ada)
    with wellkept.connect(url) as db:
        db.reindex()
        assert "bluebird" not in shown(db.memory("ada"))
        db.export(export := tmp_path / "export.jsonl")
    assert export.read_text().count("bluebird") == 1
    with wellkept.connect(":memory:", embedder="none") as other:
        other.import_file(export)
        assert "bluebird" not in shown(other.memory("ada"))
        assert ECHO in other.memory("ada").conversation().messages()[0].content


def test_the_echoes_of_a_forgotten_note_go_too(ada):
    note = ada.remember(HINT)
    ada.conversation().add([user("My hint?"), assistant(f"{ECHO} Keep it to yourself.")])
    assert "bluebird" in shown(ada)

    ada.forget(note.id)
    assert "bluebird" not in shown(ada)
    assert "to yourself" in shown(ada)
