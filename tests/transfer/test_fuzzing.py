"""Whatever a file holds, importing raises only our errors, and all that it stores can be read."""

import json
import os
import random
from contextlib import suppress

import pytest

from tests.support.histories import SAMPLES, approval_graph, thread_of
from tests.transfer.test_importing import zipped
from wellkept import InvalidInput

pytestmark = pytest.mark.filterwarnings("ignore::wellkept.WellkeptWarning")

ROUNDS = int(os.environ.get("WELLKEPT_TEST_FUZZ_ROUNDS", 60))
ODD = [None, True, -1, 1e308, 10**400, float("nan"), "", " ", "\0", "\ud800", "x" * 600, "3/4/5"]
ODD += [[], [[]], [None], ["a"], [{}], {}, {"a": {}}, "0001-01-01T00:00+23:00", "note", "message"]
PIECES = [
    b'"',
    b"\n",
    b",",
    b"{",
    b"}",
    b"[",
    b"]",
    b"\\",
    b"\0",
    b"\xff",
    b"9" * 5000,
    b"/",
    b"\r",
]


def with_bytes_changed(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        new = rng.choice([b"", rng.randbytes(1), rng.choice(PIECES), data[at // 2 : at][:80]])
        data = data[:at] + new + data[at + rng.choice([0, 1, 1, 20]) :]
    return data


def with_value_changed(value, rng):
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.05:
        return rng.choice(ODD)
    value = value.copy()
    at = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    at = "body" if "body" in value and rng.random() < 0.5 else at
    if rng.random() < 0.1:
        del value[at]
    else:
        value[at] = with_value_changed(value[at], rng)
    return value


def with_records_changed(records, rng, share):
    changed = [with_value_changed(one, rng) if rng.random() < share else one for one in records]
    return "\n".join(map(json.dumps, changed))


def read_everything(db, path):
    for user in db.users():
        for memory in (db.memory(user, space) for space in db.spaces(user)):
            memory.context("Lisbon café ada")
            memory.documents.list(tag="a")
            memory.episodes.list(min_importance=0.1)
            memory.facts.infer()
            for kind in (memory.notes, memory.facts, memory.rules, memory.working):
                kind.list()
            for entity in memory.entities.list():
                memory.entities.neighbours(entity.id)
            for name in memory.conversations():
                memory.conversation(name).summary()
                memory.conversation(name).add({"role": "user", "content": "More"})
    db.procedures().list()
    db.procedures().report()
    approval_graph(db).get_state(thread_of("ada"))
    db.export(path)


@pytest.mark.parametrize("name", [*SAMPLES, "all.zip"])
def test_each_reader(store, save, tmp_path, name):
    rng = random.Random(name)
    sample = (
        zipped({"chat.csv": SAMPLES["chat.csv"]}) if name == "all.zip" else SAMPLES[name].encode()
    )
    for round in range(ROUNDS):
        if ".json" in name and round % 2:
            lines = sample.splitlines() if name.endswith("l") else [sample]
            content = with_records_changed(map(json.loads, lines), rng, 0.8)
        else:
            content = with_bytes_changed(sample, rng)
        with suppress(InvalidInput):
            store.import_file(save(name, content))
    assert store.users()
    read_everything(store, tmp_path / "out.jsonl")


def test_our_own_export(store, exports, save, tmp_path):
    rng, whole = random.Random(8), exports["ada"].read_bytes()
    first, *records, last = whole.decode().splitlines()
    for round in range(ROUNDS // 2):
        changed = f"{first}\n{with_records_changed(map(json.loads, records), rng, 0.4)}\n{last}"
        with suppress(InvalidInput):
            store.import_file(
                save("e.jsonl", changed if round % 4 else with_bytes_changed(whole, rng))
            )
        read_everything(store, tmp_path / "out.jsonl")
        for user in store.users():
            store.erase(user)
