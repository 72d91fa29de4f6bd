"""Kills, interruptions, restores, a full disk, damage and a broken model: is anything lost?

python -m benchmarks.faults [--faults 10000] [--seed 0] [--pages 200] [--only full ...]

Exits with 1 if an acknowledged write is lost, or if a fault gives anything but an error of ours
that names it. For Linux and macOS.

Writes of eleven kinds are checked against a model: an acknowledged write is there, a refused one
isn't, and any other is whole or absent and stays so. After each restore and every 25 faults, a
newly opened store must recall the same. A full disk is a small tmpfs, or a limit on file size where
mounting is not allowed. Damage overwrites the header, cuts the file short, or replaces each page in
turn.
"""

import argparse
import itertools
import multiprocessing
import os
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random

import pydantic_monty  # noqa: F401  (Loaded once, for every child.)

import wellkept
from benchmarks.faults.mixed import Mixed
from benchmarks.faults.sites import SqliteSite, postgres_site
from benchmarks.faults.trial import FAILED, Trial
from benchmarks.faults.writes import USER, Letters, one_of_each
from wellkept import limits
from wellkept.common.settings import DEFAULT_MODEL
from wellkept.items.status import store_status
from wellkept.providers import model_files

DISK_BYTES = 6 * limits.MIB
PAGE_BYTES = 4096
FORKING = multiprocessing.get_context("fork")


def mixed_on_sqlite(folder, count, seed):
    return Mixed(SqliteSite(folder), seed).run(count)


def mixed_on_postgres(folder, count, seed):
    with postgres_site() as site:
        return Mixed(site, seed).run(count)


@contextmanager
def small_disk(folder):
    """Yields what stands for the disk, and a function that makes room on it."""
    mount = ["mount", "-t", "tmpfs", "-o", f"size={2 * DISK_BYTES}", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode == 0:
        try:
            (ballast := folder / "ballast").write_bytes(bytes(DISK_BYTES))
            yield "a tmpfs", ballast.unlink
        finally:
            subprocess.run(["umount", "-l", folder], check=True)
    else:
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (DISK_BYTES, usual[1]))
        try:
            yield "a file-size limit", lambda: resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def full_disk(folder):
    trial = Trial("A full disk", "is full|space left|too large")
    random, url = Random(0), folder / "store.db"
    with small_disk(folder) as (trial.remark, make_room):
        with wellkept.connect(url, embedder=Letters()) as db:
            for key in map(str, itertools.count()):
                done = [trial.write(db, write) for write in one_of_each(random, key, words=400)]
                trial.faults += done.count(False)
                if not any(done):
                    break
            trial.verify(db)
            trial.attempt(db.memory(USER).context, "anything", conversation="0")
            trial.attempt(db.erase, "someone else")
            trial.attempt(db.backup, folder / "copy.db")
            trial.attempt(db.export, folder / "copy.jsonl")
        if (db := trial.attempt(wellkept.connect, url, embedder="none")) is not FAILED:
            with db:
                trial.verify(db)
        make_room()
        trial.verify_recovery(url)
    return trial


def locked_file(folder):
    trial, random, url = Trial("A locked file", "stayed locked"), Random(0), folder / "store.db"
    limits.LOCK_WAIT_SECONDS = 0.5
    with wellkept.connect(url, embedder=Letters()) as db, closing(sqlite3.connect(url)) as other:
        for write in one_of_each(random, "key"):
            trial.write(db, write)
        other.execute("BEGIN IMMEDIATE")
        for write in one_of_each(random, "key"):
            trial.faults += 1
            trial.expect(not trial.write(db, write), f"A {write.kind} was written past the lock")
        trial.verify(db)
    with closing(sqlite3.connect(url)) as other:  # This lock shuts out readers too.
        other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        trial.faults += 1
        trial.expect(trial.attempt(wellkept.connect, url) is FAILED, "It opened past the lock")
    trial.verify_recovery(url)
    return trial


