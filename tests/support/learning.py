"""A stand-in for the LLM that `learn` calls."""

import json


def echo(prompt):
    """Makes a fact and an entity of each word of each new message, and a summary of them all."""
    lines = prompt.rpartition("\nNew messages:")[2].partition("\n\n")[0].strip().splitlines()
    words = [(w, [m["number"]]) for m in map(json.loads, lines) for w in m["text"].split()]
    facts = [{"subject": "Ada", "predicate": "said", "object": w, "messages": n} for w, n in words]
    entities = [{"name": w, "type": "word", "messages": n} for w, n in words]
    summary = " ".join(word for word, _ in words)
    return json.dumps({"facts": facts, "entities": entities, "summary": summary})
