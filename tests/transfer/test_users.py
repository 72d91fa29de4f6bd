"""Each user whom a file names gets their own words, and nobody else's."""

import json

import pytest

from tests.support.histories import json_lines
from wellkept import InvalidInput

SAID = {"ada": "apples", "bo": "bananas"}


def each(record):
    return "".join(json.dumps(record(user, text)) + "\n" for user, text in SAID.items())


def message(text, role="user", **more):
    return {"role": role, "content": text} | more


def chatgpt_chat(user, text):
    said = {"author": {"role": "user"}, "content": {"parts": [text]}}
    return {"id": "c", "user_id": user, "mapping": {"m": {"message": said}}}


def claude_chat(user, text):
    said = {"uuid": "m", "sender": "human", "text": text}
    return {"uuid": "c", "account": {"uuid": user}, "chat_messages": [said]}


FILES = {
    **{
        f"{column}.csv": f"id,{column},role,content\n1,ada,user,apples\n1,bo,user,bananas\n"
        for column in (
            *("user_id", "userId", "User ID", "Customer-ID", "user", "uid", "account_id"),
            *("customer", "Customer Name", "patient_no", "line_user", "sender_id", "E-mail"),
        )
    },
    "bare.csv": "user_id,message\nada,apples\nbo,bananas\n",
    "speakers.csv": "account_id,user,text\nada,Me,apples\nbo,Me,bananas\n",
    "blank.csv": "user_id,visitor,role,text\n,ada,user,apples\n,bo,user,bananas\n",
    "mongo.jsonl": each(lambda user, text: message(text, userId={"$oid": user})),
    "profile.jsonl": each(lambda user, text: message(text, user={"email": user})),
    "beside.jsonl": each(lambda user, text: {"customer": user, "messages": [message(text)]}),
    "by name.json": json.dumps({"users": {u: {"history": [message(t)]} for u, t in SAID.items()}}),
    "listed.json": json.dumps(
        {"users": [{"id": u, "chats": [{"messages": [message(t)]}]} for u, t in SAID.items()]}
    ),
    "own field.jsonl": each(
        lambda u, text: {"memory": text, "user": u, "metadata": {"user_id": 1}}
    ),
    "flat.jsonl": each(lambda user, text: message(text, id=1, user_id=user)),
    "camel.jsonl": each(lambda user, text: message(text, userId=user)),
    "object.jsonl": each(lambda user, text: message(text, user={"id": user})),
    "metadata.jsonl": each(lambda user, text: message(text, metadata={"User ID": user})),
    "lists.jsonl": each(lambda user, text: {"user": user, "messages": [message(text)]}),
    "arrays.jsonl": each(lambda user, text: [message(text, user_id=user)]),
    "mem0.jsonl": each(lambda user, text: {"id": "1", "memory": text, "userId": user}),
    "mcp.jsonl": each(
        lambda user, text: {"type": "entity", "name": "I", "observations": [text], "userId": user}
    ),
    "chatgpt.jsonl": each(chatgpt_chat),
    "claude.jsonl": each(claude_chat),
}


def words_by_user(db):
    found = {user: db.memory(user).recall("apples bananas") for user in db.users()}
    return {
        user: [word for hit in hits for word in SAID.values() if word in hit.text]
        for user, hits in found.items()
    }


def chats_by_user(db, conversation):
    chats = {user: db.memory(user).conversation(conversation) for user in db.users()}
    return {user: [m.content for m in chat.messages()] for user, chat in chats.items()}


def test_each_goes_to_its_own_user_and_several_are_not_merged(keyword_db, save):
    for name, content in FILES.items():
        path = save(name, content)
        with pytest.raises(InvalidInput, match="several users"):
            keyword_db.import_file(path, user="cy")
        assert keyword_db.users() == [], name

        report = keyword_db.import_file(path)
        assert report.added == 2, name
        assert keyword_db.import_file(path).already_there == 2, name
        assert words_by_user(keyword_db) == {"ada": ["apples"], "bo": ["bananas"]}, name
        for user in SAID:
            keyword_db.erase(user)


