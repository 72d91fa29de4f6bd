"""Files as people really save them read like clean ones, and nothing is guessed."""

import codecs
from datetime import UTC, datetime

import pytest

from tests.support.histories import MAY_3, SAMPLES, counts, json_lines, turns
from wellkept import InvalidInput, WellkeptWarning, limits

SAVED = {
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-le"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
}
LOG = SAMPLES["chat.csv"]
LOGS = {
    "semicolons": LOG.replace(",", ";").replace("café;", "café,"),
    "tabs": LOG.replace(",", "\t").replace("café\t", "café,"),
    "title": f"Chat log,,,,\nExported in May, by Zoë\n\n{LOG}",
    "fenced": f"```csv\n{LOG}```\n",
    "separator hint": f"sep=,\n{LOG}",
    "blank rows": "\n" + LOG.replace("trip\n", "trip\n\n,,,,\n"),
    "case": LOG.replace("role,content", "Role, CONTENT").replace("user,", "User,"),
    "synonyms": LOG.replace("content,name,at,conversation", "Message,Speaker,Sent At,Thread ID"),
    "empty last column": LOG.replace("trip\n", "trip,\n"),
    "day first": LOG.replace("2025-05-03T", "03/05/2025 ").replace("2025-05-13T", "13/05/2025 "),
    "month first": LOG.replace("2025-05-03T", "5/3/25 ").replace("2025-05-13T", "5/13/25 "),
}


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("name", SAMPLES)
def test_any_encoding_and_line_ending(store, save, name, how):
    added = store.import_file(save(name, SAMPLES[name])).added
    assert added
    report = store.import_file(save(name, SAVED[how](SAMPLES[name])))
    assert counts(report) == (0, added, 0)
    assert ("not UTF-8" in str(report.remarks)) == (how == "windows-1252")


@pytest.mark.parametrize("how", LOGS)
def test_logs_from_spreadsheets(store, save, how):
    store.import_file(save("chat.csv", LOG))
    assert counts(store.import_file(save("chat.csv", LOGS[how]))) == (0, 2, 0)


def test_json_with_blank_lines_capitals_commas_and_a_fence(store, save):
    clean = SAMPLES["chat.jsonl"]
    store.import_file(save("chat.jsonl", clean))
    untidy = clean.replace("}\n", "},\n \n\n").replace('"role": "user"', '"Role": "User"')
    assert counts(store.import_file(save("chat.jsonl", f"```\n// Saved in May\n{untidy}```"))) == (
        0,
        2,
        0,
    )


def test_a_stray_nul_does_not_make_a_file_binary(store, save):
    store.import_file(save("log.csv", "role,content\nuser,padded\0\n"))
    assert turns(store.memory("default"), "log") == [("user", "padded\0")]


def log_with(*times):
    return "role;content;at\n" + "".join(f"user;hi;{at}\n" for at in times)


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-05-03 09:30",
        "2025/05/03 09:30:00",
        "2025-05-03T11:30:00+02:00",
        "2025-05-03 09.30",
        "3 May 2025 11.30.00 +0200",
        "3 May 2025, 9:30 a.m.",
        "3 May 2025 9:30",
        "May 3, 2025 at 9:30\u202fAM",
        "03-May-25 09:30",
        "Sat, 03 May 2025 05:30:00 EDT",
        "Sat May 03 2025 11:30:00 GMT+0200 (Central European Summer Time)",
        "2025-05-03 11:30 Europe/Paris",
        "2025-05-03T11:30:00+02:00[Europe/Paris]",
        "2025年5月3日 09:30",
        "20250503093000",
        "20250503_093000",
        "2025-05-03_09-30-00",
        "1746264600",
        "1746264600000",
        "45780,395833333",
    ],
)
def test_spellings_of_one_time(store, save, spelling):
    store.import_file(save("log.csv", log_with(spelling)))
    assert store.memory("default").conversation("log").messages()[0].at == MAY_3


