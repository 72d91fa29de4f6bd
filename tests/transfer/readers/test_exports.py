"""The exports of ChatGPT and Claude, as they are downloaded, and the memories of others."""

import json

import pytest

from tests.support.histories import (
    MAY_3,
    chatgpt_chat,
    chatgpt_node,
    claude_chat,
    counts,
    json_lines,
    memory_of,
    turns,
    zipped,
)
from wellkept import LimitExceeded, WellkeptWarning, limits

CHATS = json.dumps([chatgpt_chat()])
UPLOAD = "role,content\nuser,Words of a stranger\n"


def continued(*nodes, id="c1", **chat):
    """The sample chat, with more messages after its answer, a minute apart."""
    chat, parent = chatgpt_chat(id, **chat), "a"
    for number, (role, text, more) in enumerate(nodes, 1):
        at = MAY_3.timestamp() + 60 * number
        chat["mapping"][f"n{number}"] = chatgpt_node(parent, role, text, **({"at": at} | more))
        parent = f"n{number}"
    return chat | {"current_node": parent}


def notes(memory):
    return sorted(note.text for note in memory.notes.list())


PACKAGES = {
    "portal": {
        "User Online Activity/Conversations__a-chatgpt-0001.zip": zipped(
            {"conversations-000.json": CHATS, "file-Ab12-log.csv": UPLOAD}
        ),
        "User Online Activity/Files__a-files-0001.zip": zipped({"conversations.json": "[{}]"}),
        "Financial/Messages.csv": UPLOAD,
    },
    "nested": {"a.zip": zipped({"conversations.json": CHATS}), "b.zip": zipped({"a.csv": UPLOAD})},
    "plain": {"conversations.json": CHATS, "chat.html": "", "log.csv": UPLOAD, "x/a.md": "Hi"},
    "lone": {"conversations.json": CHATS, "file-Ab12-log.csv": UPLOAD, "file_00a1-x.txt": UPLOAD},
}


@pytest.mark.parametrize(
    ("name", "is_unpacked"),
    [*((name, False) for name in PACKAGES), ("portal", True), ("plain", True), ("lone", True)],
)
def test_an_export_gives_its_chats_and_no_upload(store, save, tmp_path, name, is_unpacked):
    for path, content in PACKAGES[name].items():
        save(f"export/{path}", content)
    path = tmp_path / "export" if is_unpacked else save("export.zip", zipped(PACKAGES[name]))

    report = store.import_file(path)

    assert (report.added, list(report.reasons)) == (2, ["file beside a chat export"])
    assert store.memory("default").conversations() == ["c1"]


def test_ones_own_files_beside_a_lone_export_are_imported(store, save):
    save("mine/conversations.json", CHATS)
    assert store.import_file(save("mine/log.csv", UPLOAD).parent).added == 3


def test_archives_within_an_archive_share_its_limits(store, save, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_FREE_BYTES", limits.MIB)
    inner = zipped({"a.txt": "Hello" + " " * 600_000})
    assert store.import_file(save("one.zip", zipped({"a.zip": inner}))).skipped == 0
    with pytest.raises(LimitExceeded, match=r"two\.zip expands past the limit"):
        store.import_file(save("two.zip", zipped({"a.zip": inner, "b.zip": inner})))
    for _ in range(limits.ARCHIVE_DEPTH):
        inner = zipped({"a.zip": inner})
    with pytest.raises(LimitExceeded, match="nested past the limit"):
        store.import_file(save("deep.zip", inner))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("See<image_group|{\n}>.<genui|{}><memcite>", "See."),
        ("(Trams run.)<cite|turn0search1|turn0news2>", "Trams run."),
        ('Try <product_entity|["turn0product1","Kettle"]>', "Try Kettle"),
        ("At <url|the museum|https://example.com>【4:0†source】", "At the museum"),
        ("Cut off<cite|turn0sea\nNext", "Cut off\nNext"),
    ],
)
def test_chatgpts_markers_are_removed(store, save, written, shown):
    text = written.translate(str.maketrans("<>|()", "\ue200\ue201\ue202\ue203\ue204"))
    store.import_file(save("c.json", json.dumps([continued(("assistant", text, {}))])))
    assert turns(store.memory("default"), "c1")[-1] == ("assistant", shown)


def test_chatgpts_tools_and_reasoning_are_left_out(store, save):
    chat = continued(
        ("assistant", "print(1)", {"recipient": "python"}),
        ("tool", "1", {}),
        ("assistant", "Thinking it over", {"metadata": {"reasoning_status": "is_reasoning"}}),
        ("assistant", "Hmm", {"channel": "analysis"}),
    )
    assert counts(store.import_file(save("c.json", json.dumps([chat])))) == (2, 0, 4)


@pytest.mark.parametrize("keeps_the_old_branch", [True, False])
def test_a_conversation_follows_the_newer_export(keyword_db, save, keeps_the_old_branch):
    older = continued(("user", "By tram?", {}), ("assistant", "Take the 28.", {}))
    newer = continued(("user", "By tram?", {}), ("assistant", "Take the 28.", {}))
    newer["mapping"]["edit"] = chatgpt_node("a", "user", "By bus?", at=MAY_3.timestamp() + 999)
    if not keeps_the_old_branch:
        del newer["mapping"]["n1"], newer["mapping"]["n2"]
    old = save("old.json", json.dumps([older]))
    new = save("new.json", json.dumps([newer | {"current_node": "edit"}]))
    memory = keyword_db.memory("default")
    keyword_db.import_file(old)
    memory.conversation("c1").add({"role": "user", "content": "Added here", "id": "own"})

    foretold = keyword_db.import_file(new, dry_run=True)
    assert foretold == keyword_db.import_file(new)
    assert [keyword_db.import_file(path).added for path in (old, new)] == [0, 0]

    assert [text for _, text in turns(memory, "c1")[2:]] == ["Added here", "By bus?"]
    assert memory.recall("tram") == []
    assert memory.recent_conversations()[0].title == "Trip"