def test_a_folder_of_several_users_is_refused_before_anything_is_written(keyword_db, save):
    save("logs/about.md", "# Our logs")
    for user, text in SAID.items():
        path = save(f"logs/{user}.csv", f"user_id,role,content\n{user},user,{text}\n")
    with pytest.raises(InvalidInput, match="logs: it holds several users"):
        keyword_db.import_file(path.parent, user="cy")
    assert keyword_db.users() == []

    keyword_db.import_file(path, user="cy")
    assert words_by_user(keyword_db) == {"cy": ["bananas"]}


@pytest.mark.parametrize("bot", ["", "NULL", "bot", "B07X"])
def test_a_reply_goes_to_whom_it_answers(store, save, bot):
    rows = ["7.0,user,a", f"{bot},assistant,b", "8,user,c", f"{bot},assistant,d", ",user,e"]
    store.import_file(save("log.csv", "\n".join(["user_id,role,content", *rows])))
    assert chats_by_user(store, "log") == {"7": ["a", "b"], "8": ["c", "d"], "default": ["e"]}


def test_a_conversation_with_one_user_is_all_theirs(store, save):
    turns = [message("Hello", "assistant"), message("Hi", user_id="ada"), message("Bye")]
    lines = [turn | {"chat_id": "c"} for turn in turns]
    store.import_file(save("log.jsonl", json_lines(*lines)))
    assert chats_by_user(store, "c") == {"ada": ["Hello", "Hi", "Bye"]}


@pytest.mark.parametrize(
    "log",
    [
        "user,text\nada,a\nbo,b\n",
        "uid,role,text\nm1,user,a\nm2,assistant,b\nm3,user,\nm4,assistant,\n",
        "to_user_id,is_new_user,role,text\n7,yes,user,a\n8,no,user,b\n",
    ],
    ids=["speakers", "messages' ids", "others"],
)
def test_a_column_that_only_looks_like_one_names_no_users(store, save, log):
    store.import_file(save("log.csv", log))
    assert chats_by_user(store, "log") == {"default": ["a", "b"]}


def test_the_assistants_name_is_no_user_and_merges_none(store, save):
    rows = ["user,role,text", "ada,user,a", "Helper,assistant,b"]
    store.import_file(save("log.csv", "\n".join(rows)), user="cy")
    store.import_file(save("log.csv", "\n".join([*rows, "bo,user,c", "Helper,assistant,d"])))
    assert chats_by_user(store, "log") == {"ada": ["a", "b"], "bo": ["c", "d"], "cy": ["a", "b"]}


def test_several_names_in_one_user_are_remarked_on(store, save):
    path = save("log.csv", "Name,Sender,Text\nAda,User,a\nAda,Bot,b\nBo,User,c\n")
    remark = store.import_file(path, dry_run=True).remarks[-1]
    assert "2 people speak in it" in remark
    assert "--column user='Name'" in remark
    store.import_file(path, columns={"user": "Name"})
    assert chats_by_user(store, "log") == {"Ada": ["a", "b"], "Bo": ["c"]}


def test_a_key_names_a_conversation_unless_the_caller_says_that_it_is_a_user(store, save):
    path = save("log.json", json.dumps({u: {"c": [message(t, key=1)]} for u, t in SAID.items()}))
    assert "conversation: '(key)'" in store.import_file(path, dry_run=True).understood[0]
    store.import_file(path, columns={"user": "(key)"})
    assert chats_by_user(store, "c") == {"ada": ["apples"], "bo": ["bananas"]}


def test_the_caller_can_name_a_field_beside_a_list_or_say_that_there_is_none(store, save):
    chats = each(lambda user, text: {"kunde": user, "chat_id": "c", "messages": [message(text)]})
    store.import_file(save("a.jsonl", chats), columns={"user": "kunde"})
    path = save("b.jsonl", chats.replace("kunde", "user_id"))
    store.import_file(path, user="cy", columns={"user": ""})
    assert chats_by_user(store, "c") == {
        "ada": ["apples"],
        "bo": ["bananas"],
        "cy": ["apples", "bananas"],
    }


def test_a_persons_own_claude_export_is_not_filed_under_its_account_id(store, save):
    store.import_file(save("conversations.json", json.dumps([claude_chat("9f2c", "apples")])))
    assert store.users() == ["default"]
