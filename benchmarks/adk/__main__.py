"""ADK's session service against ours, and the cost of saving a turn to memory as a session grows.

python -m benchmarks.adk [--events 1000] [--folder /a/real/disk]

The services take turns call by call, each on its own SQLite file, syncing every commit. ADK's is
measured as it comes and in WAL mode, which wellkept uses. wellkept skips validating plain text,
calls and results a second time, so expect less of a lead with other parts, such as images.
"""

import argparse
import asyncio
import gc
import sqlite3
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from google.adk.events import Event, EventActions
from google.adk.sessions import Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types

import wellkept
from benchmarks.markdown_table import print_table
from wellkept.integrations.adk import WellkeptMemoryService, WellkeptSessionService

ADA = {"app_name": "benchmark", "user_id": "ada"}
REPEATS = 21


def said(number):
    text = f"Message {number} is about the delivery of order {number * 7919 % 10007} to Lisbon."
    author, role = ("agent", "model") if number % 2 else ("user", "user")
    return Event(author=author, content=types.Content(role=role, parts=[types.Part(text=text)]))


def event(number):
    """A turn is a question, a tool's call, its result with a change of state, and an answer."""
    made = said(number)
    if number % 4 == 1:
        made.content.parts = [types.Part.from_function_call(name="find", args={"order": number})]
    elif number % 4 == 2:
        made.content.parts = [types.Part.from_function_response(name="find", response={"ok": True})]
        made.actions = EventActions(state_delta={"order": number, "user:lookups": number})
    return made


async def timed(into, call):
    started = time.perf_counter()
    await call
    into.append((time.perf_counter() - started) * 1000)


async def compare_sessions(folder, events):
    """The services take turns, so that a busy machine slows them alike. Each commit is synced."""
    with closing(sqlite3.connect(folder / "wal.db")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    services = {
        "wellkept": WellkeptSessionService(folder / "ours.db"),
        "ADK": SqliteSessionService(str(folder / "adk.db")),
        "ADK, file in WAL mode": SqliteSessionService(str(folder / "wal.db")),
    }
    loads = {f"Load {events:,} events": None, "Load the last 10": 10}
    times = defaultdict(lambda: defaultdict(list))
    sessions = {name: await s.create_session(**ADA, session_id="s") for name, s in services.items()}
    for number in range(events):
        for name, service in services.items():
            append = service.append_event(sessions[name], event(number))
            await timed(times["Append an event"][name], append)
    for label, last in list(loads.items()) * REPEATS:
        for name, service in services.items():
            config = GetSessionConfig(num_recent_events=last)
            gc.collect()  # So that none pays for the garbage of the one before.
            await timed(
                times[label][name], service.get_session(**ADA, session_id="s", config=config)
            )
    for service in services.values():
        await service.close()
    medians = {label: [median(row[name]) for name in services] for label, row in times.items()}
    print_table(
        ["Median ms", *services, "Faster than the better by"],
        [
            [label, *(f"{ms:.2f}" for ms in row), f"{min(row[1:]) / row[0]:.1f}×"]
            for label, row in medians.items()
        ],
    )


async def compare_turns(folder, events):
    """Each short session is new, so that it really has ten events."""
    times = defaultdict(list)

    async def filled(id, size):
        session = Session(id=id, **ADA, events=[said(number) for number in range(size)])
        await service.add_session_to_memory(session)
        return session

    with wellkept.connect(folder / "memory.db") as db:
        service = WellkeptMemoryService(db)
        long = await filled("long", events)
        for turn in range(REPEATS):
            for size, session in ((10, await filled(f"short {turn}", 10)), (events, long)):
                first = events + size + 2 * turn
                session.events += [said(first), said(first + 1)]
                await timed(times[size], service.add_session_to_memory(session))
    print_table(
        ["Saving a turn to memory", "Median ms"],
        [[f"in a session of {size:,} events", f"{median(ms):.2f}"] for size, ms in times.items()],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=1000)
    parser.add_argument("--folder", help="where to make the files; default: the temporary folder")
    options = parser.parse_args()
    gc.freeze()  # Collections needn't walk all of ADK's modules again and again.
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        asyncio.run(compare_sessions(Path(folder), options.events))
        asyncio.run(compare_turns(Path(folder), options.events))


if __name__ == "__main__":
    main()
