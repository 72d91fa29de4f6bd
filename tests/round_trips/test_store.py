from functools import partial

from langgraph.store.base import GetOp, PutOp

from tests.support.budgets import over_budget
from wellkept.integrations.langgraph import WellkeptStore


async def test_no_operation_takes_more_trips_for_more_namespaces(far, far_db, size):
    store = WellkeptStore(far_db, user_of=lambda namespace: namespace[1])
    everyone = [("users", str(number)) for number in range(size)]
    long = [("long", str(number), "x" * 600) for number in range(size)]

    def each(op, *arguments, **more):
        return partial(store.abatch, [op(at, *arguments, **more) for at in everyone])

    search = partial(store.asearch, ("users",), limit=size)
    await store.abatch([PutOp(at, "k", {"text": "Peanuts"}) for at in long])
    operations = {
        "put in each": (3, each(PutOp, "food", {"text": "Peanuts"})),
        "put": (2, partial(store.aput, everyone[0], "car", {"text": "Volvo", "rare": True})),
        "put again": (2, partial(store.aput, everyone[0], "food", {"text": "More peanuts"})),
        "get": (1, partial(store.aget, everyone[0], "food")),
        "get from each": (1, each(GetOp, "food")),
        "list_namespaces": (1, partial(store.alist_namespaces, prefix=("users",))),
        "list_namespaces, with long names": (2, store.alist_namespaces),
        "search, with no query": (2, search),
        "search, with only a filter": (2, partial(search, filter={"rare": True})),
        "search, cold": (3, partial(search, query="peanuts")),
        "search, warm": (3, partial(search, query="peanuts")),
        "search, few pass": (4, partial(search, query="peanuts", filter={"rare": True}, limit=2)),
        "put with a ttl": (3, each(PutOp, "mood", {"text": "Music"}, ttl=5)),
        "get, refreshing the ttl": (3, each(GetOp, "mood")),
        "search, refreshing the ttl": (5, partial(search, query="music")),
        "delete": (3, partial(store.adelete, everyone[0], "car")),
        "delete from each": (3, each(PutOp, "food", None)),
    }
    assert not await over_budget(far, operations)
