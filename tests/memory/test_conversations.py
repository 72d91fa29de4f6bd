from datetime import UTC, datetime

import pytest

import wellkept

CALL = {
    "role": "assistant",
    "content": None,
    "tool_calls": [{"id": "c1", "type": "function", "function": {"name": "weather"}}],
}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "Lisbon: 24 degrees"}


def said(content, role="user", **fields):
    return {"role": role, "content": content, **fields}


@pytest.fixture
def chat(memory):
    return memory.conversation("trip")


def test_messages_come_back_as_they_were_given(chat):
    parts = [{"type": "text", "text": "Where is this?"}, {"type": "image_url", "image_url": {}}]
    given = [{"id": "m1", "content": parts, "role": "user"}, CALL, RESULT]
    chat.add([message | {"at": "2026-05-03", "metadata": {"a": 1}} for message in given])

    assert [list(m.to_dict().items()) for m in chat.messages()] == [list(m.items()) for m in given]
    assert [message.position for message in chat.messages()] == [0, 1, 2]


def test_a_hit_says_who_said_it_and_where(memory, chat):
    [message] = chat.add(said("We land in Lisbon on 3 May", name="Ada", key="m1"))
    [hit] = memory.recall("When do we arrive?")

    assert (hit.id, hit.kind, hit.key, hit.at) == (message.id, "message", "m1", message.at)
    assert (hit.conversation, hit.role, hit.name) == ("trip", "user", "Ada")


def test_system_and_tool_messages_are_stored_but_not_recalled(memory, chat):
    chat.add([said("You know Lisbon well", "system"), CALL, RESULT, said("Lisbon it is")])

    assert len(chat.messages()) == 4
    assert [hit.text for hit in memory.recall("Lisbon")] == ["Lisbon it is"]


def test_equal_times_keep_their_order_and_offsets_their_instant(chat):
    chat.add([said(str(n), at="2026-05-03T14:00:00+02:00") for n in range(12)])

    assert [message.content for message in chat.messages()] == [str(n) for n in range(12)]
    assert {message.at for message in chat.messages()} == {datetime(2026, 5, 3, 12, tzinfo=UTC)}


def test_a_window_never_starts_with_a_result_whose_call_was_cut_off(chat):
    chat.add([said("Weather?"), CALL, RESULT, RESULT, said("Sunny", "assistant")])

    assert [len(chat.messages(last=n)) for n in range(7)] == [0, 1, 1, 1, 4, 5, 5]


def test_a_key_is_unique_within_its_conversation(memory, chat):
    first, _ = chat.add([said("helo", key="1"), said("there", key="2")])
    [fixed] = chat.add(said("hello", key="1"))
    [other] = memory.conversation("work").add(said("hello", key="1"))

    assert (fixed.id, fixed.position) == (first.id, 0)
    assert chat.get(other.id) is None
    assert chat.add(said("next"))[0].position == 2
    assert memory.conversations() == ["trip", "work"]


def test_deletes_leave_gaps_and_only_clearing_starts_again(memory, chat):
    for message in chat.add([said("one"), said("two")]):
        chat.delete(message.id)
    assert memory.conversations() == []
    assert chat.add(said("three"))[0].position == 2

    assert chat.clear() == 1
    assert chat.add(said("anew"))[0].position == 0


def test_update_keeps_the_other_fields(chat):
    [message] = chat.add(CALL | {"key": "k", "metadata": {"a": 1}})
    changed = chat.update(message.id, content="Let me look")

    assert changed.to_dict() == CALL | {"content": "Let me look"}
    assert (changed.key, changed.metadata, changed.at) == ("k", {"a": 1}, message.at)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("hello", "dict with a role and content"),
        ({"content": "hello"}, "role"),
        ({"role": "user", "body": "hello"}, "needs content"),
        (said(42), "content"),
        (said("hello", at="last week"), "at must be an ISO time"),
        (said("hello", when=datetime(2026, 1, 1, tzinfo=UTC)), "'when'"),
    ],
)
def test_a_bad_message_is_named_and_none_of_its_list_is_stored(chat, message, cause):
    with pytest.raises(wellkept.InvalidInput, match=cause):
        chat.add([said("fine"), message])
    assert chat.messages() == []


def test_messages_that_are_added_again_keep_their_keys(keyword_db):
    ada = keyword_db.memory("ada")
    said = ada.conversation().add({"role": "user", "content": "Hello", "key": "first"})
    for _ in range(2):
        ada.conversation("copy").add(said)

    assert [message.key for message in ada.conversation("copy").messages()] == ["first"]


def test_an_update_can_take_the_name_away(chat):
    [message] = chat.add(said("Hello", name="Ada"))

    assert chat.update(message.id, name=None).to_dict() == said("Hello")
