def test_other_spaces_add_no_trips(far, far_db, size):
    ada, shared = far_db.memory("ada"), [far_db.shared(f"team {n}") for n in range(size // 2)]
    for memory in (ada, *shared):
        memory.documents.add(f"Peanuts in {memory.space}")

    for _ in ("cold", "warm"):
        assert far.count(lambda: ada.recall("peanuts", k=100, also=shared)) <= 2
    assert far.count(lambda: ada.context("peanuts", also=shared)) <= 2
    assert len(ada.recall("peanuts", k=100, also=shared)) == 1 + len(shared)
    assert far.count(far_db.shared_spaces) <= 2
