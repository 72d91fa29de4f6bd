"""Logs count their ids from 1, so an id alone doesn't make one message an edit of another."""

import pytest

from tests.support.histories import counts, json_lines, turns

NOON = "2026-01-05T12:00"


def message(content, at=None, role="user"):
    return json_lines({"id": 1, "role": role, "content": content, "at": at, "conversation": "c"})


@pytest.mark.parametrize("together", [True, False], ids=["one folder", "one by one"])
@pytest.mark.parametrize(
    "details",
    [
        [(None,)] * 3,
        [("2026-01-05",)] * 3,
        [(NOON,), (None,), ("2026-01-06",)],
        [(NOON, "user"), (NOON, "assistant"), (NOON, "system")],
    ],
    ids=["no time", "only a date", "mixed", "other speakers"],
)
def test_messages_that_share_an_id_across_files_are_all_kept(keyword_db, save, details, together):
    words = ["Fog", "Rain", "Snow"]
    files = [save(f"in/{w}.jsonl", message(w, *d)) for w, d in zip(words, details, strict=True)]
    for path in [files[0].parent] if together else files:
        keyword_db.import_file(path)

    assert [counts(keyword_db.import_file(path)) for path in files] == [(0, 1, 0)] * 3
    assert [text for _, text in turns(keyword_db.memory("default"), "c")] == words
