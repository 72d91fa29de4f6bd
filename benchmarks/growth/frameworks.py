"""Scenes: LangGraph's saver and store, ADK, and OpenAI Agents."""

from google.adk.events import Event
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions.base_session_service import GetSessionConfig
from google.genai import types
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import PutOp

from benchmarks.growth.data import (
    FEWER,
    PAGE,
    constant,
    exception,
    linear,
    text,
    turn,
    unique,
    wait,
)
from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore
from wellkept.integrations.openai_agents import WellkeptSession

ADA = {"app_name": "app", "user_id": "ada"}


def named(thread):
    return {"configurable": {"thread_id": thread, "user_id": f"user of {thread}"}}


def start_of(thread):
    return {"configurable": named(thread)["configurable"] | {"checkpoint_ns": ""}}


def step(saver, config, run=None, **state):
    state = state or {"note": text()}
    checkpoint = empty_checkpoint()
    versions = dict.fromkeys(state, checkpoint["id"])
    checkpoint |= {"channel_values": state, "channel_versions": versions}
    return saver.put(config, checkpoint, {"run_id": run} if run else {}, versions)


def long_thread(db, size):
    """Many checkpoints, each of a small state."""
    saver, config, others = WellkeptSaver(db), start_of("long"), InMemorySaver()
    for _ in range(size // FEWER):
        config = step(saver, config)
        step(others, start_of("other"))
    yield constant("put", lambda: step(saver, config))
    yield constant("put_writes", lambda: saver.put_writes(config, [("note", text())], unique()))
    yield constant("get the latest", lambda: saver.get_tuple(named("long")))
    yield constant("get by id", lambda: saver.get_tuple(config))
    yield constant("list a page", lambda: list(saver.list(start_of("long"), limit=PAGE)))
    yield exception(
        "list a page of all namespaces", lambda: list(saver.list(named("long"), limit=PAGE))
    )
    yield constant(
        "get_delta_channel_history",
        lambda: saver.get_delta_channel_history(config=config, channels=["note"]),
    )
    yield linear("list all", lambda: list(saver.list(named("long"))))
    yield linear("list by metadata", lambda: list(saver.list(named("long"), filter={"step": -5})))
    yield exception(
        "delete_for_runs",
        lambda _: saver.delete_for_runs(["run"]),
        given=lambda: step(saver, config, run="run"),
    )
    yield linear("copy_thread", lambda: saver.copy_thread("long", "copy"), once=True)
    yield linear("copy_from", lambda: saver.copy_from(others), once=True)
    yield linear("prune", lambda: saver.prune(["long"]), once=True)
    yield linear("delete_thread", lambda: saver.delete_thread("copy"), once=True)


def large_state(db, size):
    """LangGraph hands over, and asks for, the whole list of messages at each step."""
    saver = WellkeptSaver(db)
    messages = [HumanMessage(text(), id=str(n)) for n in range(size // FEWER)]
    config = step(saver, start_of("chat"), messages=messages)
    yield linear("put", lambda: step(saver, config, messages=[*messages, HumanMessage(text())]))
    yield linear("get the latest", lambda: saver.get_tuple(named("chat")))


def threads(db, size):
    saver = WellkeptSaver(db)
    for n in range(size // FEWER):
        step(saver, start_of(str(n)), run=str(n))

    def started():
        step(saver, start_of(name := unique()), run=name)
        return name

    yield constant("start one", started)
    yield constant("get the latest of one", lambda: saver.get_tuple(named("50")))
    yield constant("list a page of all", lambda: list(saver.list(None, limit=PAGE)))
    yield constant("delete_thread", saver.delete_thread, given=started)
    yield constant("delete_for_runs", lambda run: saver.delete_for_runs([run]), given=started)
    yield constant("a page of users", lambda: db.users(limit=PAGE))
    yield constant("export one user", lambda: db.export(db.folder / unique(), user="user of 50"))
    yield exception("erase one user", lambda name: db.erase(f"user of {name}"), given=started)
    yield linear("list all", lambda: list(saver.list(None)))


def store_verbs(store, namespace):
    def put():
        store.put(namespace, key := unique(), {"text": text()}, ttl=60)
        return key

    yield constant("put", put)
    yield constant("get", lambda key: store.get(namespace, key), given=put)
    yield constant("delete", lambda key: store.delete(namespace, key), given=put)
    yield constant("a page of a namespace", lambda: store.search(namespace, limit=PAGE))
    yield constant("sweep_ttl", store.sweep_ttl)


def large_namespace(db, size):
    store, namespace = WellkeptStore(db), ("users", "ada")
    store.batch([PutOp(namespace, str(n), {"text": text()}) for n in range(size)])
    yield from store_verbs(store, namespace)
    yield constant("list_namespaces", store.list_namespaces)
    yield linear("search by query", lambda: store.search(namespace, query=text()))
    yield linear("search by filter", lambda: store.search(namespace, filter={"tier": "gold"}))
    yield linear("by both", lambda: store.search(namespace, query=text(), filter={"tier": "gold"}))


def namespaces(db, size):
    store = WellkeptStore(db, user_of=lambda namespace: namespace[1])
    store.batch([PutOp(("users", str(n)), "key", {"text": text()}) for n in range(size // FEWER)])
    yield from store_verbs(store, ("users", "50"))
    yield constant("search one by query", lambda: store.search(("users", "50"), query=text()))
    yield constant("list_namespaces of one", lambda: store.list_namespaces(prefix=("users", "50")))
    yield constant("a page of users", lambda: db.users(limit=PAGE))
    yield exception("a page of list_namespaces", lambda: store.list_namespaces(limit=PAGE))
    yield exception("a page of a prefix", lambda: store.search(("users",), limit=PAGE))
    yield linear("search a prefix by query", lambda: store.search(("users",), query=text()))


def event():
    return Event(author="user", content=types.Content(role="user", parts=[types.Part(text=text())]))


def adk_session(db, size):
    sessions, memories = WellkeptSessionService(db), WellkeptMemoryService(db)
    session = wait(sessions.create_session(**ADA))
    wait(sessions.append_events(session, [event() for _ in range(size)]))
    this, recently = ADA | {"session_id": session.id}, session.events[-PAGE].timestamp

    def append():
        return wait(sessions.append_event(session, event()))

    def get(**config):
        return lambda: sessions.get_session(**this, config=GetSessionConfig(**config))

    yield constant("append_event", append)
    yield constant("get the last events", get(num_recent_events=PAGE))
    yield exception("get the events since a time", get(after_timestamp=recently))
    yield linear("get it whole", get())
    yield constant("list_sessions", lambda: sessions.list_sessions(**ADA))
    yield linear("first save to memory", lambda: memories.add_session_to_memory(session), once=True)
    yield constant("save a turn", lambda _: memories.add_session_to_memory(session), given=append)
    yield constant(
        "add_events_to_memory", lambda: memories.add_events_to_memory(**this, events=[event()])
    )

    def add_memory():
        entry = MemoryEntry(id=unique(), content=event().content)
        wait(memories.add_memory(**ADA, memories=[entry]))
        return entry.id

    yield constant("add_memory", add_memory)
    yield exception(
        "delete_memory", lambda id: memories.delete_memory(**ADA, memory_id=id), given=add_memory
    )
    yield linear("search_memory", lambda: memories.search_memory(**ADA, query=text()))
    yield linear("delete_session", lambda: sessions.delete_session(**this), once=True)


def adk_sessions(db, size):
    sessions = WellkeptSessionService(db)

    def create():
        return wait(sessions.create_session(**ADA, state={"user:seen": unique()})).id

    ids = [create() for _ in range(size // FEWER)]
    yield constant("create_session", create)
    yield constant("get_session", lambda: sessions.get_session(**ADA, session_id=ids[0]))
    yield constant("get_user_state", lambda: sessions.get_user_state(**ADA))
    yield constant(
        "delete_session", lambda id: sessions.delete_session(**ADA, session_id=id), given=create
    )
    yield linear("list_sessions", lambda: sessions.list_sessions(app_name="app"))


def openai_agents(db, size):
    session = WellkeptSession("chat", db)
    wait(session.add_items([turn() for _ in range(size)]))
    yield constant("add_items", lambda: session.add_items([turn()]))
    yield constant("get the last items", lambda: session.get_items(PAGE))
    yield exception("pop_item", session.pop_item)
    yield linear("get all items", session.get_items)
    yield linear("clear_session", session.clear_session, once=True)


SCENES = [
    long_thread,
    large_state,
    threads,
    large_namespace,
    namespaces,
    adk_session,
    adk_sessions,
    openai_agents,
]
