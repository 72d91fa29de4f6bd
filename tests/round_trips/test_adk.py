from functools import partial
from types import SimpleNamespace

from google.adk.events import Event, EventActions
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai import types

from tests.support.budgets import over_budget
from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService, procedure_tools

ADA = {"app_name": "app", "user_id": "ada"}
CODE = "def one():\n    return 1\n"
STATE = {"own": 1, "user:name": "Ada", "app:version": 1}


def content(text):
    return types.Content(role="user", parts=[types.Part(text=text)])


def event(text="Peanuts", invocation="later", **actions):
    said = {"author": "user", "content": content(text), "invocation_id": invocation}
    return Event(**said, actions=EventActions(**actions))


async def test_sessions_keep_to_their_budgets(far, far_db, size):
    service = WellkeptSessionService(far_db)
    for number in range(size):
        await service.create_session(app_name="app", user_id=str(number))
    session = await service.create_session(**ADA, session_id="chat")
    append = partial(service.append_event, session)
    operations = {
        "create": (2, partial(service.create_session, **ADA, state=STATE)),
        "append": (2, partial(append, event())),
        "append with state": (2, partial(append, event(state_delta=dict.fromkeys(STATE, 2)))),
        "append many": (2, partial(service.append_events, session, [event() for _ in range(size)])),
        "append a rewind": (3, partial(append, event(rewind_before_invocation_id="later"))),
        "get": (1, partial(service.get_session, **ADA, session_id="chat")),
        "list": (1, partial(service.list_sessions, **ADA)),
        "list everyone's": (2, partial(service.list_sessions, app_name="app")),
        "get_user_state": (1, partial(service.get_user_state, **ADA)),
        "delete": (3, partial(service.delete_session, **ADA, session_id="chat")),
    }
    assert not await over_budget(far, operations)


async def test_memory_keeps_to_its_budgets(far, far_db, size):
    service = WellkeptMemoryService(far_db)
    events = [event(f"Peanuts {number}", "first") for number in range(size)]
    notes = [MemoryEntry(id=str(number), content=content("Cello")) for number in range(size)]

    def save(*more):
        events.extend(more)
        return service.add_session_to_memory(Session(**ADA, id="chat", events=events))

    operations = {
        "save a session": (5, save),
        "save it again": (1, save),
        "save a turn": (4, partial(save, event(), event())),
        "save a rewind": (6, partial(save, event(rewind_before_invocation_id="first"))),
        "add events": (3, partial(service.add_events_to_memory, **ADA, events=[event()])),
        "add memories": (3, partial(service.add_memory, **ADA, memories=notes)),
        "search": (2, partial(service.search_memory, **ADA, query="cello")),
        "delete": (3, partial(service.delete_memory, **ADA, memory_id="0")),
    }
    assert not await over_budget(far, operations)


async def test_procedure_tools_keep_to_their_budgets(far, far_db, size):
    library = far_db.procedures()
    id, *_ = (library.save(f"Peanuts {n}", CODE, author="ada").id for n in range(size))
    for number in range(size):
        library.revise(id, CODE, author="ada")
        library.rate(id, 4, by=f"person {number}")
    tools = {tool.name: tool.func for tool in procedure_tools(library)}

    async def call(name, **arguments):
        result = await tools[name](tool_context=SimpleNamespace(user_id="ada"), **arguments)
        assert "error" not in result, result

    operations = {
        "search": (2, partial(call, "search_procedures", request="peanuts")),
        "save": (2, partial(call, "save_procedure", request="Volvo", code=CODE)),
        "revise": (4, partial(call, "save_procedure", request="", code=CODE, revises=id)),
        "run": (3, partial(call, "run_procedure", procedure_id=id)),
        "rate": (2, partial(call, "rate_procedure", procedure_id=id, stars=5)),
    }
    assert not await over_budget(far, operations)
