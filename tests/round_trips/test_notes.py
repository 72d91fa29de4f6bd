import time
from datetime import timedelta

import wellkept
from tests.support.embedders import Topics
from wellkept.common import values


def test_notes_are_written_read_and_recalled_within_their_budgets(far, far_db, size):
    memory = far_db.memory("ada")
    first, *_ = memory.notes.add_many([f"Peanuts {number}" for number in range(size)])
    memory.remember("Old", key="plan")
    operations = {
        "get": (1, lambda: memory.get(first.id)),
        "list": (1, memory.notes.list),
        "recall, cold": (2, lambda: memory.recall("peanuts", k=size)),
        "remember": (2, lambda: memory.remember("New")),
        "replace": (2, lambda: memory.remember("Changed", key="plan")),
        "recall after writes": (2, lambda: memory.recall("peanuts", k=size)),
        "recall, filtered": (2, lambda: memory.recall("peanuts", k=size, where={"a": None})),
    }

    taken = {name: far.count(call) for name, (_, call) in operations.items()}

    assert taken == {name: budget for name, (budget, _) in operations.items()}


def test_a_new_process_writes_within_the_budget(far, far_db):
    with wellkept.connect(far.url, embedder=Topics()) as db:
        assert far.count(lambda: db.memory("ada").remember("First")) == 2


def test_a_pause_costs_only_a_test_of_the_connection(far, far_db, monkeypatch):
    memory, now, monotonic = far_db.memory("ada"), values.now, time.monotonic
    memory.working.set("lasting", 1, ttl=86_400)
    monkeypatch.setattr(values, "now", lambda: now() + timedelta(minutes=2))
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + 120)

    assert [far.count(lambda: memory.remember("Again")) for _ in range(2)] == [3, 2]
