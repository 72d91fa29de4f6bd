import json
from datetime import timedelta

import pytest

from tests.support.histories import (
    MAY_3,
    chatgpt_chat,
    chatgpt_node,
    claude_chat,
    counts,
    json_lines,
    turns,
)
from wellkept import InvalidInput, WellkeptWarning

OK = {"role": "user", "content": "ok"}


def test_identical_messages_are_all_kept_and_a_longer_file_adds_only_its_end(keyword_db, save):
    assert counts(keyword_db.import_file(save("chat.jsonl", json_lines(OK, OK)))) == (2, 0, 0)
    assert counts(keyword_db.import_file(save("chat.jsonl", json_lines(OK, OK, OK)))) == (1, 2, 0)
    kept = keyword_db.memory("default").conversation("chat").messages()
    assert [message.position for message in kept] == [0, 1, 2]


def test_a_message_goes_by_its_id_so_an_edit_replaces_it(store, save):
    said = OK | {"id": 7, "conversation": "trip", "at": "2026-01-05T12:00"}
    store.import_file(save("chat.jsonl", json_lines(said)))
    edited = json_lines(said | {"content": "fine"})
    assert store.import_file(save("other.jsonl", edited)).updated == 1
    assert store.memory("default").conversation("trip").get(key="7").content == "fine"


def test_tool_calls_and_exact_values_come_back_as_given(store, save):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "t", "n": 10**30}]}
    result = {"role": "tool", "tool_call_id": "t", "content": "\0 \ud800"}
    store.import_file(save("chat.json", json.dumps([call, result])), user="ada", space="work")
    kept = store.memory("ada", "work").conversation("chat").messages()
    assert [message.to_dict() for message in kept] == [call, result]


def test_each_list_of_messages_is_a_conversation(store, save):
    lists = json_lines({"messages": [OK]}, {"messages": [OK]}, {"id": "trip", "messages": [OK]})
    store.import_file(save("train.jsonl", lists))
    assert store.memory("default").conversations() == ["train", "train-2", "trip"]


@pytest.mark.parametrize(
    "content",
    [
        json_lines([OK, OK], [OK]),
        json_lines([OK, OK], {"messages": [OK]}),
        json_lines({"conversations": [OK, OK]}, {"conversations": [OK]}),
        json.dumps([[OK, OK], [OK]], indent=1),
    ],
    ids=["lines", "mixed", "wrapped", "nested"],
)
def test_each_array_of_messages_is_a_conversation(store, save, content):
    store.import_file(save("train.jsonl", content))
    memory = store.memory("default")
    lengths = {name: len(turns(memory, name)) for name in memory.conversations()}
    assert lengths == {"train": 2, "train-2": 1}


def test_json_takes_the_words_for_roles_and_conversations_that_a_log_does(store, save):
    said = [
        {"role": "Human", "content": "a", "session_id": 0},
        {"role": "model", "content": "b", "threadId": "t"},
        {"role": "Critic", "content": "c", "chat_id": "t"},
    ]
    store.import_file(save("chat.jsonl", json_lines(*said)))
    assert turns(store.memory("default"), "0") == [("user", "a")]
    assert turns(store.memory("default"), "t") == [("assistant", "b"), ("Critic", "c")]


def test_broken_records_are_named_and_the_rest_is_imported(store, save):
    lines = ['{"role": "user", "cont', "", json.dumps(OK), '{"content": "who?"}', "7"]
    path = save("chat.jsonl", "\n".join([*lines, json.dumps(OK | {"at": "soon"}), json.dumps(OK)]))
    with pytest.warns(WellkeptWarning, match="chat.jsonl, line 1"):
        report = store.import_file(path)
    assert counts(report) == (2, 0, 4)
    assert [p.split(": ")[0] for p in report.problems] == [
        f"{path}, line {n}" for n in (1, 4, 5, 6)
    ]


def test_a_file_of_which_nothing_can_be_read_is_an_error(store, save):
    with pytest.raises(InvalidInput, match=r"chat\.jsonl, line 1: a message needs content"):
        store.import_file(save("chat.jsonl", json_lines({"role": "user"})))


def test_chatgpt_gives_the_branch_that_was_on_the_screen(store, save):
    picture = {"content_type": "image_asset_pointer"}
    speech = {"content_type": "audio_transcription", "text": "And this?"}
    hidden = {"is_visually_hidden_from_conversation": True}
    chat = chatgpt_chat(current_node="last")
    chat["mapping"] |= {
        "old": chatgpt_node("q", "assistant", "A regenerated answer"),
        "hidden": chatgpt_node("a", "system", "Instructions", metadata=hidden),
        "mixed": chatgpt_node("hidden", "user", picture, speech, at=MAY_3.timestamp() + 60),
        "thought": chatgpt_node("mixed", "assistant", "Hmm", content_type="thoughts"),
        "call": chatgpt_node("thought", "assistant", "search()", recipient="web"),
        "last": chatgpt_node("call", "assistant", "A tram.\ue200cite\ue202turn0search1\ue201"),
    }
    private = chatgpt_chat("c2", is_do_not_remember=True)
    report = store.import_file(save("any-name", json.dumps([chat, private])))

    memory = store.memory("default")
    assert memory.conversations() == ["c1"]
    assert [(m.content, m.at - MAY_3) for m in memory.conversation("c1").messages()] == [
        ("Un café à Lisbonne?", timedelta(seconds=0.25)),
        ("Try Nicola’s.", timedelta(seconds=0.25)),
        ("And this?", timedelta(seconds=60)),
        ("A tram.", timedelta(seconds=60)),
    ]
    assert memory.recall("tram")[0].metadata == {"title": "Trip"}
    assert (report.skipped, len(report.reasons)) == (7, 6)


