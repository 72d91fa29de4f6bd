CODE = "def one():\n    return 1\n"


def test_a_library_is_used_within_its_budgets(far, far_db, size):
    library = far_db.procedures()
    id, doomed, *_ = (library.save(f"Peanuts {n}", CODE, key=str(n)).id for n in range(size + 1))
    for number in range(size):
        for one in (id, doomed):
            library.revise(one, CODE, author="ada")
            library.rate(one, 4, by="ada")
        library.run(id, by=f"person {number}")
    operations = {
        "get": (1, lambda: library.get(id)),
        "get by key": (1, lambda: library.get(key="0", version=2)),
        "versions": (1, lambda: library.versions(id)),
        "list": (1, library.list),
        "list a page": (1, lambda: library.list(limit=size, after=id)),
        "list, filtered": (1, lambda: library.list(author="ada", limit=1, newest_first=True)),
        "search, cold": (2, lambda: library.search("peanuts", k=size)),
        "save": (2, lambda: library.save("Volvo", CODE)),
        "save under a new key": (2, lambda: library.save("Volvo", CODE, key="new")),
        "save under a key in use": (2, lambda: library.save("Cello", f"{CODE}#", key="0")),
        "search, filtered": (2, lambda: library.search("peanuts", k=size, where={"a": None})),
        "revise": (3, lambda: library.revise(id, CODE)),
        "update": (2, lambda: library.update(id, request="Music", metadata={"a": 1})),
        "approve": (2, lambda: library.approve(id, by="root")),
        "run": (3, lambda: library.run(id, by="ada")),
        "rate": (2, lambda: library.rate(id, 5, by="bo")),
        "rate again": (2, lambda: library.rate(id, 5, version=2, by="ada")),
        "ratings": (1, lambda: library.ratings(id)),
        "runs": (1, lambda: library.runs(id, status="success")),
        "report": (1, library.report),
        "report, filtered": (2, lambda: library.report(where={"a": 1})),
        "libraries": (1, far_db.libraries),
        "delete": (4, lambda: library.delete(doomed)),
        "prune": (5, lambda: library.prune(unused_days=0)),
    }

    taken = {name: far.count(call) for name, (_, call) in operations.items()}

    assert taken == {name: budget for name, (budget, _) in operations.items()}
    assert library.list() == []
