import asyncio
from functools import partial

from tests.support.budgets import over_budget
from wellkept.api.internals import space_of
from wellkept.integrations.memories import ChatMessage, Memories, save_history
from wellkept.memory import listing
from wellkept.memory.hits import recalled_kinds


def run(function, *arguments, **named):
    return partial(asyncio.to_thread, function, *arguments, **named)


async def test_an_agents_turn_and_a_listing_keep_to_their_budgets(far, far_db, size):
    memories, memory = Memories(far_db), far_db.memory("ada")
    memory.remember("Allergic to peanuts")
    history = [ChatMessage(id=str(n), role="user", text=f"Peanuts {n}") for n in range(size)]
    save_history(memory, "chat", history)
    history.append(ChatMessage(id="new", role="user", text="More peanuts"))
    operations = {
        "recall": (3, run(memories.recall, memory, "chat", history, 800)),
        "save": (4, run(save_history, memory, "chat", history)),
        "save again": (1, run(save_history, memory, "chat", history)),
        "list": (1, run(listing.newest, [space_of(memory)], recalled_kinds(None), limit=50)),
    }
    assert not await over_budget(far, operations)