def test_a_loop_in_one_chatgpt_conversation_costs_only_that_one(store, save):
    looped = chatgpt_chat("c2")
    looped["mapping"]["q"]["parent"] = "a"
    with pytest.warns(WellkeptWarning, match="loop"):
        assert store.import_file(save("c.json", json.dumps([looped, chatgpt_chat()]))).added == 2


def test_claude_prefers_blocks_and_follows_the_last_branch(store, save):
    blocks = [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "Nicola’s."}]
    chat = claude_chat(
        {"uuid": "1", "parent_message_uuid": "0", "sender": "human", "text": "Coffee?"},
        {"uuid": "2", "parent_message_uuid": "1", "sender": "assistant", "text": "Retried"},
        {"uuid": "3", "parent_message_uuid": "1", "sender": "assistant", "text": "Hmm Nicola’s."}
        | {"content": blocks},
    )
    assert counts(store.import_file(save("conversations.json", json.dumps([chat])))) == (2, 0, 2)
    assert turns(store.memory("default"), "c1") == [("user", "Coffee?"), ("assistant", "Nicola’s.")]


def test_a_log_with_synonyms_speakers_and_separate_date_and_time(store, save):
    log = "Date,Time,Sender,Message,Mood\n2025-05-03,09:30,Ada,Hi,glad\n2025-05-03,09:31,Bot,Yo,\n"
    store.import_file(save("log.txt", log))
    first, second = store.memory("default").conversation("log").messages()
    assert (first.role, first.name, first.at, first.metadata) == (
        "user",
        "Ada",
        MAY_3,
        {"mood": "glad"},
    )
    assert (second.role, second.name) == ("assistant", None)


def test_rows_that_would_be_misread_are_named(store, save):
    log = (
        'role,content\nuser,"two\nlines"\nuser,one, two\nstray\nuser,fine\nuser,"open\nuser,lost\n'
    )
    with pytest.warns(WellkeptWarning):
        report = store.import_file(save("log.csv", log))
    assert turns(store.memory("default"), "log") == [("user", "two\nlines"), ("user", "fine")]
    too_many, too_few, unclosed = report.problems
    assert "line 4: the row has 3 cells" in too_many
    assert "line 5: the row has 1 cell" in too_few
    assert "lines 7 to 8 were skipped" in unclosed


def test_a_cell_may_be_a_megabyte(store, save):
    store.import_file(save("log.csv", f"role,content\ntool,{'x' * 2**20}\n"))
    assert turns(store.memory("default"), "log") == [("tool", "x" * 2**20)]


def test_a_csv_without_a_known_header_is_refused(store, save):
    with pytest.raises(InvalidInput, match="role,content"):
        store.import_file(save("sales.csv", "item,price\ntea,3\n"))


def test_messages_that_share_an_id_are_all_kept(store, save):
    path = save(
        "log.csv", "id,role,content\n7,user,Hi\n7,assistant,ok\n7,assistant,ok\n7,user,Hi\n"
    )
    report = store.import_file(path)
    assert "share an id, such as '7'" in report.remarks[0]
    assert [text for _, text in turns(store.memory("default"), "log")] == ["Hi", "ok", "ok"]
    assert counts(store.import_file(path)) == (0, 4, 0)


def test_no_column_is_lost_for_its_name(store, save):
    store.import_file(save("log.csv", ",role,tag,,Tag,content\n0,user,a,b,c,Hi\n"))
    [message] = store.memory("default").conversation("log").messages()
    assert message.metadata == {"tag": "a", "column_4": "b", "tag_5": "c"}


def test_what_stands_beside_a_list_of_messages_is_kept_or_named(store, save):
    later = OK | {"at": None, "createdAt": "2025-06-01", "key": None, "id": "m"}
    chat = {"title": "Trip", "created_at": MAY_3.timestamp(), "metadata": {"n": 1}, "tools": [1]}
    report = store.import_file(save("chat.json", json.dumps(chat | {"messages": [OK, later]})))
    first, second = store.memory("default").conversation("chat").messages()
    assert (first.at, first.metadata) == (MAY_3, {"title": "Trip", "n": 1})
    assert (second.at.month, second.key) == (6, "m")
    assert "left out: ['tools']" in report.remarks[0]


def test_chatgpt_keeps_linked_names_and_counts_attached_files(store, save):
    chat, attached = chatgpt_chat(), {"attachments": [{"name": "plan.pdf"}]}
    linked = 'See \ue200entity\ue202["city","Lisbon",0]\ue201.'
    chat["mapping"]["a"] = chatgpt_node("q", "user", linked, metadata=attached)
    report = store.import_file(save("conversations.json", json.dumps([chat])))
    assert report.reasons == {"picture or attached file": 1}
    assert turns(store.memory("default"), "c1")[-1] == ("user", "See Lisbon.")


def test_a_cell_of_several_lines_keeps_its_indentation(store, save):
    store.import_file(save("log.csv", 'role,content\nuser,"    a = 1\n    b = 2"\n'))
    assert turns(store.memory("default"), "log") == [("user", "    a = 1\n    b = 2")]
