"""Recall in one large Postgres space: from its indexes, beside loading all of it.

python -m benchmarks.large_space [DATA.json ...] [--memories 100000] [--cache FILE]

Given data sets, each clause of their messages is a memory, their questions are asked, and the
default model embeds both. Without any, texts and vectors are made up.

Each way of searching is forced in turn, and the model's time is left out. A loaded space is quicker
once it is in memory, but every process pays to load and hold it. The limit between the two ways is
set near where one load costs as much as ten indexed queries.
"""

import argparse
import itertools
import multiprocessing
import random
import re
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean, median

import wellkept
from benchmarks.load.data import (
    TopicModel,
    add_postgres_argument,
    isolated_database,
    made_up_text,
    milliseconds,
)
from benchmarks.markdown_table import print_table
from benchmarks.recall.data import Model, histories
from tests.support.postgres import run_sql
from wellkept import limits

CLAUSE_END = re.compile(r"(?<=[.!?,;:])\s+|\n+|\s+(?=(?:and|to|for|that)\s)")
# Either way of searching is forced, so that they can be compared at any size.
LOADED_SPACE_BYTES = {"Indexed": 0, "Loaded": 2**60}
NEW_PROCESSES = 5
INDEX_BYTES = "SELECT sum(pg_relation_size(oid)) FROM pg_class WHERE starts_with(relname, 'large_')"


def real_conversations(paths):
    seen = set()
    for history in (history for path in paths for history in histories(path)):
        for conversation in history["conversations"]:
            messages = []
            for message in conversation["messages"]:
                said = {name: message.get(name) for name in ("role", "name", "at")}
                for words in map(str.split, CLAUSE_END.split(message["content"])):
                    if len(words) >= 3 and (clause := " ".join(words)) not in seen:
                        seen.add(clause)
                        messages.append(said | {"content": clause})
            yield messages


def made_up_conversations(dice):
    while True:
        yield [{"role": "user", "content": made_up_text(dice)} for _ in range(500)]


def model_for(options):
    return Model(options.cache) if options.data else TopicModel(options.dimensions)


def fill(memory, options):
    """Store the memories. Returns their number, and the questions to ask."""
    dice, stored = random.Random(0), 0
    if options.data:
        conversations = real_conversations(options.data)
        every = (history for path in options.data for history in histories(path))
        questions = [asked["question"] for history in every for asked in history["questions"]]
    else:
        conversations = made_up_conversations(dice)
        questions = [made_up_text(dice, 5) for _ in range(options.questions)]
    for number, messages in enumerate(conversations):
        stored += len(memory.conversation(str(number)).add(messages[: options.memories - stored]))
        if stored == options.memories:
            break
    return stored, dice.sample(questions, min(options.questions, len(questions)))


class Timed:
    """An embedder that counts the time that it takes."""

    def __init__(self, model):
        self._model, self.name, self.seconds = model, model.name, 0.0

    def embed(self, texts):
        started = time.perf_counter()
        vectors = self._model.embed(texts)
        self.seconds += time.perf_counter() - started
        return vectors


def ask(url, options, way, questions):
    """The hits for each question, and the seconds that each took but for the model."""
    limits.LOADED_SPACE_BYTES = LOADED_SPACE_BYTES[way]
    model, hits, seconds = Timed(model_for(options)), [], []
    with wellkept.connect(url, embedder=model) as db:
        for question in questions:
            started, model.seconds = time.perf_counter(), 0.0
            hits.append({hit.id for hit in db.memory("ada").recall(question)})
            seconds.append(time.perf_counter() - started - model.seconds)
    return hits, seconds


def in_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(ask, *arguments).result()


def compare(url, options, questions):
    firsts = {way: [] for way in LOADED_SPACE_BYTES}
    for question, way in itertools.product(questions[:NEW_PROCESSES], firsts):
        firsts[way] += in_new_process(url, options, way, [question])[1]
    answers = {way: in_new_process(url, options, way, questions) for way in firsts}
    rows = []
    for way, (hits, seconds) in answers.items():
        pairs = zip(hits, answers["Loaded"][0], strict=True)
        found = mean(len(ours & right) / len(right) for ours, right in pairs)
        later = milliseconds(seconds[1:]), milliseconds(seconds[1:], 95)
        rows.append([way, f"{found:.1%}", milliseconds(firsts[way]), *later])
    header = ["Space", "Of the loaded top ten", "First query ms", "Later p50 ms", "Later p95 ms"]
    print_table(header, rows)
    sooner = median(firsts["Loaded"]) / median(firsts["Indexed"])
    print(f"\nA new process answers {sooner:.1f} times sooner from the indexes.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", type=Path, help="data sets, as JSON files")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--dimensions", type=int, default=384, help="of the made-up vectors")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    add_postgres_argument(parser)
    options = parser.parse_args()
    limits.LOADED_SPACE_BYTES = LOADED_SPACE_BYTES["Indexed"]
    with isolated_database(options.postgres) as url:
        with wellkept.connect(url, embedder=model_for(options)) as db:
            stored, questions = fill(db.memory("ada"), options)
            started = time.perf_counter()
            db.reindex()
            built = time.perf_counter() - started
        compare(url, options, questions)
        [(size,)] = run_sql(url, INDEX_BYTES)
    print(
        f"{stored:,} memories, {len(questions)} questions. The indexes took {built:.0f} s to "
        f"build, and {size / stored:,.0f} bytes for each memory."
    )
