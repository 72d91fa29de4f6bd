"""The time and memory that `wellkept import` takes as a file grows, by keyword alone.

python -m benchmarks.imports [--megabytes 500] [--formats chatgpt,export,jsonl]

The real command imports generated chats of 20 turns into a new SQLite store. CPU time and peak
memory are the system's figures for that process, start-up included.
"""

import argparse
import itertools
import json
import os
import random
import string
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

MB = 10**6
TURNS_PER_CHAT = 20
START = 1_700_000_000


class Cost(NamedTuple):
    output: str
    cpu_seconds: float
    seconds: float
    peak_mb: float


def wellkept(*arguments, status=0):
    """Run the real command, and read what that one process used."""
    command = [sys.executable, "-m", "wellkept", *map(str, arguments), "--json"]
    started = time.perf_counter()
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"WELLKEPT_EMBEDDER": "none"},
    ) as process:
        output = process.stdout.read()
        _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        sys.exit(output)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB
    return Cost(output, usage.ru_utime + usage.ru_stime, time.perf_counter() - started, peak)


def added_by(cost):
    """The report follows the command's messages."""
    return json.loads(cost.output[cost.output.index("{") :])["added"]


def chats():
    """Short questions and long answers, from 50,000 words whose frequencies follow Zipf's law."""
    rng = random.Random(1)
    words = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(50_000)
    ]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    sentences = [
        " ".join(rng.choices(words, cum_weights=weights, k=14)) + "." for _ in range(30_000)
    ]
    for number in itertools.count():
        yield [
            {
                "role": "assistant" if turn % 2 else "user",
                "content": " ".join(
                    rng.choices(sentences, k=rng.randint(1, 30 if turn % 2 else 4))
                ),
                "at": START + number * 3600 + turn,
                "conversation": f"chat-{number}",
            }
            for turn in range(TURNS_PER_CHAT)
        ]


def as_chatgpt(turns):
    name = turns[0]["conversation"]
    mapping = {
        f"{name}-{number}": {
            "parent": f"{name}-{number - 1}",
            "children": [f"{name}-{number + 1}"],
            "message": {
                "author": {"role": turn["role"], "name": None, "metadata": {}},
                "create_time": turn["at"] + 0.5,
                "content": {"content_type": "text", "parts": [turn["content"]]},
                "status": "finished_successfully",
                "recipient": "all",
                "metadata": {},
            },
        }
        for number, turn in enumerate(turns)
    }
    chat = {"id": name, "title": name, "mapping": mapping, "current_node": next(reversed(mapping))}
    return json.dumps(chat)


def write_chatgpt(path, size):
    """One array on one line, as ChatGPT writes it."""
    with path.open("w") as file:
        for turns in chats():
            file.write(("," if file.tell() else "[") + as_chatgpt(turns))
            if file.tell() >= size:
                file.write("]")
                return


def write_lines(path, size):
    """Without ids, so that every message has to be counted for its key."""
    with path.open("w") as file:
        for turns in chats():
            file.writelines(json.dumps(turn) + "\n" for turn in turns)
            if file.tell() >= size:
                return


def imports(folder, size, formats):
    """The cost of each format. Our own export is that of the store that the first one filled."""
    source, store = folder / "source", folder / "store.db"
    for name in formats:
        if name == "export":
            wellkept("export", source, "--db", store)
        else:
            {"chatgpt": write_chatgpt, "jsonl": write_lines}[name](source, size)
        for file in folder.glob("store.db*"):
            file.unlink()
        yield name, source.stat().st_size / MB, wellkept("import", source, "--db", store)


def refusals(folder):
    bomb, deep, empty = folder / "bomb.zip", folder / "deep.json", folder / "empty.json"
    archive = zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED)
    with archive, archive.open("conversations.json", "w") as member:
        member.writelines(itertools.repeat(b" " * MB, 1000))
    deep.write_text("[" * 10 * MB)
    empty.write_text("[]")
    for label, path, status in (
        ("An empty list, for comparison", empty, 0),
        ("A 1 MB archive that expands to 1 GB", bomb, 2),
        ("JSON nested 10 million deep", deep, 2),
    ):
        yield label, wellkept("import", path, "--db", folder / "refused.db", status=status)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--formats", default="chatgpt", help="export can't come first")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        print("| Format | File MB | Messages | CPU s | CPU s per MB | Wall s | Peak MB |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        for share in (0.1, 1):
            size = options.megabytes * MB * share
            for format, mb, cost in imports(Path(name), size, options.formats.split(",")):
                print(
                    f"| {format} | {mb:.0f} | {added_by(cost):,} "
                    f"| {cost.cpu_seconds:.1f} | {cost.cpu_seconds / mb:.2f} | {cost.seconds:.0f} "
                    f"| {cost.peak_mb:.0f} |",
                    flush=True,
                )
        print("\n| Input | CPU s | Peak MB |\n|---|--:|--:|")
        for label, cost in refusals(Path(name)):
            print(f"| {label} | {cost.cpu_seconds:.1f} | {cost.peak_mb:.0f} |")


if __name__ == "__main__":
    main()
