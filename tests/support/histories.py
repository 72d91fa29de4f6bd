"""Small histories in other programs' shapes, and a store that holds some of everything."""

import io
import json
import zipfile
from datetime import UTC, datetime

from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from wellkept.framework_state.sessions import Sessions, State
from wellkept.integrations.langgraph import WellkeptSaver, WellkeptStore

MAY_3 = datetime(2025, 5, 3, 9, 30, tzinfo=UTC)
CHECK = "def check_policy(rows):\n    return []\n"


def json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def chatgpt_node(parent, role, *parts, at=None, content_type="text", **more):
    content = {"content_type": content_type, "parts": list(parts)}
    message = {"author": {"role": role}, "create_time": at, "content": content} | more
    return {"parent": parent, "message": message}


def chatgpt_chat(id="c1", **more):
    start = MAY_3.timestamp()
    mapping = {
        "root": {"parent": None, "message": None},
        "q": chatgpt_node("root", "user", "Un café à Lisbonne?", at=start + 0.25),
        "a": chatgpt_node("q", "assistant", "Try Nicola’s."),
    }
    chat = {"id": id, "title": "Trip", "create_time": start, "current_node": "a"}
    return chat | {"mapping": mapping} | more


def claude_chat(*messages):
    usual = [
        {"uuid": "m1", "sender": "human", "text": "Un café?", "created_at": MAY_3.isoformat()},
        {"uuid": "m2", "sender": "assistant", "content": [{"type": "text", "text": "Nicola’s."}]},
    ]
    return {"uuid": "c1", "name": "Trip", "chat_messages": list(messages) or usual}


def memory_of(id, text, user="ada", **more):
    return {"id": id, "memory": text, "user_id": user, "created_at": MAY_3.isoformat()} | more


SAMPLES = {
    "chat.jsonl": json_lines(
        {"role": "user", "content": "Un café?\nMerci", "name": "Zoë", "at": MAY_3.isoformat()},
        {"role": "assistant", "content": "Nicola’s.", "at": "2025-05-13T10:00:00Z"},
    ),
    "chat.csv": "role,content,name,at,conversation\n"
    'user,"Un café, merci\nand ""more""",Zoë,2025-05-03T09:30:00Z,trip\n'
    "assistant,Nicola’s.,,2025-05-13T10:00:00Z,trip\n",
    "chatgpt.json": json.dumps([chatgpt_chat()], indent=1, ensure_ascii=False),
    "claude.json": json.dumps([claude_chat()], indent=1, ensure_ascii=False),
    "mem0.json": json.dumps({"results": [memory_of("1", "Likes café")]}, ensure_ascii=False),
    "memory.jsonl": json_lines(
        {"type": "entity", "name": "Zoë", "entityType": "person", "observations": ["Likes café"]},
        {"type": "entity", "name": "Acme", "entityType": "company"},
        {"type": "relation", "from": "Zoë", "to": "Acme", "relationType": "works_at"},
    ),
    "notes.md": "# Café\n\nNicola’s opens at 8.\n",
}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def turns(memory, conversation):
    return [(m.role, m.content) for m in memory.conversation(conversation).messages()]


def counts(report):
    return report.added, report.already_there, report.skipped


def approval_graph(db, **options):
    def approve(state):
        return {"messages": [("ai", f"Booked: {interrupt('May I book it?')}")]}

    graph = StateGraph(MessagesState).add_node(approve).add_edge(START, "approve")
    return graph.compile(WellkeptSaver(db, **options))


def thread_of(user):
    return {"configurable": {"thread_id": f"{user}-trip", "user_id": user}}


def fill(db, user, word):
    """Give a user something of every sort, each with the word in it."""
    memory = db.memory(user)
    memory.remember(f"Allergic to {word}", key=f"key-{word}", at=MAY_3, metadata={"about": word})
    memory.remember("odd \0 \ud800 \u2028", metadata={"z": 1.0, "a": 1, "big": 10**30})
    trip = memory.conversation(f"trip-{word}")
    said = trip.add(
        [{"role": "user", "content": f"We land in {word} on day {n}."} for n in range(5)]
    )
    trip.delete(said[1].id)
    trip.delete(said[4].id)
    trip.summary()
    memory.documents.add(f"A guide to {word}. " * 400, title=word, tags=[word])
    memory.episodes.add(f"visited {word}", actor=user, at=MAY_3)
    person, place = memory.entities.add(user), memory.entities.add(word, type="place")
    memory.entities.link(person.id, place.id, f"likes {word}", 0.5, {"since": word})
    memory.facts.add(user, "lives_in", "Oslo", at="2020-01-01")
    memory.facts.add(user, "lives_in", word, at=MAY_3, replaces=True)
    memory.rules.add(word, [("?p", "lives_in", "?c")], [("?p", "knows", "?c")])
    memory.facts.infer()
    memory.working.set("draft", {"city": word}, ttl=3600)
    db.memory(user, f"work-{word}").remember(f"Invoice for {word}")
    Sessions(db._store, "shop", user).create("s1", State(user={"city": word}, app={"n": 1}), 1.0)
    WellkeptStore(db, user_of=lambda namespace: namespace[0]).put((user,), "k", {"text": word})
    approval_graph(db).invoke({"messages": [("user", f"Book {word}")]}, thread_of(user))
    library = db.procedures()
    procedure = library.save(f"Check number {len(library.list())}", CHECK, author=user)
    library.run(procedure.id, [], by=user)
    library.rate(procedure.id, 4, feedback=f"Good for {word}", by=user)


def exported(db, path, **options):
    """An export's records, less the first, which holds the time at which it was made."""
    db.export(path, **options)
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()[1:]]
