"""Checks that hold for a saver on any URL, and small graphs to run on one."""

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.graph import START, MessagesState, StateGraph

from wellkept.integrations.langgraph import WellkeptSaver


async def assert_conforms(url):
    """All of LangGraph's conformance suite passes. It also reports success if nothing ran."""

    @checkpointer_test(name="WellkeptSaver")
    async def opened():
        async with WellkeptSaver(url) as saver:
            yield saver

    results = (await validate(opened)).results.values()
    assert [failure for result in results for failure in result.failures] == []
    assert sum(result.tests_passed for result in results) == 81


def on_thread(thread="t", **more):
    return {"configurable": {"thread_id": thread, **more}}


def echo(state):
    return {"messages": [AIMessage(f"re: {state['messages'][-1].content}")]}


def chat_graph(saver, node=echo, state=MessagesState):
    builder = StateGraph(state)
    builder.add_node("agent", lambda state: node(state))
    builder.add_edge(START, "agent")
    return builder.compile(checkpointer=saver)


def say(graph, text, config=None):
    """Take one turn, and return the text of every message so far."""
    turn = {"messages": [HumanMessage(text)]}
    return contents(graph.invoke(turn, config or on_thread(), durability="sync"))


def contents(state):
    return [message.content for message in state.get("messages", [])]
