"""What a prompt's hook costs as a new process, beside one that only embeds the prompt.

python -m benchmarks.hook [--messages 10000] [--runs 9] [--keep FOLDER]
"""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import wellkept
from benchmarks.markdown_table import print_table

PROMPT = "Why does the checkout test fail after the cache migration?"
EMBED_ONLY = f"""
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.providers.local import LocalEmbedder
LocalEmbedder(DEFAULT_MODEL).embed([{PROMPT!r}])
"""
VERBS = ["fix", "rename", "profile", "document", "split", "retry", "log", "validate", "remove"]
AREAS = ["checkout", "login", "search", "invoice", "upload", "basket", "refund", "admin", "export"]
PARTS = ["test", "cache", "migration", "handler", "query", "schema", "worker", "form", "client"]
TURNS = 50


def fill(path, project, count):
    choose = random.Random(0).choice
    with wellkept.connect(path) as db:
        memory = db.memory("default", str(project))
        for session in range(count // (2 * TURNS)):
            messages = []
            for turn in range(session * TURNS, (session + 1) * TURNS):
                task = f"{choose(VERBS)} the {choose(AREAS)} {choose(PARTS)}"
                cause = f"The {choose(AREAS)} {choose(PARTS)} failed on line {turn}."
                messages += [
                    {"role": "user", "content": f"Please {task} for ticket {turn}."},
                    {"role": "assistant", "content": f"I had to {task}. {cause}"},
                ]
            memory.conversation(f"earlier {session}").add(messages)


def timed(arguments, stdin=""):
    """Returns the output, and the milliseconds by the clock and of processor time."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], input=stdin, text=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return output, (1000 * wall, 1000 * (sum(after[:2]) - sum(before[:2])))


def measure(folder, messages, runs):
    if not (path := folder / "store.db").exists():
        fill(path, folder, messages)
    hooks, embeds = [], []
    for _ in range(runs):
        event = {"hook_event_name": "UserPromptSubmit", "cwd": str(folder), "prompt": PROMPT}
        stdin = json.dumps(event | {"session_id": str(time.time_ns())})
        answer, spent = timed(["-m", "wellkept", "hook", "--db", str(path)], stdin)
        assert "checkout" in answer, "The hook recalled nothing"
        hooks.append(spent)
        embeds.append(timed(["-c", EMBED_ONLY])[1])
    rows = []
    for n, name in enumerate(["Clock", "Processor"]):
        hook, embed = (statistics.median(run[n] for run in spent) for spent in (hooks, embeds))
        rows.append([name, f"{hook:,.0f}", f"{embed:,.0f}", f"{hook / embed:.2f}"])
    print_table(["Median time", "Hook (ms)", "Embedding alone (ms)", "Ratio"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="A folder in which to keep the store for reuse")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure((options.keep or Path(temporary)).resolve(), options.messages, options.runs)


if __name__ == "__main__":
    main()
