"""One of everything for a user, with a mark in each text."""

from langgraph.graph import START, MessagesState, StateGraph

from wellkept.integrations.langgraph import WellkeptSaver

CODE = "def double(n):\n    return 2 * n\n"


def fill_memory(memory, mark):
    """Returns the id of each thing by the name of its routes. Every item's key is "k"."""
    common = {"key": "k", "metadata": {mark: mark}}
    message = {"role": "user", "content": f"peanuts {mark}", "name": mark, **common}
    pattern = ("?a", "eats", mark)
    made = {
        "notes": memory.remember(f"peanuts {mark}", **common),
        "messages": memory.conversation().add(message)[0],
        "documents": memory.documents.add(f"peanuts {mark}", title=mark, tags=[mark], **common),
        "episodes": memory.episodes.add(f"peanuts {mark}", actor=mark, **common),
        "entities": memory.entities.add(mark, type=mark, properties={mark: mark}, **common),
        "other entity": memory.entities.add("Lisbon", type="city", metadata={mark: mark}),
        "facts": memory.facts.add(mark, "eats", mark, at="2020-01-01", **common),
        "rules": memory.rules.add(mark, [pattern], [("?a", "likes", mark)], **common),
        "working": memory.working.set("k", mark),
    }
    memory.entities.link(made["entities"].id, made["other entity"].id, mark)
    memory.conversation(mark).add(message)
    return {name: item.id for name, item in made.items()}


def fill(db, user, mark):
    """Also gives the user a second space, a procedure and a thread."""
    ids = fill_memory(db.memory(user), mark)
    db.memory(user, mark).remember(mark)

    library = db.procedures()
    procedure = library.save("Double a number", CODE, author=user)
    run = library.run(procedure.id, mark, by=user, source=mark)
    library.rate(procedure.id, 4, feedback=mark, by=user)

    builder = StateGraph(MessagesState)
    builder.add_node("answer", lambda _: {"messages": [("ai", f"Answer {mark}")]})
    graph = builder.add_edge(START, "answer").compile(checkpointer=WellkeptSaver(db))
    config = {"configurable": {"thread_id": f"trips/{mark}", "user_id": user}}
    graph.invoke({"messages": [("user", f"Question {mark}")]}, config)

    return ids | {
        "procedures": procedure.id,
        "runs": run.id,
        "threads": f"trips/{mark}",
        "checkpoints": graph.get_state(config).config["configurable"]["checkpoint_id"],
    }
