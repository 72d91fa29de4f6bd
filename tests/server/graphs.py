"""Threads that stand in each way that a LangGraph run can."""

import contextlib
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt

from wellkept.integrations.langgraph import WellkeptSaver


class Count(TypedDict):
    n: Annotated[int, operator.add]


def add_one(_):
    return {"n": 1}


def fail(_):
    raise ValueError("The card was declined")


def chain(**nodes):
    return StateGraph(Count).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


def run(db, user, thread, builder, **options):
    graph = builder.compile(checkpointer=WellkeptSaver(db), **options)
    config = {"configurable": {"thread_id": thread, "user_id": user}, "recursion_limit": 1000}
    with contextlib.suppress(ValueError):
        graph.invoke({"n": 0}, config)
    return graph, config


def paused(db, user, thread):
    return run(db, user, thread, chain(plan=add_one, pay=add_one), interrupt_before=["pay"])


def asking(db, user, thread, question):
    return run(db, user, thread, chain(plan=add_one, ask=lambda _: interrupt(question)))


def failed(db, user, thread):
    return run(db, user, thread, chain(plan=add_one, pay=fail))


def sending(db, user, thread):
    builder = chain(plan=add_one).add_node("work", add_one)
    builder.add_conditional_edges("plan", lambda state: [Send("work", state)] * 2)
    return run(db, user, thread, builder, interrupt_before=["work"])


def joining(db, user, thread):
    builder = chain(left=add_one).add_node("right", add_one).add_node("meet", add_one)
    builder.add_edge(START, "right").add_edge(["left", "right"], "meet")
    return run(db, user, thread, builder, interrupt_before=["meet"])


def forked(db, user, thread):
    graph, config = run(db, user, thread, chain(plan=add_one, pay=add_one))
    planned = next(state for state in graph.get_state_history(config) if state.next == ("pay",))
    graph.invoke(None, graph.update_state(planned.config, {"n": 10}))
    return graph, config


def looping(db, user, thread, checkpoints):
    builder = chain(loop=add_one)
    builder.add_conditional_edges("loop", lambda s: "loop" if s["n"] < checkpoints - 2 else END)
    return run(db, user, thread, builder)