def test_memories_that_were_deleted_in_chatgpt_are_left_out(store, save):
    def told(id, at, *texts):
        return continued(*(("assistant", t, {"recipient": "bio", "at": at}) for t in texts), id=id)

    def shown(id, at, memories):
        chat = continued(("assistant", "", {"at": at}), id=id)
        list(chat["mapping"].values())[-1]["message"]["content"] = {"model_set_context": memories}
        return chat

    chats = [
        told("e", 1750000005, "User runs daily."),
        shown("d", 1750000004, "1. [2025-06-15]. Keeps bees."),
        told("c", 1750000003, "Forget that the user smokes.", "Forget that the user runs."),
        shown("b", 1750000002, "1. [2025-06-15]. Keeps bees.\n\n2. [2025-06-15]. Has debts."),
        told("a", 1750000001, "User smokes a pipe.", "Has debts.", "Keeps bees."),
    ]
    report = store.import_file(save("c.json", json.dumps(chats)))
    assert notes(store.memory("default")) == ["Keeps bees.", "User runs daily."]
    assert report.reasons["deleted memory"] == 2


def test_chatgpts_memories_and_latest_instructions_become_notes(store, save):
    def chat(id, created, profile):
        chat = continued(
            ("assistant", "Keeps bees.", {"recipient": "bio", "at": created}),
            ("assistant", "Forget that the user smokes.", {"recipient": "bio"}),
            (
                "user",
                "",
                {"at": created, "metadata": {"is_visually_hidden_from_conversation": True}},
            ),
            id=id,
        )
        chat["mapping"]["n3"]["message"]["content"] = {
            "content_type": "user_editable_context",
            "user_profile": f"The user provided this about themselves:\n```{profile}\n```",
            "user_instructions": "Be brief.",
        }
        return chat

    chats = [chat("new", 1750000000, "I'm a nurse."), chat("old", 1740000000, "I study.")]
    path = save("c.json", json.dumps(chats))
    store.import_file(path)

    assert notes(store.memory("default")) == ["Be brief.", "I'm a nurse.", "Keeps bees."]
    again = store.import_file(path)
    assert (again.added, again.updated) == (0, 0)


def test_claudes_memory_becomes_notes_and_a_paste_a_message(store, save):
    def export(work):
        pasted = {
            "uuid": "1",
            "sender": "human",
            "text": "",
            "attachments": [{"extracted_content": "My essay"}],
        }
        memory = {
            "conversations_memory": f"**Work**\n\n{work}\n\n**Home**\n\nHas a cat.",
            "project_memories": {"p1": "Uses Postgres."},
            "account_uuid": "9f2c",
        }
        files = {"conversations.json": [claude_chat(pasted)], "memories.json": [memory]}
        return save("claude.zip", zipped({name: json.dumps(one) for name, one in files.items()}))

    assert counts(store.import_file(export("Studies."))) == (4, 0, 0)
    assert store.import_file(export("Nurse.")).updated == 1

    memory = store.memory("default")
    assert notes(memory) == ["**Home**\n\nHas a cat.", "**Work**\n\nNurse.", "Uses Postgres."]
    assert turns(memory, "c1") == [("user", "My essay")]


def test_a_claude_message_that_is_null_costs_only_itself(store, save):
    chat = claude_chat(None, {"sender": "human", "text": "Hi"})
    with pytest.warns(WellkeptWarning, match="message 1"):
        assert store.import_file(save("c.json", json.dumps([chat]))).added == 1


def test_each_of_a_team_gets_their_own_memory(store, save):
    files = {
        f"memories/{user}.json": json.dumps(
            {"account_uuid": user, "memory_files": [{"path": "/me.md", "content": user}]}
        )
        for user in ("ada", "bo")
    }
    store.import_file(save("memories-000.zip", zipped(files)))
    assert [notes(store.memory(user)) for user in store.users()] == [["ada"], ["bo"]]


def test_a_mem0_memory_expires(store, save, tmp_path):
    dump = [
        memory_of("1", "Coupon for tea") | {"expiration_date": "2020-01-01"},
        memory_of("2", "Coupon for jam") | {"expirationDate": "2999-01-01"},
    ]
    report = store.import_file(save("mem0.json", json.dumps(dump)), user="ada")

    assert report.reasons == {"memory that has expired": 1}
    assert [hit.text for hit in store.memory("ada").recall("coupon")] == ["Coupon for jam"]
    store.export(tmp_path / "out.jsonl")
    assert "2999-01-02T00:00" in (tmp_path / "out.jsonl").read_text()


def test_mcp_lines_need_no_type(store, save):
    lines = json_lines(
        {"name": "Zoë", "entityType": "person", "observations": ["Likes tea"]},
        {"name": "Acme", "entityType": "company"},
        {"from": "Zoë", "to": "Acme", "relationType": "works_at"},
    )
    assert counts(store.import_file(save("memory.json", lines))) == (3, 0, 0)
