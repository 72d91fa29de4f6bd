from functools import partial

from tests.support.budgets import over_budget
from wellkept.integrations.openai_agents import WellkeptSession


async def test_a_session_keeps_to_its_budgets(far, far_db, size):
    session = WellkeptSession("chat", far_db)
    said = [{"role": "user", "content": f"Peanuts {number}"} for number in range(size)]
    step = [
        {"type": "reasoning", "id": "r", "summary": []},
        {"type": "function_call", "call_id": "c", "name": "eat", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "done"},
    ]
    operations = {
        "add many": (3, partial(session.add_items, said)),
        "add a step": (2, partial(session.add_items, step)),
        "get all": (1, session.get_items),
        "get, reaching back": (1, partial(session.get_items, 1)),
        "pop": (3, session.pop_item),
        "clear": (3, session.clear_session),
    }
    assert not await over_budget(far, operations)
