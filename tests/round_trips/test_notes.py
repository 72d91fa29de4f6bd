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
