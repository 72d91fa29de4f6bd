"""A filter reads only its own fields of large metadata, and finds what parsing it all would."""

import json
import random

import pytest

from wellkept.common.json_fields import dump_by_lines, fields_of

WORDS = ["a", "b", "é", "", '"a":', 'x"a', "\\", "{", "}", ":", ",", "\n", "\ud800", "a\\"]


def random_object(rng, depth):
    def value():
        if depth and rng.random() < 0.5:
            return rng.choice([lambda x: x, lambda x: [x]])(random_object(rng, depth - 1))
        return rng.choice([None, 1, True, "".join(rng.choices(WORDS, k=3))])

    return {name: value() for name in rng.sample(WORDS, rng.randrange(7))}


@pytest.mark.parametrize("seed", range(3))
def test_a_field_is_what_parsing_the_whole_gives(seed):
    rng = random.Random(seed)
    for _ in range(300):
        whole = random_object(rng, 2) | random_object(rng, 2)
        stored = dump_by_lines(whole)
        assert json.loads(stored) == whole
        for name in WORDS:
            assert fields_of(stored).get(name, "absent") == whole.get(name, "absent"), stored


def test_only_the_matching_items_are_parsed(memory, monkeypatch):
    rows = [{"n": 3}] * 500
    for n in range(10):
        memory.remember(f"Parcel {n}", metadata={"before": rows, "n": n, "after": rows})
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))

    assert [hit.text for hit in memory.recall("parcel", where={"n": 3})] == ["Parcel 3"]
    assert [note.text for note in memory.notes.list(where={"n": 3})] == ["Parcel 3"]
    assert len({text for text in parsed if "before" in text}) == 1


def test_large_metadata_comes_back_exactly_and_repeats_as_one_note(memory):
    metadata = {"z": 1.0, "lines": "a,\n" * 1000, "a": {"z": [True]}}
    note = memory.remember("Parcel", metadata=metadata)
    assert json.dumps(memory.get(note.id).metadata) == json.dumps(metadata)
    assert memory.remember("Parcel", metadata=metadata) == note
