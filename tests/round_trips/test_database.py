from tests.support.histories import approval_graph, fill
from wellkept.integrations.langgraph import WellkeptStore
from wellkept.items.status import store_status


def test_the_whole_store_is_listed_exported_and_erased_within_budgets(far, far_db, size, tmp_path):
    db, graph = far_db, approval_graph(far_db)
    entries = WellkeptStore(db, user_of=lambda namespace: namespace[0])
    fill(db, "ada", "Lisbon")
    db.memory("ada").notes.add_many([f"Note {number}" for number in range(size)])
    for name in map(str, range(size)):
        db.memory("ada", name).remember("A note")
        entries.put(("ada", name), "key", {"text": "An entry"})
        graph.invoke({"messages": ["Hi"]}, {"configurable": {"thread_id": name, "user_id": "ada"}})
    for library in map(str, range(size // 20)):
        db.procedures(library).save("Nothing", "def nothing():\n    pass\n", author="bob")
    operations = {
        "users": (1, db.users),
        "spaces": (1, lambda: db.spaces("ada")),
        "libraries": (1, db.libraries),
        "status": (6, lambda: store_status(db._store)),
        "export": (7, lambda: db.export(tmp_path / "all.jsonl")),
        "export a user": (10, lambda: db.export(tmp_path / "ada.jsonl", user="ada")),
        "erase": (8, lambda: db.erase("ada")),
    }

    taken = {name: far.count(call) for name, (_, call) in operations.items()}

    assert taken == {name: budget for name, (budget, _) in operations.items()}
    assert "ada" not in db.users()
