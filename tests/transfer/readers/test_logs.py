"""Logs as programs write them get the right roles, times, order and conversations."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest

from tests.support.histories import MAY_3, counts, json_lines, turns
from wellkept import InvalidInput, WellkeptWarning

EXCHANGE = [("user", "Hi"), ("assistant", "Hello")]
USER, BOT = ({"role": role, "content": text} for role, text in EXCHANGE)
AT = "2025-05-03 09:30"


@pytest.fixture
def load(store, save):
    def load(name, content, **options):
        """Import it twice. The second time must change nothing."""
        report = store.import_file(path := save(name, content), **options)
        again = store.import_file(path, **options)
        assert (again.added, again.updated, again.already_there) == (0, 0, report.added)
        return report

    return load


@pytest.fixture(params=["csv", "jsonl", "json"])
def table(request, load):
    """Imports the same rows as CSV, as JSON Lines or as an array."""

    def table(text, **options):
        rows = list(csv.DictReader(io.StringIO(text)))
        forms = {"csv": text, "jsonl": json_lines(*rows), "json": json.dumps(rows, indent=1)}
        return load(f"log.{request.param}", forms[request.param], **options)

    return table


@pytest.fixture
def memory(store):
    return store.memory("default")


@pytest.mark.parametrize(
    "header",
    [
        "user_input,bot_response",
        "User Message,AI Response",
        "question,answer",
        "user,bot",
        "message,reply",
        "Prompt,Completion",
        "userQuery,chatbotReply",
        "human,model",
    ],
)
def test_an_exchange_is_two_messages(table, memory, header):
    report = table(f"id,{header},response_time,Timestamp\n1,Hi,Hello,0.4,{AT}\n2,Bye,,0.1,{AT}\n")
    assert turns(memory, "log") == [*EXCHANGE, ("user", "Bye")]
    reply = memory.conversation("log").messages()[1]
    assert (reply.at, reply.metadata, report.remarks) == (MAY_3, {"response_time": "0.4"}, [])


def test_each_exchange_goes_to_its_user(table, store):
    text = "username,query,response\nada,Hi,Hello\nbo,Yo,Hey\n"
    table(text)
    assert store.users() == ["ada", "bo"]
    assert turns(store.memory("ada"), "log") == EXCHANGE
    with pytest.raises(InvalidInput, match="several users"):
        table(text, user="cy")


@pytest.mark.parametrize(
    ("column", "user", "assistant"),
    [
        ("Name,Sender", "Ada,User", "Ada,Assistant"),
        ("type", "human", "ai"),
        ("type,sender", "text,customer", "text,agent"),
        ("is_bot", "False", "True"),
        ("isUser", "1", "0"),
        ("author,from_bot", "Ada,no", "Marvin,yes"),
        ("speaker", "Claude Monet", "Claude"),
        ("speaker", "Talbot", "Gemini 2.5 Pro"),
        ("from", "Ada", "HelpBot"),
        ("sender", "You", "Marvin"),
        ("speaker", "Patient", "Therapist"),
        ("role", "question", "answer"),
        ("receiver,whatever", "bot,USER", "user,BOT"),
        ("role,source", "admin,user", "admin,gpt-4o"),
    ],
)
def test_roles_are_told_by_their_values(table, memory, column, user, assistant):
    table(f"{column},Message\n{user},Hi\n{assistant},Hello\n")
    assert turns(memory, "log") == EXCHANGE


def test_the_customers_name_is_not_the_assistants(table, memory):
    table("Name,Sender,Message\nAda,User,Hi\nAda,Assistant,Hello\nAda,Bo,Bo here\n")
    assert [one.name for one in memory.conversation("log").messages()] == ["Ada", None, "Bo"]


@pytest.mark.parametrize(
    ("time", "conversation"),
    [
        ("Message Date", "Chat Session"),
        ("created_on", "conv_id"),
        ("time", "dialogId"),
        ("send_at", "conversation_uuid"),
        ("createdAt", "ROOM-ID"),
    ],
)
def test_columns_are_known_by_their_words_and_the_report_names_them(
    table, memory, time, conversation
):
    report = table(f"role,content,updated_at,{time},{conversation}\nuser,Hi,2026-01-01,{AT},c\n")
    assert memory.conversation("c").messages()[0].at == MAY_3
    [understood] = report.understood
    assert (
        f"text: 'content', time: '{time}', user: none, conversation: '{conversation}'" in understood
    )
    assert understood.endswith(": 'updated_at'")


def test_no_role_or_time_is_made_up_in_silence(table, memory):
    report = table("speaker,text,timestamp\nAda,Hi,09:30\nBo,Hello,09:31\n")
    assert memory.conversation("log").messages()[0].metadata == {"timestamp": "09:30"}
    undated, roleless = report.remarks
    assert "no time was found for 2 of its messages" in undated
    assert "every message is a user's" in roleless


def test_a_message_without_a_time_takes_that_of_the_one_before_it(table, memory):
    report = table(f"role,text,at,chat\nuser,Hi,{AT},a\nbot,Hello,,a\nuser,Other,,b\n")
    assert [one.at for one in memory.conversation("a").messages()] == [MAY_3, MAY_3]
    assert memory.conversation("b").messages()[0].at > MAY_3
    assert "1 of its messages have no time" in report.remarks[0]


def test_a_table_may_hold_whole_messages_as_json(load, memory):
    cells = (json.dumps(one).replace('"', '""') for one in SHAPES["LangChain"])
    rows = "".join(f's,"{cell}",{AT},9\n' for cell in cells)
    [remark] = load("log.csv", f"session_id,message,send_at,tokens\n{rows}").remarks
    assert "left out: ['tokens']" in remark
    assert turns(memory, "s") == EXCHANGE
    assert memory.conversation("s").messages()[0].at == MAY_3


def test_the_caller_settles_what_cannot_be_told(table, store):
    text = "wer,was,created,Gesendet Am,kunde\n"
    text += f"user,Hi,2020-01-01,{AT},ada\nbot,Hello,2020-01-01,{AT},ada\n"
    table(text, columns={"text": "was", "time": "gesendet_am", "user": "kunde"})
    assert turns(store.memory("ada"), "log") == EXCHANGE
    assert store.memory("ada").conversation("log").messages()[0].at == MAY_3
    with pytest.raises(
        InvalidInput, match=r"no column 'Sent On' to give the time. It has wer, was"
    ):
        table(text, columns={"text": "was", "time": "Sent On"})
    with pytest.raises(InvalidInput, match="but not 'colour'"):
        table(text, columns={"colour": "was"})


@pytest.mark.parametrize(
    "rows",
    [
        "bot,d,4 user,c,3 bot,b,2 user,a,1",
        "bot,d,2 user,c,2 bot,b,1 user,a,1",
        "user,c,2 bot,d,2 user,a,1 bot,b,1",
        "user,c,5 bot,d,6 user,a,1 bot,b,2",
    ],
    ids=["newest first", "with ties", "with ties in order", "pages swapped"],
)
def test_messages_are_stored_in_time_order(table, memory, rows):
    lines = (f"{row[:-1]}2025-05-03 09:0{row[-1]}" for row in rows.split())
    report = table("\n".join(["role,text,at", *lines]))
    assert [text for _, text in turns(memory, "log")] == list("abcd")
    assert "put in time order" in report.remarks[0]


def test_a_clock_that_is_a_little_behind_changes_no_order(table, memory):
    rows = ["user,a,00:05", "bot,b,00:03", "user,c,01:05", "bot,d,01:07"]
    table("\n".join(["role,text,at", *(f"{row[:-5]}2025-05-03 09:{row[-5:]}" for row in rows)]))
    assert [text for _, text in turns(memory, "log")] == list("abcd")


def test_newest_first_a_reply_goes_to_whom_it_answers_and_broken_rows_are_named(store, save):
    rows = [
        ",bot,d,2025-05-04",
        "bo,user,c,2025-05-03",
        "stray",
        ",bot,b,2025-05-02",
        "ada,user,a,2025-05-01",
    ]
    with pytest.warns(WellkeptWarning, match="line 4"):
        report = store.import_file(save("log.csv", "\n".join(["user_id,role,text,at", *rows])))
    assert counts(report) == (4, 0, 1)
    assert turns(store.memory("ada"), "log") == [("user", "a"), ("assistant", "b")]


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        ("24/05/03 24/05/04", (2024, 5, 3)),
        ("23/05/24 24/05/24", (2024, 5, 23)),
        ("26/05/03", None),
        ("13.05.24 14.06.23", None),
        ("5/13/24", (2024, 5, 13)),
    ],
)
def test_a_year_of_two_digits_is_placed_by_its_column_or_refused(load, memory, dates, first):
    text = "role,text,date\n" + "".join(f"user,Hi,{date}\n" for date in dates.split())
    if first is None:
        with pytest.raises(InvalidInput, match=r"year first or last.*--date-order"):
            load("log.csv", text)
    else:
        load("log.csv", text)
        assert memory.conversation("log").messages()[0].at == datetime(*first, tzinfo=UTC)


def assistants_message(number, role, text):
    content = [{"type": "text", "text": {"value": text, "annotations": []}}]
    listed = {"id": f"msg_{number}", "object": "thread.message", "created_at": 1746264600}
    return listed | {"thread_id": "log", "run_id": None, "role": role, "content": content}


SHAPES = {
    "Assistants": {
        "object": "list",
        "data": [assistants_message(2, *EXCHANGE[1]), assistants_message(1, *EXCHANGE[0])],
        "has_more": False,
    },
    "LangChain": [
        {"type": type, "data": {"content": text, "id": None}}
        for type, text in (("human", "Hi"), ("ai", "Hello"))
    ],
    "Gemini": {
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": ["Hello"]},
        ]
    },
    "text": [{"role": role, "text": text} for role, text in EXCHANGE],
    "ShareGPT": [
        {
            "id": "log",
            "conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}],
        }
    ],
    "with settings": {"user": "default", "model": "gpt-4o", "history": [USER, BOT]},
    "typed": [{"type": "user", "content": "Hi"}, {"type": "ai", "content": [{"text": "Hello"}]}],
    "by session": {"log": [USER, BOT], "empty": []},
    "by id": {"log": {"created": AT, "messages": [USER | {"timestamp": "09:30"}, BOT]}},
    "deep": {"history": [{"chats": [{"user_message": "Hi", "bot_reply": "Hello"}]}]},
    "wrapped": [{"sessionId": "log", "type": one["role"], "message": one} for one in (USER, BOT)],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_messages_are_found_in_any_shape(load, memory, shape):
    load("log.json", json.dumps(SHAPES[shape]))
    assert turns(memory, "log") == EXCHANGE
    assert memory.recall("hello")[0].text == "Hello"


@pytest.mark.parametrize("field", ["created", "startTime", "saved_at", "lastUpdate"])
def test_a_time_beside_a_list_dates_its_messages(load, memory, field):
    load("log.json", json.dumps({field: AT, "messages": [USER]}))
    assert memory.conversation("log").messages()[0].at == MAY_3


def test_the_summary_of_a_long_conversation_is_not_counted_as_imported(store, save):
    rows = ["role,text", *(f"user,I bought {n} red apples in Leeds today" for n in range(300))]
    assert store.import_file(save("log.csv", "\n".join(rows[:151]))).added == 150
    report = store.import_file(save("log.csv", "\n".join(rows)))
    assert (report.added, report.updated) == (150, 0)


def test_responses_items_come_back_ready_to_send(load, memory):
    items = [
        USER,
        {"type": "function_call", "call_id": "c", "name": "clock", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "noon"},
        BOT,
    ]
    load("log.jsonl", json_lines(*(item | {"timestamp": AT} for item in items)))
    assert memory.context("time", conversation="log").messages == items


@pytest.mark.parametrize(
    "content",
    ['{"name": "app", "text": "About"}', '{"errors": [{"type": "fatal", "message": "No"}]}'],
)
def test_other_json_is_not_taken_for_a_log(store, save, content):
    with pytest.raises(InvalidInput, match="no known format"):
        store.import_file(save("other.json", content))