@pytest.mark.parametrize(
    "vague",
    [
        *("May 3", "May 2025", "09:30", "12", "3 May 2025 9:30 IST", "31/02/2025"),
        "2025-05-03 09:30 Europe/Atlantis",
    ],
)
def test_a_time_that_would_need_a_guess_is_a_broken_record(store, save, vague):
    with pytest.warns(WellkeptWarning, match="line 3"):
        assert counts(store.import_file(save("log.csv", log_with(MAY_3, vague)))) == (1, 0, 1)


def test_an_ambiguous_date_names_the_flag_that_settles_it(store, save):
    path = save("log.csv", log_with("01/01/2025", "03/05/2025"))
    with pytest.raises(
        InvalidInput, match=r"log\.csv, line 3: .*03/05/2025 is ambig.*--date-order"
    ):
        store.import_file(path)
    assert store.users() == []
    store.import_file(path, date_order="mdy")
    last = store.memory("default").conversation("log").messages()[-1]
    assert last.at == datetime(2025, 3, 5, tzinfo=UTC)


def test_dates_within_lists_of_messages_are_settled_or_stop_the_import(store, save):
    vague, clear = ({"role": "user", "content": "Hi", "at": f"{n}/05/2025 09:30"} for n in (3, 13))
    with pytest.raises(InvalidInput, match=r"jsonl, line 2, message 1: the date 3/05/2025 is"):
        store.import_file(
            save("a.jsonl", json_lines([clear | {"at": None}], {"messages": [vague]}))
        )
    store.import_file(save("b.json", json_lines([[vague], [clear]])))
    assert store.memory("default").conversation("b").messages()[0].at == MAY_3


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("Sent (PDT)", "2025-05-03T02:30:00"),
        ("Sent (UTC+2)", "3 May 2025 11:30 AM"),
        ("Sent (PDT)", "2025-05-03T11:30:00+02:00"),
        ("Sent (PDT)", "1746264600"),
        ("Date,Time (CEST)", "2025-05-03,11:30"),
        ("Sent (America/New_York)", "3 May 2025 5:30 AM"),
        ("Sent (America/New_York)", "2025-05-03T09:30:00Z"),
        ("Sent (Date/Time)", "2025-05-03 09:30"),
    ],
)
def test_a_heading_gives_its_zone_to_times_that_have_none(store, save, headings, cells):
    store.import_file(save("log.csv", f"{headings},message\n{cells},hi\n"))
    assert store.memory("default").conversation("log").messages()[0].at == MAY_3


@pytest.mark.parametrize("field", ["timestamp", "ts", "Date", "datetime", "created", "create_time"])
def test_a_json_messages_time_is_found_under_its_usual_names(store, save, field):
    said = {"role": "user", "content": "Hi"}
    store.import_file(save("log.jsonl", json_lines(said | {field: MAY_3.isoformat()})))
    [message] = store.memory("default").conversation("log").messages()
    assert (message.at, message.to_dict()) == (MAY_3, said)


def test_dates_that_contradict_each_other_are_refused(store, save):
    with pytest.raises(InvalidInput, match="13/05/2025 has its day first, but 05/14/2025"):
        store.import_file(save("log.csv", log_with("13/05/2025", "05/14/2025")))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет, мир", "cp1251"),
        ("Я живу в Москве", "cp1251"),
        ("Děkuji, už to funguje", "cp1250"),
        ("Są świetne, dziękuję", "cp1250"),
        ("Teşekkürler, yarın görüşürüz", "cp1254"),
        ("你好，我的订单在哪里", "gbk"),
        ("こんにちは", "shift_jis"),
    ],
)
def test_a_windows_code_page_is_read(store, save, text, encoding):
    report = store.import_file(save("log.csv", f'role,content\nuser,"{text}"\n'.encode(encoding)))
    assert turns(store.memory("default"), "log") == [("user", text)]
    assert "it is not UTF-8" in report.remarks[-1]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Я живу в Москве и работаю в банке", "cp1251"),
        ("Děkuji, už to funguje, zítra přijdu", "cp1250"),
        ("注文した商品がまだ届いていません", "shift_jis"),
    ],
)
def test_a_doubtful_code_page_is_named_and_can_be_corrected(store, save, text, encoding):
    english = "The shop opens at nine.\n" * 1000  # Too much of it for chardet to see the rest.
    path = save("a.txt", (english + text).encode(encoding))
    assert "--encoding names another" in store.import_file(path).remarks[-1]
    store.import_file(path, encoding=encoding)
    assert store.memory("default").documents.list()[0].text == english + text


