"""Whether a prompt shows what a turn needs, through the public API. See docs/benchmarks/memory.md.

python -m benchmarks.prompts lives.json projects.json [--systems wellkept last-turns mem0]

A data set is a JSON list of histories. Its file's name sets the budget, unless --tokens does.

    [{id, conversations: [{id, messages: [
        {role, content, at, needs?: [[quote]], stale?: [{said: [quote], ended: [quote]}]}]}]}]
"""

import argparse
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import mean
from uuid import uuid4

from benchmarks.prompts.systems import SYSTEMS
from benchmarks.recall.data import Model, add_data_arguments, histories

BUDGETS = {"lives": 800, "preferences": 500, "changes": 500, "projects": 2000}
MEASURES = "Shown", "Misleading", "Quiet"


def replay(system, history):
    """Store a history, and yield each labelled turn just before it is stored."""
    user = f"benchmark-{uuid4()}"
    for conversation in history["conversations"]:
        name, waiting = str(conversation["id"]), []
        for message in conversation["messages"]:
            if "needs" in message:
                if waiting:
                    system.add(user, name, waiting)
                waiting = []
                yield user, name, message
            waiting.append({field: message[field] for field in ("role", "content", "at")})
        system.add(user, name, waiting)


def judge(message, text):
    """Yield a measure's name and one value for it, for each thing that the labels say."""
    text = " ".join(text.split())

    def shows(quotes):
        return any(" ".join(quote.split()) in text for quote in quotes)

    if message["needs"]:
        yield "Shown", mean(map(shows, message["needs"]))
    else:
        yield "Quiet", not text
    for pair in message.get("stale", []):
        yield "Misleading", shows(pair["said"]) and not shows(pair["ended"])


def measure(system, data_set, tokens):
    values = defaultdict(list)
    for history in data_set:
        for user, conversation, message in replay(system, history):
            profile = bool(message["needs"])
            text = system.prompt(user, conversation, message["content"], tokens, profile=profile)
            for name, value in judge(message, text):
                values[name].append(100 * value)
    return values


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_arguments(parser)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["wellkept"])
    parser.add_argument("--tokens", type=int, help="the budget of each prompt")
    options = parser.parse_args()
    model = Model(options.cache)
    print("| Set | System |", " | ".join(MEASURES), "|\n|---|---|---|---|---|")
    for path in options.data:
        data_set, tokens = histories(path, options.histories), options.tokens or BUDGETS[path.stem]
        for name in options.systems:
            with (
                tempfile.TemporaryDirectory() as folder,
                closing(SYSTEMS[name](model, Path(folder))) as system,
            ):
                values = measure(system, data_set, tokens)
            cells = (f"{mean(values[one]):.1f}" if values[one] else "" for one in MEASURES)
            print(f"| {path.stem} | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
