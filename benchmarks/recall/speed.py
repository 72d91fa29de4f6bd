"""How fast wellkept stores and recalls, beside its peers and beside a bare scan of its vectors.

python -m benchmarks.recall.speed peers [--size 10000]     beside mem0 and LangGraph's SqliteStore
python -m benchmarks.recall.speed scale [--size 100000]    one large space, with random vectors
python -m benchmarks.recall.speed crowd [--size 1000]      one small user among that many others

Messages are made up, of 20 words each, on SQLite. The systems take turns, and times are medians
that leave out embedding the query. Storing is timed until every vector is stored.
"""

import argparse
import itertools
import multiprocessing
import random
import resource
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.markdown_table import print_table
from benchmarks.recall.data import K, Model, vocabulary
from benchmarks.recall.systems import DIMENSIONS, SYSTEMS, Wellkept
from wellkept.providers.embedders import make_embedder

USER = "ada"
QUERIES = 40
CONVERSATION_LENGTH = 250
FILLERS = "I", "the", "a", "to", "and", "my", "was", "of", "it", "with"


class Talk:
    """Made-up messages of 20 words, half of them fillers and half drawn by Zipf's law."""

    def __init__(self):
        self._random = random.Random(0)
        self._words = vocabulary()
        self._weights = list(itertools.accumulate(1 / (n + 10) for n in range(len(self._words))))
        self._start = datetime(2024, 1, 1, tzinfo=UTC)
        self._minutes = itertools.count()

    def sentence(self, length):
        words = self._random.choices(self._words, cum_weights=self._weights, k=length // 2)
        return " ".join(f"{self._random.choice(FILLERS)} {word}" for word in words)

    def messages(self, count):
        return [
            {
                "role": ("user", "assistant")[turn % 2],
                "content": self.sentence(20) + self._random.choice("..?"),
                "at": self._start + timedelta(minutes=next(self._minutes)),
            }
            for turn in range(count)
        ]

    def conversations(self, size):
        for start in range(0, size, CONVERSATION_LENGTH):
            yield str(start), self.messages(min(CONVERSATION_LENGTH, size - start))

    def queries(self):
        return [f"What about {self.sentence(8)}?" for _ in range(QUERIES)]


class RandomVectors:
    name = "random"

    def embed(self, texts):
        generators = (np.random.default_rng(zlib.crc32(text.encode())) for text in texts)
        return [generator.standard_normal(DIMENSIONS, np.float32) for generator in generators]


class Prepared:
    """The real model, which has the vectors of the queries ready, so that they cost nothing."""

    name = Model.name

    def __init__(self, queries):
        self._model = make_embedder(self.name)
        self._ready = dict(zip(queries, self._model.embed(queries), strict=True))

    def embed(self, texts):
        return [self._ready[texts[0]]] if texts[0] in self._ready else self._model.embed(texts)


def milliseconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - started)


def taking_turns(jobs, inputs):
    """Each job's times for the inputs. Taking turns, they share whatever else the machine does."""
    times = {name: [] for name in jobs}
    for given in inputs:
        for name, job in jobs.items():
            times[name].append(milliseconds(job, given))
    return times


def peers(size, folder, url):
    talk = Talk()
    queries = talk.queries()
    model = Prepared(queries)
    with ExitStack() as stack:
        systems = {
            name: stack.enter_context(closing(SYSTEMS[name](model, folder, url)))
            for name in ("wellkept", "mem0", "langgraph")
        }
        adding = {name: lambda c, s=system: s.add(USER, *c) for name, system in systems.items()}
        adding["the model alone"] = lambda c: model.embed([m["content"] for m in c[1]])
        stored = taking_turns(adding, talk.conversations(size))
        searching = {
            name: lambda q, s=system: s.search(USER, q) for name, system in systems.items()
        }
        searched = taking_turns(searching, queries)
    rows = [
        [
            name,
            f"{1000 * size / sum(times):.0f}",
            f"{median(searched[name]):.1f}" if name in searched else "",
        ]
        for name, times in stored.items()
    ]
    print_table([f"{size:,} messages", "Stored a second", "Recall, model aside (ms)"], rows)


def scale(size, folder, url):
    with closing(Wellkept(RandomVectors(), folder, url)) as system:
        for conversation in Talk().conversations(size):
            system.add(USER, *conversation)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
        rows = fresh_process.submit(_recall_at_scale, size, folder, url).result()
    print_table([f"{size:,} messages in one space", ""], rows)


def _recall_at_scale(size, folder, url):
    talk = Talk()
    queries = talk.queries()
    make_embedder(Model.name).embed(queries)  # So that the model's memory is counted.
    with closing(Wellkept(RandomVectors(), folder, url)) as system:

        def recall(query):
            system.search(USER, query)

        first = milliseconds(recall, queries[0])
        after_writes = []
        for query in queries:
            system.add(USER, "new", talk.messages(1))
            after_writes.append(milliseconds(recall, query))
        peak = _peak_megabytes()

        matrix = np.random.default_rng(0).random((size, DIMENSIONS), np.float32)
        jobs = {"recall": recall, "scan": lambda _: np.argpartition(matrix @ matrix[0], -K)[-K:]}
        times = {name: median(all) for name, all in taking_turns(jobs, talk.queries()).items()}
    return [
        ["Bare float32 scan (ms)", f"{times['scan']:.1f}"],
        ["Recall, model aside (ms)", f"{times['recall']:.1f}"],
        ["Recall over scan", f"{times['recall'] / times['scan']:.2f}"],
        ["Recall right after a write (ms)", f"{median(after_writes):.1f}"],
        ["First recall of a process (ms)", f"{first:.0f}"],
        ["Peak memory, with the model (MB)", f"{peak:.0f}"],
    ]


def _peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6  # Linux counts in KiB.


def crowd(size, folder, url):
    talk = Talk()
    own = talk.messages(100)
    (folder / "alone").mkdir()
    with (
        closing(Wellkept(RandomVectors(), folder / "alone")) as alone,
        closing(Wellkept(RandomVectors(), folder)) as crowded,
    ):
        for other in range(size):
            crowded.add(f"other-{other}", "talk", talk.messages(100))
        jobs = {}
        for name, system in {"Alone": alone, f"Among {size:,} others": crowded}.items():
            system.add(USER, "talk", own)
            jobs[name] = lambda query, s=system: s.search(USER, query)
        times = taking_turns(jobs, talk.queries())
    rows = [[name, f"{first:.1f}", f"{median(rest):.1f}"] for name, (first, *rest) in times.items()]
    print_table(["A user with 100 messages", "First recall (ms)", "Later recalls (ms)"], rows)


def main():
    benchmarks = {"peers": (peers, 10_000), "scale": (scale, 100_000), "crowd": (crowd, 1000)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("--size", type=int)
    parser.add_argument("--db", help="for peers and scale, an empty database in place of a file")
    arguments = parser.parse_args()
    run, size = benchmarks[arguments.benchmark]
    with tempfile.TemporaryDirectory() as folder:
        run(arguments.size or size, Path(folder), arguments.db)


if __name__ == "__main__":
    main()
