import gzip
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wellkept
from tests.support.histories import SAMPLES, chatgpt_chat, counts, json_lines, zipped
from wellkept import InvalidInput, LimitExceeded, limits
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.finding import open_sources
from wellkept.transfer.parsing.sources import Source


def many_messages(count):
    return json_lines(
        *({"role": "tool", "content": str(n % 7), "pad": "." * 99} for n in range(count))
    )


def test_a_zipped_export_in_several_parts(store, save):
    files = {f"conversations-00{n}.json": json.dumps([chatgpt_chat(f"c{n}")]) for n in (0, 1)}
    files |= {"chat.html": "<html>", "user.json": '{"role": "admin"}', "__MACOSX/._chat": "x"}
    report = store.import_file(save("download", zipped(files)))
    assert (report.added, report.reasons) == (4, {"file beside a chat export": 2})


@pytest.mark.parametrize("suffix", ["", ".json", ".csv", ".txt"])
def test_a_file_is_known_by_its_content(store, save, suffix):
    for number, (name, content) in enumerate(SAMPLES.items()):
        if name != "notes.md":
            store.import_file(save(f"{number}{suffix}", content), user="ada", space=name)
            assert store.memory("ada", name).documents.list() == []
    assert len(store.spaces("ada")) == len(SAMPLES) - 1


def test_a_gzipped_file_is_read_as_its_content(store, save):
    store.import_file(save("chat.jsonl.gz", gzip.compress(SAMPLES["chat.jsonl"].encode())))
    assert store.memory("default").conversations() == ["chat"]


@pytest.mark.parametrize("pack", [gzip.compress, lambda text: zipped({"conversations.json": text})])
def test_an_archive_that_expands_past_the_limit_is_refused(store, save, monkeypatch, pack):
    monkeypatch.setattr(limits, "ARCHIVE_FREE_BYTES", limits.MIB)
    with pytest.raises(LimitExceeded, match="expands past the limit"):
        store.import_file(save("bomb", pack(b" " * (4 * limits.MIB))))


