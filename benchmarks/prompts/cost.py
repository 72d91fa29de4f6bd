"""The CPU that a prompt takes, and the time and bytes that adding a message takes.

python -m benchmarks.prompts.cost lives.json changes.json projects.json [--size 20000]

All the histories become one user's, and are repeated until there are enough messages. Run it on
two versions of wellkept to compare them.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path
from statistics import median

import wellkept
from benchmarks.recall.data import Model, add_data_arguments, histories

TURNS, ADDED = 40, 300


def conversations(paths):
    for path in paths:
        for history in histories(path):
            for conversation in history["conversations"]:
                said = conversation["messages"]
                yield [{"role": one["role"], "content": one["content"]} for one in said]


def cpu_milliseconds(work, *arguments, **options):
    started = time.process_time()
    work(*arguments, **options)
    return 1000 * (time.process_time() - started)


def fill(memory, chats, size):
    for number, chat in enumerate(itertools.cycle(chats)):
        if size <= 0:
            return
        size -= len(memory.conversation(str(number)).add(chat[:size]))


def prompts(memory, model, messages):
    """Each turn is stored after its prompt, so each prompt has the index to bring up to date."""
    for message in messages:
        model.embed([message["content"]])
        if message["role"] == "user":
            yield cpu_milliseconds(memory.context, message["content"], conversation="today")
        memory.conversation("today").add(message)


def adding(path, messages, embedder):
    """Returns the mean milliseconds and bytes for each message, added one at a time."""
    with wellkept.connect(path, embedder=embedder) as db:
        db.memory("first").conversation().add(messages[0])
    empty = path.stat().st_size
    with wellkept.connect(path, embedder=embedder) as db:
        chat = db.memory("ada").conversation()
        milliseconds = sum(cpu_milliseconds(chat.add, message) for message in messages)
    return milliseconds / len(messages), (path.stat().st_size - empty) / len(messages)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_arguments(parser)
    parser.add_argument("--size", type=int, default=20_000, help="0 measures only adding")
    options = parser.parse_args()
    chats, model = list(conversations(options.data)), Model(options.cache)
    messages = list(itertools.chain(*chats))
    with tempfile.TemporaryDirectory() as folder:
        for role, embedder in itertools.product(("user", "assistant"), (model.name, "none")):
            own = [message for message in messages if message["role"] == role]
            sample = own[:: len(own) // ADDED + 1]
            milliseconds, size = adding(Path(tempfile.mkdtemp(dir=folder), "db"), sample, embedder)
            print(f"Adding, {role}, {embedder}: {milliseconds:.2f} ms of CPU, {size:.0f} bytes")
        if options.size:
            with wellkept.connect(Path(folder, "large.db"), embedder=model) as db:
                fill(db.memory("ada"), chats, options.size)
                first, *rest = prompts(db.memory("ada"), model, messages[-2 * TURNS :])
            print(f"A prompt: {median(rest):.1f} ms of CPU; the first, which loads: {first:.0f} ms")


if __name__ == "__main__":
    main()
