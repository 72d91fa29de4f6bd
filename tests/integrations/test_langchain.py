from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelRetryMiddleware,
    SummarizationMiddleware,
)
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import wellkept
from tests.support.outages import store_down
from wellkept.integrations.langchain import WellkeptMiddleware
from wellkept.integrations.langgraph import WellkeptSaver

ALLERGY, DINNER = "I'm allergic to shellfish.", "Plan a dinner party menu"


class Scripted(GenericFakeChatModel):
    prompts: list

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **kwargs):
        self.prompts.append(messages)
        return super()._generate(messages, *args, **kwargs)

    @property
    def system(self):
        return "".join(m.text for m in self.prompts[-1] if isinstance(m, SystemMessage))


def scripted(*replies):
    """A function among the replies is called, and gives the reply."""
    return Scripted(messages=map(lambda r: r() if callable(r) else r, replies), prompts=[])  # noqa: C417


def book(dish: str) -> str:
    """Book a dish."""
    return "Booked"


def booking(id="call"):
    return AIMessage("", tool_calls=[{"name": "book", "args": {"dish": "pie"}, "id": id}])


def config(thread="one", user="ada"):
    return {"configurable": {"thread_id": thread, "user_id": user}}


def saying(text):
    return {"messages": [{"role": "user", "content": text}]}


def stored(db, thread="one", user="ada"):
    return [message.content for message in db.memory(user).conversation(thread).messages()]


async def run(agent, how, *arguments):
    if how == "invoke":
        agent.invoke(*arguments)
    elif how == "ainvoke":
        await agent.ainvoke(*arguments)
    elif how == "stream":
        assert list(agent.stream(*arguments, stream_mode="messages"))
    else:
        assert [chunk async for chunk in agent.astream(*arguments, stream_mode="messages")]


@pytest.mark.parametrize("how", ["invoke", "ainvoke", "stream", "astream"])
async def test_a_user_is_known_in_a_new_thread_and_another_is_not(db, how):
    model, saver = scripted("Got it.", "Soup, then pie.", "Oysters."), WellkeptSaver(db)
    agent = create_agent(
        model, system_prompt="Be brief.", middleware=[WellkeptMiddleware(db)], checkpointer=saver
    )
    await run(agent, how, saying(ALLERGY), config("one"))
    await run(agent, how, saying(DINNER), config("two"))
    assert model.system.startswith("Be brief.\n")
    assert "shellfish" in model.system
    await run(agent, how, saying(DINNER), config("three", "bob"))
    assert model.system == "Be brief."

    assert stored(db, "one") == [ALLERGY, "Got it."]
    assert stored(db, "two") == [DINNER, "Soup, then pie."]
    assert "shellfish" not in repr(list(saver.list(config("two"))))


def test_each_message_is_stored_once_across_a_retry_and_a_resume(keyword_db):
    model = scripted(lambda: 1 / 0, booking(), "Done.", "Done.")
    middleware = [WellkeptMiddleware(keyword_db), HumanInTheLoopMiddleware({"book": True})]
    agent = create_agent(model, [book], middleware=middleware, checkpointer=InMemorySaver())
    with pytest.raises(ZeroDivisionError):
        agent.invoke(saying("Book the pie"), config())
    assert agent.invoke(None, config())["__interrupt__"]
    assert stored(keyword_db) == ["Book the pie"]
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config())
    agent.invoke(saying("Book the pie"), config())

    assert stored(keyword_db) == ["Book the pie", "Done."] * 2
    assert model.system == ""  # The thread's own turns aren't quoted to it.


def test_a_history_that_is_sent_again_with_new_ids_is_stored_once(keyword_db):
    agent = create_agent(scripted("A.", "B.", "C."), middleware=[WellkeptMiddleware(keyword_db)])
    ada = {"configurable": {"user_id": "ada"}}
    agent.invoke(saying("First"), ada)
    agent.invoke({"messages": ["First", ("ai", "A."), "Second"]}, ada)
    agent.invoke(saying("First"), ada)
    assert stored(keyword_db, "default") == ["First", "A.", "Second", "B.", "First", "C."]


def test_a_forgotten_message_stays_forgotten(keyword_db):
    middleware = [WellkeptMiddleware(keyword_db)]
    agent = create_agent(scripted("A.", "B."), middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke(saying("My PIN hint is bluebird"), config())
    memory = keyword_db.memory("ada")
    memory.forget(memory.conversation("one").messages()[0].id)
    agent.invoke(saying("Thanks"), config())
    assert stored(keyword_db) == ["A.", "Thanks", "B."]


def test_what_a_summary_replaced_is_recalled_and_the_summary_is_not_stored(db):
    model = scripted("Got it.", "Soup.")
    summarizer = SummarizationMiddleware(
        scripted("They chatted."), trigger=("messages", 3), keep=("messages", 1)
    )
    middleware = [summarizer, WellkeptMiddleware(db)]
    agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
    agent.invoke(saying(ALLERGY), config())
    agent.invoke(saying(DINNER), config())
    assert "They chatted." in repr(model.prompts[-1])
    assert "shellfish" in model.system
    assert stored(db) == [ALLERGY, "Got it.", DINNER, "Soup."]


@pytest.mark.parametrize("user_of", [None, lambda config: config["configurable"]["account"]])
async def test_a_run_without_a_user_is_refused(keyword_db, user_of):
    middleware = [ModelRetryMiddleware(), WellkeptMiddleware(keyword_db, user_of=user_of)]
    agent = create_agent(model := scripted("Hello."), middleware=middleware)
    with pytest.raises(wellkept.InvalidInput, match="no user"):
        agent.invoke(saying(ALLERGY))
    with pytest.raises(wellkept.InvalidInput, match="no user"):
        await agent.ainvoke(saying(ALLERGY), config(user=""))
    assert (model.prompts, keyword_db.users()) == ([], [])


def test_a_run_fails_while_the_store_is_down_and_a_later_turn_saves_what_it_said(tmp_path):
    with wellkept.connect(tmp_path / "store.db", embedder="none") as db:
        middleware = [WellkeptMiddleware(db)]
        model = scripted("Lost.", "Fine.")
        agent = create_agent(model, middleware=middleware, checkpointer=InMemorySaver())
        with store_down(tmp_path / "store.db"), pytest.raises(wellkept.Unavailable):
            agent.invoke(saying(ALLERGY), config())
        agent.invoke(saying("Are you there?"), config())
        assert stored(db) == [ALLERGY, "Are you there?", "Fine."]


def test_context_names_the_user_and_blocks_and_shared_spaces_are_kept(keyword_db):
    @dataclass
    class Context:
        user_id: int

    keyword_db.shared("handbook").remember("Refunds take five days")
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    agent = create_agent(
        model := scripted("Five days."),
        system_prompt=SystemMessage([block]),
        middleware=[WellkeptMiddleware(keyword_db, space="shop", also=["handbook"])],
        context_schema=Context,
    )
    agent.invoke(saying("How long do refunds take?"), context=Context(7))
    first, recalled = model.prompts[0][0].content
    assert first == block
    assert "Refunds take five days" in recalled["text"]
    assert keyword_db.spaces("7") == ["shop"]