@pytest.mark.parametrize("padding", [0, 5])
def test_utf_8_with_a_line_in_another_encoding_is_reported(store, save, padding):
    start = "role,content\nuser,Un café à Zürich\n" + f"tool,{'Open. ' * 160_000}\n" * padding
    path = save("log.csv", start.encode() + b"user,caf\xe9 noir\n")
    assert "it is not UTF-8" in store.import_file(path).remarks[-1]
    with pytest.raises(InvalidInput, match="not valid utf-8 throughout"):
        store.import_file(path, encoding="utf-8")
    with pytest.raises(InvalidInput, match="it is not UTF-8"):
        store.import_file(save("marked.csv", codecs.BOM_UTF8 + path.read_bytes()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("header", "line"), [("", '{"role": "user", "content": "%s"}'), ("role,content", "user,%s")]
)
def test_a_file_too_large_to_examine_whole_is_read(
    store, save, monkeypatch, header, line, encoding
):
    monkeypatch.setattr(limits, "DETECTED_BYTES", 100)
    said = ["Hello"] * 200 + ["Un café à Zürich"]
    lines = "\n".join([header, *(line % text for text in said)])
    store.import_file(save("log", lines.encode(encoding)))
    assert turns(store.memory("default"), "log") == [("user", text) for text in said]


@pytest.mark.parametrize("column", ["External User ID", "customer_email", "userGuid"])
def test_other_names_for_the_user_and_the_time(store, save, column):
    store.import_file(save("log.csv", f"{column},dt,message\nada,{MAY_3},hi\nbo,{MAY_3},yo\n"))
    assert store.users() == ["ada", "bo"]
    assert store.memory("bo").conversation("log").messages()[0].at == MAY_3


def test_a_given_encoding_is_obeyed_or_found_wrong(store, save):
    path = save("log.csv", "role,content\nuser,café au lait\n".encode("cp850"))
    with pytest.raises(InvalidInput, match="not valid utf-8"):
        store.import_file(path, encoding="utf-8")
    store.import_file(path, encoding="cp850")
    assert turns(store.memory("default"), "log") == [("user", "café au lait")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_a_large_file_is_read_by_its_late_accents(store, save, encoding):
    plain = f"tool,{'The shop opens at nine. ' * 40_000}\n"
    text = "role,content\n" + "user,Hi\n" * 300 + plain * 5 + "user,Un café à Lisbonne\n"
    store.import_file(save("log.csv", text.encode(encoding)))
    assert turns(store.memory("default"), "log")[-1] == ("user", "Un café à Lisbonne")


@pytest.mark.parametrize(
    ("date", "time", "metadata"),
    [
        ("2025-05-03 00:00:00", "09:30", {}),
        ("20250503", "09:30", {}),
        ("45780", "09:30", {}),
        ("45780.0", "0.395833333", {}),
        ("45780.395833333", "11:30", {"time": "11:30"}),
        ("3 May 2025", "9.30", {}),
        ("2025-05-03 09:30", "1.2 s", {"time": "1.2 s"}),
        ("1746264600", "11:30", {"time": "11:30"}),
    ],
)
def test_a_time_column_completes_a_date_or_is_kept(store, save, date, time, metadata):
    store.import_file(save("log.csv", f"date,time,message\n{date},{time},hi\n"))
    [message] = store.memory("default").conversation("log").messages()
    assert (message.at, message.metadata) == (MAY_3, metadata)
