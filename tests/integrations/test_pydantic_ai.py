import asyncio

import pytest
from pydantic_ai import Agent, ModelRetry, capture_run_messages
from pydantic_ai.capabilities import ProcessHistory
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
)
from pydantic_ai.models.function import FunctionModel

import wellkept
from tests.support.outages import store_down
from wellkept.integrations.pydantic_ai import WellkeptMemory

ALLERGY, DINNER = "I'm allergic to shellfish.", "Plan a dinner party menu"


def scripted(*replies):
    """Returns a model, and the list of the instructions that it has been given."""
    script, instructions = iter(replies), []

    def reply(messages, info):
        instructions.append(info.instructions or "")
        part = next(script)
        return ModelResponse([TextPart(part) if isinstance(part, str) else part])

    async def stream(messages, info):
        for letter in reply(messages, info).text:
            yield letter

    return FunctionModel(reply, stream_function=stream), instructions


def stored(db, conversation="one", user="ada"):
    return [message.content for message in db.memory(user).conversation(conversation).messages()]


async def run(agent, how, prompt, **options):
    if how == "run":
        return await agent.run(prompt, **options)
    if how == "run_sync":
        return await asyncio.to_thread(agent.run_sync, prompt, **options)
    async with agent.run_stream(prompt, **options) as result:
        assert [text async for text in result.stream_text(debounce_by=None)]
    return result


@pytest.mark.parametrize("how", ["run", "run_sync", "run_stream"])
async def test_a_user_is_known_in_a_new_conversation_and_another_is_not(db, how):
    model, instructions = scripted("Got it.", "Soup, then pie.", "Oysters.")
    agent = Agent(model, instructions="Be brief.", capabilities=[WellkeptMemory(db)])
    await run(agent, how, ALLERGY, user_id="ada", conversation_id="one")
    again = await run(agent, how, DINNER, user_id="ada", conversation_id="two")
    await run(agent, how, DINNER, user_id="bob")

    assert instructions[1].startswith("Be brief.\n")
    assert "shellfish" in instructions[1]
    assert instructions[2] == "Be brief."
    assert b"shellfish" not in again.all_messages_json()
    assert stored(db, "one") == [ALLERGY, "Got it."]
    assert stored(db, "two") == [DINNER, "Soup, then pie."]


async def test_each_message_is_stored_once_and_a_rejected_answer_never(keyword_db):
    model, instructions = scripted(ToolCallPart("book"), "Wrong.", "Done.", "Done.", "Forked.")
    agent = Agent(model, capabilities=[WellkeptMemory(keyword_db)])
    agent.tool_plain(name="book")(lambda: "Booked")

    @agent.output_validator
    def check(output):
        if output == "Wrong.":
            raise ModelRetry("Try again")
        return output

    first = await agent.run("Book the pie", user_id="ada", conversation_id="one")
    history = ModelMessagesTypeAdapter.validate_json(first.all_messages_json())
    await agent.run("Book the pie", user_id="ada", message_history=history)
    assert stored(keyword_db) == ["Book the pie", "Done."] * 2
    assert set(instructions) == {""}  # The conversation's own turns aren't quoted to it.

    await agent.run("And a tart", user_id="ada", message_history=history, conversation_id="fork")
    assert stored(keyword_db, "fork") == ["And a tart", "Forked."]


@pytest.mark.parametrize("conversation", [None, "new", "one"])
@pytest.mark.parametrize("prompt_in_history", [False, True])
async def test_a_hand_built_history_is_stored_once(keyword_db, conversation, prompt_in_history):
    agent = Agent(scripted("A", "B", "C")[0], capabilities=[WellkeptMemory(keyword_db)])
    turns = []
    for prompt in "Soup?", "Pie?", "Pie?":
        history = [
            ModelResponse([TextPart(text)]) if n % 2 else ModelRequest.user_text_prompt(text)
            for n, text in enumerate([*turns, prompt] if prompt_in_history else turns)
        ]
        options = {"message_history": history, "conversation_id": conversation, "user_id": "ada"}
        result = await agent.run(None if prompt_in_history else prompt, **options)
        turns += [prompt, result.output]

    names = keyword_db.memory("ada").conversations()
    assert sorted(text for name in names for text in stored(keyword_db, name)) == sorted(turns)


async def test_a_prompt_is_saved_even_if_the_history_is_trimmed_during_the_run(keyword_db):
    model, _ = scripted(ToolCallPart("book"), "Done.")
    trim = ProcessHistory(lambda messages: messages[-2:])
    agent = Agent(model, capabilities=[trim, WellkeptMemory(keyword_db)])
    agent.tool_plain(name="book")(lambda: "Booked")
    await agent.run(["Book the pie", "for two"], user_id="ada", conversation_id="one")
    assert stored(keyword_db) == ["Book the pie\nfor two", "Done."]


async def test_runs_at_once_keep_their_users_apart(keyword_db):
    memory = WellkeptMemory(keyword_db, user_of=lambda context: context.deps)
    agent = Agent(scripted(*["Hello."] * 5)[0], capabilities=[memory])
    await asyncio.gather(*(agent.run(f"I am {n}", deps=n, conversation_id="one") for n in range(5)))
    for n in range(5):
        assert stored(keyword_db, user=str(n)) == [f"I am {n}", "Hello."]


async def test_a_run_without_a_user_is_refused(keyword_db):
    model, instructions = scripted("Hello.")
    with pytest.raises(wellkept.InvalidInput, match="no user"):
        await Agent(model, capabilities=[WellkeptMemory(keyword_db)]).run(ALLERGY)
    assert (instructions, keyword_db.users()) == ([], [])


async def test_a_run_fails_while_the_store_is_down_and_a_later_turn_saves_what_it_said(tmp_path):
    with wellkept.connect(path := tmp_path / "store.db", embedder="none") as db:
        agent = Agent(scripted("Got it.", "Fine.")[0], capabilities=[WellkeptMemory(db)])
        with store_down(path), capture_run_messages() as said, pytest.raises(wellkept.Unavailable):
            await agent.run(ALLERGY, user_id="ada", conversation_id="one")
        await agent.run("Are you there?", user_id="ada", message_history=said)
        assert stored(db) == [ALLERGY, "Got it.", "Are you there?", "Fine."]
