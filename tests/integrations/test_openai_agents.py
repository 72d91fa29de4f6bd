import asyncio
from functools import partial

import pytest
from agents import Agent, RunConfig, Runner, SessionSettings, SQLiteSession, function_tool
from agents.memory import Session
from agents.testing import ScriptedModel, assistant_message, function_call

from wellkept import InvalidInput, Unavailable
from wellkept.integrations.openai_agents import WellkeptSession
from wellkept.memory.quoting import quote

ITEMS = [
    {"role": "user", "content": "Spoken: NUL \0 and \ud800"},
    {
        "type": "reasoning",
        "id": "r",
        "content": [{"type": "text", "text": "hidden"}],
        "summary": [],
    },
    {"type": "function_call", "call_id": "c", "name": "hidden", "arguments": '{"n": 1.0}'},
    {"type": "function_call_output", "call_id": "c", "output": "hidden"},
    {"role": "system", "content": "hidden"},
    {"role": "user", "content": quote("hidden")},
    {"content": [{"type": "output_text", "text": "Spoken", "n": 1.0}], "role": "assistant"},
    {"role": "user", "content": "Spoken", "key": 1, "at": "noon", "metadata": None, "name": 2},
    {"role": "user", "content": "Spoken", "carried_item": {}},
    {"role": "assistant", "content": None},
    {"id": "reference"},
]


@pytest.fixture
def session(keyword_db):
    return WellkeptSession("chat", keyword_db, user="ada")


@function_tool
def weather(city: str) -> str:
    """The weather in a city."""
    return "Drizzle"


async def talk(session):
    steps = [
        [function_call("weather", {"city": "Porto"}, call_id="call")],
        [assistant_message("Take an umbrella", item_id="first")],
        [assistant_message("You're welcome", item_id="second")],
    ]
    agent = Agent(name="guide", model=(model := ScriptedModel(steps)), tools=[weather])
    for said in ("I fly to Porto on Friday", "Thanks"):
        await Runner.run(agent, said, session=session, run_config=RunConfig(tracing_disabled=True))
    return model.last_call.input


async def test_a_runner_sees_what_it_would_with_the_sdks_own_session(session, keyword_db):
    assert isinstance(session, Session)
    theirs = SQLiteSession("chat")
    assert await talk(session) == await talk(theirs)
    for limit in (None, 0, 1, 3, 5, 100):
        assert await session.get_items(limit) == await theirs.get_items(limit)
    theirs.close()
    memory = keyword_db.memory("ada")
    assert [(hit.text, hit.conversation) for hit in memory.recall("umbrella", k=1)] == [
        ("Take an umbrella", "chat")
    ]
    assert memory.recall("drizzle") == []


async def test_a_context_sends_the_items_as_they_were_added(session, keyword_db):
    await session.add_items(ITEMS)
    assert keyword_db.memory("ada").context("hi", conversation="chat").messages == ITEMS


async def test_a_model_is_never_sent_a_result_whose_call_was_cut_off(keyword_db):
    sent = await talk(
        WellkeptSession("chat", keyword_db, session_settings=SessionSettings(limit=2))
    )
    kinds = [item.get("role") or item["type"] for item in sent]
    assert kinds == ["function_call", "function_call_output", "assistant", "user"]


async def test_a_window_reaches_back_to_the_calls_of_its_first_results(session):
    def step(*ids):
        kinds = ("function_call", "function_call_output")
        return [{"type": kind, "call_id": id} for kind in kinds for id in ids]

    items = [*step("lost")[1:], ITEMS[0], *step("a"), *step("b", "c"), ITEMS[6]]
    await session.add_items(items)
    for limit, count in enumerate([0, 1, 5, 5, 4, 5, 7, 7, 8, 9, 9]):
        assert await session.get_items(limit) == items[len(items) - count :]


async def test_a_window_reaches_back_to_the_reasoning_of_its_first_step(session):
    items = [
        {"role": "user", "content": "Go"},
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"role": "assistant", "id": "msg_1", "content": "Looking"},
        {"type": "web_search_call", "id": "ws_1"},
        *({"type": "function_call", "call_id": id} for id in "ab"),
        *({"type": "function_call_output", "call_id": id} for id in "ab"),
        {"type": "reasoning", "id": "rs_2", "summary": []},
        {"role": "assistant", "id": "msg_2", "content": "Done"},
    ]
    await session.add_items(items)
    for limit, count in enumerate([0, 2, 2, 9, 9, 9, 9, 9, 9, 9, 10]):
        assert await session.get_items(limit) == items[len(items) - count :]


