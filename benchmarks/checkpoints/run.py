"""What a conversation costs on WellkeptSaver, beside LangGraph's own savers.

python -m benchmarks.checkpoints [--turns 7 100 500] [--postgres URL] [--chart FILE.svg]
"""

import argparse
import asyncio
import gc
import multiprocessing
import runpy
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median

import psutil
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from benchmarks.checkpoints.savers import IN_MEMORY, places
from benchmarks.markdown_table import print_table

# Python's reference manual: real and varied English, which every installation has.
PROSE = " ".join(" ".join(topics.values()).split())
MESSAGE_CHARACTERS = 500
# Savers take turns in blocks, so that a busy moment falls on all of them alike.
BLOCK = 25
RESUMES, RESTARTS = 15, 5
COMPARED = "WellkeptSaver, SQLite", "SqliteSaver"
RATIOS = {
    "SqliteSaver's bytes / ours": (*reversed(COMPARED), "stored"),
    "Our CPU / SqliteSaver's": (*COMPARED, "cpu"),
    "LangGraph's own CPU / SqliteSaver's": ("A saver that does nothing", "SqliteSaver", "cpu"),
    "Our wall time / SqliteSaver's": (*COMPARED, "wall"),
    "Our cold resume / SqliteSaver's": (*COMPARED, "resume"),
    "Our CPU / PostgresSaver's": ("WellkeptSaver, Postgres", "PostgresSaver", "cpu"),
    "Our CPU / InMemorySaver's": ('WellkeptSaver, ":memory:"', "InMemorySaver", "cpu"),
}
DEBATE = Path(__file__).parents[2] / "examples" / "debate.py"


@dataclass
class Result:
    cpu: float
    wall: float
    stored: int | None = None
    resume: float | None = None
    restart: float | None = None


def text_of(number):
    start = number * MESSAGE_CHARACTERS % (len(PROSE) - MESSAGE_CHARACTERS)
    return PROSE[start : start + MESSAGE_CHARACTERS]


def chat_graph(saver):
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda s: {"messages": [AIMessage(text_of(len(s["messages"])))]})
    builder.add_edge(START, "agent")
    return builder.compile(checkpointer=saver)


def on_thread(thread):
    return {"configurable": {"thread_id": str(thread)}}


def talk(graph, thread, turns):
    for turn in turns:
        said = {"messages": [HumanMessage(text_of(2 * turn))]}
        state = graph.invoke(said, on_thread(thread), durability="sync")
        assert len(state["messages"]) == 2 * turn + 2


@contextmanager
def timed(into):
    cpu, wall = time.process_time(), time.perf_counter()
    yield
    into.append((time.process_time() - cpu, time.perf_counter() - wall))


def time_threads(opened, turns, threads):
    """The median CPU and wall seconds of one thread, on each open saver."""
    graphs = {name: chat_graph(saver) for name, saver in opened.items()}
    totals = defaultdict(list)
    for thread in threads:
        blocks = defaultdict(list)
        for start in range(0, turns, BLOCK):
            for name, graph in graphs.items():
                with timed(blocks[name]):
                    talk(graph, thread, range(start, min(start + BLOCK, turns)))
        for name, times in blocks.items():
            totals[name].append(tuple(map(sum, zip(*times, strict=True))))
    return {name: Result(*map(median, zip(*times, strict=True))) for name, times in totals.items()}


@contextmanager
def all_open(where):
    with ExitStack() as stack:
        yield {name: stack.enter_context(place.open()) for name, place in where.items()}


def resume(open_saver, turns):
    """The seconds to open a new saver, which has nothing cached, and read the thread's state."""
    with ExitStack() as stack:
        graph, times = chat_graph(None), []
        gc.collect()
        with timed(times):
            graph.checkpointer = stack.enter_context(open_saver())
            messages = graph.get_state(on_thread(0)).values["messages"]
    assert [message.content for message in messages] == list(map(text_of, range(2 * turns)))
    return times[0][1]


