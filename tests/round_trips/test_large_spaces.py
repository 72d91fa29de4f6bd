import pytest

from tests.recall.test_large_spaces import WORDS, fill, large_from
from wellkept.search import candidates


@pytest.mark.parametrize("messages", [120, 400])
def test_a_large_space_is_recalled_within_its_budgets(far, far_db, messages, monkeypatch):
    monkeypatch.setattr(candidates, "_CANDIDATES", 40)
    memory, words = far_db.memory("ada"), " ".join(WORDS[:3])
    fill(memory, messages)
    dated = f"{words} on 2 January 2024, 5 January 2024 or 9 January 2024"
    # Refresh, propose, fetch the proposals, fetch the turns around them, read the hits.
    operations = {
        "plain": (5, lambda: memory.recall(words)),
        "many hits": (5, lambda: memory.recall(words, k=25)),
        "three dates": (8, lambda: memory.recall(dated)),
        "a filter that few pass": (10, lambda: memory.recall(words, where={"rare": True})),
    }
    with large_from(100):
        far_db.reindex()
        memory.recall(words)
        taken = {name: far.count(call) for name, (_, call) in operations.items()}

    assert {name: n for name, n in taken.items() if n > operations[name][0]} == {}
    assert taken["plain"] == 5  # Fewer would mean that the space was loaded.
