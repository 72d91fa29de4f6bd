"""For each node type: something to store, a query that finds it, and the key of what is found."""

SAMPLES = {
    "CONVERSATION_BUFFER": ({"content": "zebra"}, {}, "messages"),
    "VECTOR_DATABASE": ({"text": "zebra"}, {"text": "zebra"}, "results"),
    "ENTITY_MEMORY": ({"name": "zebra"}, {}, "entities"),
    "WORKING_MEMORY": ({"key": "k", "value": "zebra"}, {}, "data"),
    "CONVERSATION_SUMMARY": ({"content": "zebra", "force_summarize": True}, {}, "messages"),
    "DOCUMENT_STORE": ({"content": "zebra"}, {}, "documents"),
    "EPISODIC_MEMORY": ({"action": "zebra"}, {}, "episodes"),
    "KNOWLEDGE_BASE": ({"subject": "Ada", "predicate": "has", "object": "zebra"}, {}, "facts"),
    "GRAPH_MEMORY": ({"nodes": [{"id": "z", "label": "zebra"}]}, {}, "nodes"),
}


def store_samples(engine):
    for memory_type, (data, _, _) in SAMPLES.items():
        engine.node(memory_type).store(**data)


def counts(engine, **owner):
    """How many items each type finds."""
    return {
        memory_type: len(engine.node(memory_type, **owner).retrieve(**query)[found])
        for memory_type, (_, query, found) in SAMPLES.items()
    }


def each(count):
    return dict.fromkeys(SAMPLES, count)