def measure(turns, postgres_server, processes):
    with ExitStack() as stack:
        where = {name: stack.enter_context(new()) for name, new in places(postgres_server).items()}
        durable = {name: place for name, place in where.items() if place.size}
        with all_open(where) as opened:
            results = time_threads(opened, turns, [0])
        sizes = {name: place.size() for name, place in durable.items()}
        resumes, restarts = defaultdict(list), defaultdict(list)
        for _ in range(RESUMES):
            for name, place in durable.items():
                resumes[name].append(resume(place.open, turns))
        for _ in range(processes):
            for name in COMPARED:
                restarts[name].append(in_new_process(resume, durable[name].open, turns))
        # A short thread is over too soon for one timing to mean much.
        if (repeats := 300 // turns) > 1:
            with all_open(where) as opened:
                results = time_threads(opened, turns, range(1, repeats + 1))
    for name in durable:
        results[name].stored = sizes[name]
        results[name].resume = median(resumes[name])
        results[name].restart = median(restarts[name]) if restarts[name] else None
    return results


def memory_of(name, turns):
    """How much this process grows while it holds one conversation."""
    graph = chat_graph(IN_MEMORY[name]())
    talk(graph, "warm-up", range(2))
    before = psutil.Process().memory_info().rss
    talk(graph, 0, range(turns))
    gc.collect()
    return psutil.Process().memory_info().rss - before


def debates_of(name, count):
    """The seconds that concurrent debates take, and how many end as they would have alone."""
    build_graph = runpy.run_path(str(DEBATE))["build_graph"]
    graph, alone, times = build_graph(IN_MEMORY[name]()), build_graph(None), []
    motions = [{"topic": f"Motion {number}"} for number in range(count)]

    async def hold_all():
        await asyncio.gather(*(graph.ainvoke(m, on_thread(m["topic"])) for m in motions))

    def speeches(state):
        return [message.content for message in state["messages"]]

    with timed(times):
        asyncio.run(hold_all())
    saved = (graph.get_state(on_thread(motion["topic"])).values for motion in motions)
    intact = (speeches(s) == speeches(alone.invoke(m)) for s, m in zip(saved, motions, strict=True))
    return times[0][1], sum(intact)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def shown(value, unit, digits):
    return "" if value is None else f"{value / unit:,.{digits}f}"


def report(results):
    units = {"stored": (1e6, 2), "cpu": (1, 3), "wall": (1, 3), "resume": (1e-3, 1)}
    units["restart"] = units["resume"]
    print_table(
        ["Turns", "Saver", "Stored MB", "CPU s", "Wall s", "Cold resume ms", "New process ms"],
        (
            [turns, name, *(shown(getattr(result, field), *unit) for field, unit in units.items())]
            for turns, by_saver in results.items()
            for name, result in by_saver.items()
        ),
    )
    print_table(
        ["Ratio", *(f"{turns} turns" for turns in results)],
        (
            [label, *(f"{ratio(of, over, under, field):.2f}" for of in results.values())]
            for label, (over, under, field) in RATIOS.items()
            if all(over in by_saver for by_saver in results.values())
        ),
    )


def ratio(by_saver, over, under, field):
    return getattr(by_saver[over], field) / getattr(by_saver[under], field)


def draw(results, path):
    import matplotlib
    from matplotlib.figure import Figure

    turns, by_saver = max(results.items())
    figure = Figure(figsize=(9, 3), layout="constrained")
    figure.suptitle(f"One thread of {turns} turns")
    names = list(by_saver)
    colours = ["#1f7a5c" if name.startswith("Wellkept") else "#9aa0a6" for name in names]
    panels = {
        "Stored MB": [(r.stored or 0) / 1e6 for r in by_saver.values()],
        "CPU seconds": [r.cpu for r in by_saver.values()],
    }
    for axes, (title, amounts) in zip(
        figure.subplots(1, 2, sharey=True), panels.items(), strict=True
    ):
        labels = [f"{amount:,.1f}" if amount else "" for amount in amounts]
        axes.bar_label(axes.barh(names, amounts, color=colours), labels, padding=3)
        axes.set(xlabel=title, ylim=(len(names) - 0.5, -0.5), xlim=(0, 1.15 * max(amounts)))
        axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--turns", type=int, nargs="+", default=[7, 100, 500])
    parser.add_argument("--debates", type=int, default=100, help="how many to hold at once")
    parser.add_argument("--postgres", metavar="URL", help="a server on which to create databases")
    parser.add_argument("--chart", metavar="FILE", help="where to draw the longest thread")
    options = parser.parse_args()

    longest = max(options.turns)
    results = {
        turns: measure(turns, options.postgres, RESTARTS if turns == longest else 0)
        for turns in options.turns
    }
    report(results)
    if options.chart:
        draw(results, options.chart)
    rows = []
    for name in IN_MEMORY:
        seconds, intact = in_new_process(debates_of, name, options.debates)
        memory = shown(in_new_process(memory_of, name, longest), 1e6, 1)
        rows.append([name, memory, f"{seconds:.2f}", intact])
    print_table(
        ["Saver", f"Memory MB, {longest} turns", f"{options.debates} debates at once, s", "Intact"],
        rows,
    )
