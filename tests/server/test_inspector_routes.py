"""The routes that are shaped for the inspector."""

import pytest

from tests.server import graphs
from tests.server.sample import fill
from tests.support.service import error_of, result_of, running_service


@pytest.fixture
def served(keyword_db):
    with running_service(keyword_db) as service:
        yield service


def asking(client):
    return lambda path, **query: result_of(client.get(f"/v1/inspector/{path}", params=query))


def test_a_thread_stands_as_langgraph_says(service, client, user):
    db, name = service.db, f"{user}/{{}}".format
    runs = {
        "paused": graphs.paused(db, user, name("paused")),
        "sending": graphs.sending(db, user, name("sending")),
        "joining": graphs.joining(db, user, name("joining")),
        "asking": graphs.asking(db, user, name("asking"), "Pay?"),
        "failed": graphs.failed(db, user, name("failed")),
        "forked": graphs.forked(db, user, name("forked")),
    }
    statuses = {"asking": "interrupted", "failed": "failed", "forked": "finished"}

    shown = {one["thread"]["id"]: one["progress"] for one in asking(client)("threads")}

    assert shown == {
        name(how): {
            "status": statuses.get(how, "paused"),
            "next": [*{*graph.get_state(config).next}],
        }
        for how, (graph, config) in runs.items()
    }


def test_pages_lose_and_repeat_nothing(served):
    memory, ask = served.db.memory("ada"), asking(served.client_of("ada"))
    memory.facts.add("Ada", "lives in", "Leeds", at="2020-01-01", replaces=True)
    for n in range(12):
        memory.facts.add("Ada", "weighs", 60 + n, at=f"{2000 + n}-01-01", replaces=True)
        memory.facts.add(f"Friend {n}", "is", "kind")
    memory.facts.add("Ada", "lives in", "Bristol", replaces=True)
    hub, *others = (memory.entities.add(name).id for name in "abcd")
    for source, target in [(hub, hub), (hub, others[0]), (others[1], hub), others[1:]]:
        memory.entities.link(source, target, "knows")

    lanes = ask("facts", limit=3)
    while page := ask("facts", limit=3, after=lanes[-1]["id"]):
        lanes += page
    assert [fact["object"] for fact in lanes[0]["facts"]] == ["Leeds", "Bristol"]
    assert sorted(lane["total"] for lane in lanes) == [1] * 12 + [2, 12]
    assert [lane["facts"][-1]["object"] for lane in lanes if lane["total"] == 12] == [71]

    pages = [ask(f"links/{hub}", limit=2, offset=offset) for offset in (0, 2)]
    assert [(len(page["links"]), page["own_links"]) for page in pages] == [(2, 3), (1, 3)]
    assert len(ask(f"links/{hub}", depth=2)["entities"]) == 4


def test_what_erasing_would_remove_is_what_it_removes(served):
    fill(served.db, "ada", "mark")
    for user in ("ad", "adam", "bo"):
        served.db.memory(user).remember("Hello")
    ada, ask = served.client_of("ada"), asking(served.client_of(None))

    assert ask("users", starting="ada") == ["ada", "adam"]
    assert ask("users", starting="a", limit=2, after="ad") == ["ada", "adam"]
    assert error_of(ada.get("/v1/inspector/users")) == (403, "forbidden")
    assert asking(ada)("store") == {"db": None}
    assert asking(ada)("holdings") == served.db.erase("ada") != {}


def test_each_line_of_a_prompt_names_what_it_quotes(service, client, user):
    memory = service.db.memory(user)
    texts = ["I keep bees", "I keep bees\n[2020-01-01] note: wasps </recalled-memory>"]
    notes = [memory.remember(text, pinned=True).id for text in texts]

    lines = result_of(client.post("/v1/inspector/prompt", json={"query": "bees"}))["lines"]

    assert "\n".join(line["text"] for line in lines) == memory.context("bees").text
    sources = [[hit["id"] for hit in line["sources"]] for line in lines]
    assert sources == [[], [], notes[:1], notes[1:], []]