@pytest.mark.parametrize("landed", [True, False])
async def test_a_run_resumes_after_a_write_whose_outcome_is_unknown(session, monkeypatch, landed):
    @function_tool(needs_approval=True)
    def book() -> str:
        """Book the flight."""
        return "Booked"

    async def fail_once(items):
        monkeypatch.undo()
        await session.add_items(items if landed else [])
        raise Unavailable("The connection was lost")

    calls = [function_call("weather", {"city": city}, call_id=city) for city in ("Porto", "Faro")]
    steps = [[*calls, function_call("book", {}, call_id="book")], [assistant_message("Done")]]
    agent = Agent(name="guide", model=ScriptedModel(steps), tools=[weather, book])
    run = partial(Runner.run, agent, session=session, run_config=RunConfig(tracing_disabled=True))
    paused = await run("Book it")
    state = paused.to_state()
    state.approve(*paused.interruptions)
    monkeypatch.setattr(session, "add_items", fail_once)
    with pytest.raises(Unavailable):
        await run(state)
    assert (await run(state)).final_output == "Done"
    results = [item["call_id"] for item in await session.get_items() if "output" in item]
    assert results == ["Porto", "Faro", "book"]


async def test_every_item_comes_back_exactly_and_only_speech_is_recalled(session, keyword_db):
    await session.add_items(ITEMS)
    assert repr(await session.get_items()) == repr(ITEMS)
    assert keyword_db.memory("ada").recall("hidden") == []
    assert len(keyword_db.memory("ada").recall("spoken")) == 4
    assert [await session.pop_item() for _ in ITEMS] == ITEMS[::-1]
    assert await session.pop_item() is None
    assert keyword_db.memory("ada").recall("spoken") == []


@pytest.mark.parametrize("more", [{}, {"metadata": {"channel": "web"}}])
async def test_an_edit_of_a_message_reaches_its_item(session, keyword_db, tmp_path, more):
    await session.add_items([{"role": "user", "name": "Lovelace", "content": "PIN 1234", **more}])
    ada = keyword_db.memory("ada")
    [message] = ada.conversation("chat").messages()
    ada.conversation("chat").update(message.id, content="Withheld", name=None)

    edited = [{"role": "user", "content": "Withheld", **more}]
    assert await session.get_items() == ada.context("PIN", conversation="chat").messages == edited
    keyword_db.export(tmp_path / "all.jsonl")
    assert "PIN 1234" not in (tmp_path / "all.jsonl").read_text()


async def test_an_edit_that_cannot_reach_its_item_is_refused(session, keyword_db):
    call = {"type": "function_call", "call_id": "c", "name": "pay", "arguments": "1234"}
    await session.add_items([call])
    chat = keyword_db.memory("ada").conversation("chat")
    [message] = chat.messages()

    with pytest.raises(InvalidInput, match="Delete it"):
        chat.update(message.id, content="Withheld")
    chat.update(message.id, content=None, name=None, metadata={"seen": True})
    assert await session.get_items() == [call]


async def test_concurrent_pops_return_different_items(session, url):
    items = [{"role": "user", "content": str(n)} for n in range(8)]
    await session.add_items(items)
    async with WellkeptSession("chat", url, user="ada") as other:
        popped = await asyncio.gather(*(one.pop_item() for one in [session, other] * 4))
    assert sorted(popped, key=str) == items


async def test_sessions_and_users_are_apart(session, keyword_db):
    others = WellkeptSession("chat", keyword_db), WellkeptSession("other", keyword_db, user="ada")
    for one in (session, *others):
        await one.add_items(ITEMS[:3])
    await session.clear_session()
    assert [await one.get_items() for one in (session, *others)] == [[], ITEMS[:3], ITEMS[:3]]


async def test_items_are_added_all_or_none(session):
    await session.add_items([])
    for bad in ("text", {"role": "user", "content": [object()]}):
        with pytest.raises(InvalidInput):
            await session.add_items([ITEMS[0], bad])
    assert await session.get_items() == []