def damaged_copies(whole, pages, random):
    yield b"x" * 100 + whole[100:]
    yield from (whole[:length] for length in (50, PAGE_BYTES, len(whole) // 2, len(whole) - 1000))
    starts = range(0, len(whole), PAGE_BYTES)
    for start in random.sample(starts, min(pages, len(starts))):
        for page in bytes(PAGE_BYTES), random.randbytes(PAGE_BYTES):
            yield whole[:start] + page + whole[start + PAGE_BYTES :]


def damaged_file(folder, pages):
    """Each read must give what was written, or say that the file is damaged."""
    trial, random = Trial("A damaged file", "is damaged|not a wellkept database"), Random(0)
    with wellkept.connect(url := folder / "store.db", embedder="none") as db:
        for write in [*one_of_each(random, "short"), *one_of_each(random, "long", words=600)]:
            trial.write(db, write)
    for content in damaged_copies(url.read_bytes(), pages, random):
        trial.faults += 1
        (copy := folder / "damaged.db").write_bytes(content)
        if (db := trial.attempt(wellkept.connect, copy, embedder="none")) is not FAILED:
            with db:
                trial.verify(db, may_fail=True)
                trial.attempt(db.memory(USER).remember, "One more")
                trial.attempt(db.export, folder / "rescued.jsonl")
                trial.attempt(store_status, db._store)
    return trial


def broken_model(folder, name, damages):
    """Writes land and are found by keyword. Once the model is whole, they get their vectors."""
    trial = Trial(name, "no embedding model in|embedding model .* is damaged")
    files = model_files.locate(DEFAULT_MODEL)
    whole = {"model.onnx": files.graph, "tokenizer.json": files.folder / model_files.TOKENIZER}
    for number, (file, damage) in enumerate(itertools.product(whole, damages)):
        trial.faults += 1
        (model := folder / str(number)).mkdir()
        for its_name, source in whole.items():
            shutil.copy(source, model / its_name)
        damage(model / file)
        trial.allowed, heard = {}, trial.messages.total()
        with wellkept.connect(model / "store.db", embedder=model) as db:
            for write in one_of_each(Random(number), "key"):
                trial.expect(trial.write(db, write), f"No {write.kind} was written")
            trial.verify(db)
            trial.expect(trial.messages.total() == heard + 1, "There was not exactly one warning")
            trial.expect(trial.attempt(db.reindex) is FAILED, "reindex did not fail")
            note = db.memory(USER).remember("Allergic to peanuts")
            shutil.copy(whole[file], model / file)
            deadline = time.monotonic() + 120  # A failure that was slow pauses the model.
            while not (hits := db.memory(USER).recall("food")) and time.monotonic() < deadline:
                time.sleep(0.5)
            trial.expect(hits and hits[0].id == note.id, "Nothing was found by meaning afterwards")
    return trial


def empty(file):
    os.truncate(file, 0)


def halve(file):
    os.truncate(file, file.stat().st_size // 2)


def scramble(file):
    file.write_bytes(Random(0).randbytes(100_000))


def report(trials, scratch):
    print("| Fault | Times | Writes acknowledged | Lost or wrong | Unclear failures | |")
    print("| --- | --- | --- | --- | --- | --- |")
    for t in trials:
        cells = t.name, t.faults, f"{t.acknowledged:,}", t.lost, t.unclear.total(), t.remark
        print("|", " | ".join(map(str, cells)), "|")
    for trial in trials:
        said = [*trial.messages, *(f"UNCLEAR: {what}" for what in trial.unclear)]
        if said:
            print(f"\n{trial.name}:\n")
        for message in dict.fromkeys(re.sub(rf"{scratch}/\w+(/\d+)?", "…", m) for m in said):
            print("-", message)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--faults", type=int, default=10_000, help="mixed ones, half on each database"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the mixed faults")
    parser.add_argument("--pages", type=int, default=200, help="the most pages to damage, in turn")
    parser.add_argument("--only", nargs="+", metavar="FAULT", help="such as sqlite, or damaged")
    given = parser.parse_args()
    faults = {
        "sqlite": partial(mixed_on_sqlite, count=given.faults // 2, seed=given.seed),
        "postgres": partial(mixed_on_postgres, count=given.faults // 2, seed=given.seed),
        "full": full_disk,
        "locked": locked_file,
        "damaged": partial(damaged_file, pages=given.pages),
        "missing": partial(broken_model, name="A missing model", damages=[os.remove]),
        "corrupt": partial(broken_model, name="A corrupt model", damages=[empty, halve, scramble]),
    }
    if not faults.keys() >= set(given.only or ()):
        parser.error(f"--only takes {', '.join(faults)}")
    with tempfile.TemporaryDirectory() as scratch:
        trials = []
        for name in given.only or faults:
            (folder := Path(scratch, name)).mkdir()
            with ProcessPoolExecutor(1, FORKING) as apart:  # So that no fault outlasts its trial.
                trials.append(apart.submit(faults[name], folder).result())
    report(trials, scratch)
    sys.exit(any(trial.lost or trial.unclear for trial in trials))


if __name__ == "__main__":
    main()