@pytest.mark.parametrize(
    "nested",
    ["[" * 10**6, '{"a":' * 10**5, '{"role": "user", "content": ' + "[" * 99 + "]" * 99 + "}"],
    ids=["arrays", "objects", "a message"],
)
def test_json_nested_past_the_limit_is_refused(store, save, nested):
    with pytest.raises(LimitExceeded, match="nested deeper than the limit"):
        store.import_file(save("deep.json", nested))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLES["chatgpt.json"][:-40], "truncated"),
        (SAMPLES["chatgpt.json"][:-1], "truncated"),
        (zipped(SAMPLES)[:-50], "truncated"),
        (b"%PDF-1.7 text", "damaged"),
        (rb"{\rtf1\ansi Hello}", "RTF"),
        (b"SQLite format 3\0", "a database.*export it"),
        (zipped({"[Content_Types].xml": ""}), "office document"),
        ('{"name": "package"}', "no known format"),
        ('{"type": "wellkept_export", "version": "1"}', "version must be a whole number"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_says_why(store, save, content, message):
    with pytest.raises(InvalidInput, match=f"upload.*{message}"):
        store.import_file(save("upload", content))
    assert store.users() == []


def test_bad_arguments(store, save, tmp_path):
    path = save("notes.md", "Hello")
    with pytest.raises(InvalidInput, match="No such file"):
        store.import_file(tmp_path / "missing.csv")
    with pytest.raises(InvalidInput, match="mysql://") as refused:
        store.import_file("mysql://ada:secret@127.0.0.1/db")
    assert "secret" not in str(refused.value)
    for wrong in ({"user": ""}, {"date_order": "dym"}, {"encoding": "hex"}, {"dry_run": "no"}):
        with pytest.raises(InvalidInput):
            store.import_file(path, **wrong)


def test_an_interrupted_import_resumes_without_duplicates(keyword_db, save):
    def interrupt(done, total):
        if keyword_db.users():
            raise KeyboardInterrupt

    path = save("chat.jsonl", many_messages(1300))
    with pytest.raises(KeyboardInterrupt):
        keyword_db.import_file(path, progress=interrupt)
    progress = []
    report = keyword_db.import_file(path, progress=lambda *done: progress.append(done))

    assert counts(report) == (300, 1000, 0)
    kept = keyword_db.memory("default").conversation("chat").messages()
    assert [(m.position, m.content) for m in kept] == [(n, str(n % 7)) for n in range(1300)]
    assert progress == sorted(progress)
    assert progress[0] < progress[-1] == (path.stat().st_size,) * 2


def test_a_dry_run_foretells_the_import_and_writes_nothing(keyword_db, save, exports, tmp_path):
    for name, content in SAMPLES.items():
        save(f"all/{name}", content * 2 if name == "memory.jsonl" else content)
    save("all/export.jsonl", exports["all"].read_bytes())
    foretold = keyword_db.import_file(tmp_path / "all", dry_run=True)
    assert keyword_db.export(tmp_path / "nothing.jsonl") == {}
    assert foretold == keyword_db.import_file(tmp_path / "all")
    again = keyword_db.import_file(tmp_path / "all", dry_run=True)
    assert again == keyword_db.import_file(tmp_path / "all")
    assert counts(again) == (0, foretold.added + foretold.already_there, 0)


async def test_what_was_imported_is_recalled_by_meaning(save):
    with wellkept.connect(":memory:") as db:
        log = "role,content\nuser,I am allergic to peanuts\nuser,I drive a Volvo\n"
        await db.aimport_file(save("log.csv", log), user="ada")
        assert "peanuts" in db.memory("ada").recall("what can't I eat?")[0].text


LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
OBJECTS = st.dictionaries(st.text('abc\n"\\'), LEAVES | st.lists(LEAVES), max_size=4)


@given(st.lists(OBJECTS), st.sampled_from([None, 2]), st.integers(65_000, 65_536), st.booleans())
def test_records_are_the_same_wherever_a_block_ends(objects, indent, padding, as_array):
    dumped = [json.dumps(one, indent=indent) for one in objects]
    text = "\n" * padding + (f"[{','.join(dumped)}]" if as_array else "\n".join(dumped))
    source = Source("file", Path("file"), len(text), None, lambda: io.BytesIO(text.encode()))
    found = list(json_records.records(source))
    assert [record.value for record in found] == objects
    assert all(record.line == padding + 1 for record in found[:1])


@pytest.mark.parametrize("filling", ['a\\"]}[{\\\\', "é\\n😀", "\\\\"])
def test_a_large_record_is_read_up_to_its_limit_and_no_further(tmp_path, filling):
    def read(spare):
        head, tail = '{"parts":[{"text":"', '"},[],{}]}'
        record = head + filling * (2_200_000 // len(filling)) + tail
        (path := tmp_path / "in.jsonl").write_text(f"{record}\n[1]", encoding="utf-8")
        with open_sources(path, None) as [source]:
            found = [one.value for one in json_records.records(source, len(record) + spare)]
        assert found == [json.loads(record), 1]

    read(spare=0)
    with pytest.raises(LimitExceeded, match="a record is larger"):
        read(spare=-1)


@pytest.mark.parametrize("broken_off", ['"text', '"text", [1,'])
def test_a_large_record_that_is_broken_off_does_not_swallow_the_next(tmp_path, broken_off):
    after = [json.dumps({"n": "x" * 1000})] * 3000
    first = '{"parts":["' + "x" * 1_500_000 + '",' + broken_off
    (path := tmp_path / "in.jsonl").write_text("\n".join([first, *after]))
    with open_sources(path, None) as [source]:
        found = list(json_records.records(source, 3_000_000))
    assert sum(isinstance(one, json_records.Record) for one in found) == 3000


def test_a_later_log_that_counts_its_ids_anew_replaces_no_message(keyword_db, save):
    first = save("jan/log.csv", "id,role,content,at\n1,user,Snow,2026-01-05\n")
    second = save("feb/log.csv", "id,role,content,at\n1,user,Rain,2026-02-05\n")
    added = [keyword_db.import_file(path).added for path in (first, second, first, second)]

    said = keyword_db.memory("default").conversation("log").messages()
    assert (added, [message.content for message in said]) == ([1, 1, 0, 0], ["Snow", "Rain"])
