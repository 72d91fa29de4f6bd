"""Uses each extra that is named on the command line."""

import asyncio
import socket
import subprocess
import sys
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from urllib.request import urlopen

import wellkept


@contextmanager
def refusing_port():
    """Reaching a server that is down shows that its driver loads; the tests show the rest."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        try:
            yield unused.getsockname()[1]
        except wellkept.Unavailable as error:
            if "127.0.0.1" not in str(error):
                raise
        else:
            raise AssertionError("a server that is down gave no error")


def postgres(db):
    with refusing_port() as port:
        wellkept.connect(f"postgresql://127.0.0.1:{port}/none")


def sandbox(db):
    procedure = db.procedures().save("Double it", "def double(n):\n    return 2 * n")
    assert db.procedures().run(procedure.id, 21).result == 42


def server(db):
    command = [sys.executable, "-m", "wellkept", "serve", "--db", "served.db", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as serving:
        try:
            link = next(line for line in serving.stderr if "#token=" in line)
            base = link.strip().partition("/#")[0]
            assert b"main.js" in urlopen(base).read()
            assert urlopen(f"{base}/static/views/search.js").status == 200
            assert urlopen(f"{base}/healthz").status == 200
        finally:
            serving.terminate()


def langgraph(db):
    from langgraph.graph import MessagesState, StateGraph

    from wellkept.integrations.langgraph import WellkeptSaver

    builder = StateGraph(MessagesState).add_node("a", lambda state: {"messages": ["Hello"]})
    graph = builder.set_entry_point("a").compile(WellkeptSaver(db))
    graph.invoke({"messages": ["Hi"]}, config := {"configurable": {"thread_id": "1"}})
    assert len(graph.get_state(config).values["messages"]) == 2


def langchain(db):
    from langchain.agents import create_agent
    from langchain_core.language_models import FakeListChatModel

    from wellkept.integrations.langchain import WellkeptMiddleware

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[WellkeptMiddleware(db)])
    agent.invoke({"messages": ["Hello"]}, {"configurable": {"user_id": "ada"}})
    assert db.memory("ada").recall("hello")


def pydantic_ai(db):
    from pydantic_ai import Agent

    from wellkept.integrations.pydantic_ai import WellkeptMemory

    Agent("test", capabilities=[WellkeptMemory(db)]).run_sync("Hello", user_id="ada")
    assert db.memory("ada").recall("hello")


def documents(db):
    Path("page.html").write_text("<h1>Returns</h1><p>Parcels may be sent back within 30 days.</p>")
    db.import_file("page.html", user="ada")
    assert db.memory("ada").recall("parcels")


def adk(db):
    from wellkept.integrations.adk import WellkeptSessionService

    asyncio.run(WellkeptSessionService(db).create_session(app_name="shop", user_id="ada"))
    assert db.spaces("ada") == ["shop"]


def openai_agents(db):
    from wellkept.integrations.openai_agents import WellkeptSession

    asyncio.run(WellkeptSession("chat", db).add_items([{"role": "user", "content": "Hello"}]))
    assert db.memory("default").recall("hello")


def redis(db):
    from wellkept.integrations.langgraph import WellkeptSaver

    with refusing_port() as port:
        WellkeptSaver(f"redis://127.0.0.1:{port}").get_tuple({"configurable": {"thread_id": "1"}})


def firestore(db):
    import_module("wellkept.procedures.firestore.libraries")


for extra in sys.argv[1:]:
    with wellkept.connect(":memory:", embedder="none") as database:
        globals()[extra.replace("-", "_")](database)
