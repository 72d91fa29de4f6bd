"""Input past each limit, handed to the product in a process whose memory is capped. Linux only.

python -m benchmarks.limits [WORD] [--each]

WORD picks the cases whose limit or way in has it. Needs Valkey or Redis on PATH, and
`npm ci` in tests/emulators. Exits with 1 on any miss.

Each input is just past its limit, far past it, or of an awkward shape. Each trial has its own
process, whose RLIMIT_DATA is its footprint plus the case's cap. It misses if the refusal is not the
documented one, if it passes its cap or CPU time, or if the store has changed. The sandbox's worker
has its own limits, and is not counted. Cloudflare is Miniflare, and the LLM is a stand-in.
"""

import argparse
import gc
import multiprocessing
import os
import re
import resource
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from benchmarks.limits.cases import CASES, Bench, Case
from benchmarks.markdown_table import print_table
from tests.support.key_values import Cloudflare, RedisServer
from wellkept.limits import KIB, MIB

WALL_SECONDS = 60
COLUMNS = ("Limit", "Ways in", "Inputs", "Refused with", "CPU s", "Extra MiB", "Cap MiB")


class Trial(NamedTuple):
    case: Case
    shape: str
    #: How it ended: a class or a status, a colon, and the message.
    answer: str
    seconds: float = 0.0
    memory: int = 0
    unchanged: bool = True

    @property
    def misses(self):
        checks = {
            f"ended with {self.answer[:200]}": re.match(self.case.refusal, self.answer, re.DOTALL),
            f"took {self.seconds:.1f} s": self.seconds <= self.case.seconds,
            f"took {self.memory // MIB} MiB": self.memory <= self.case.cap,
            "changed the store": self.unchanged,
        }
        return [miss for miss, passed in checks.items() if not passed]


def footprint(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * KIB


def capped(call, cap):
    """How the call ends, its CPU seconds, and the most memory that it adds to the process."""
    gc.freeze()  # The input is the caller's, and so is the collector's work on it.
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    resident, uncapped = footprint("VmRSS"), resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (footprint("VmData") + cap, uncapped[1]))
    started = time.process_time()
    try:
        answer = call()
    except Exception as error:  # noqa: BLE001  Its class is what is being measured.
        answer = f"{type(error).__name__}: {error}"
    seconds = time.process_time() - started
    resource.setrlimit(resource.RLIMIT_DATA, uncapped)
    answer = answer if isinstance(answer, str) else "no refusal"
    return answer[:1000], seconds, footprint("VmHWM") - resident


def measure(case, shape, folder, urls, pipe):
    signal.alarm(WALL_SECONDS)
    os.chdir(folder)
    with ExitStack() as stack:
        bench = Bench(stack, urls)
        call = case.prepare(bench, case.inputs[shape]())
        before = bench.contents()
        measured = capped(call, case.cap)
        pipe.send((*measured, case.stores or bench.contents() == before))


def trial(case, shape, urls):
    forking = multiprocessing.get_context("fork")
    ours, theirs = forking.Pipe()
    with tempfile.TemporaryDirectory() as folder:
        child = forking.Process(target=measure, args=(case, shape, folder, urls, theirs))
        child.start()
        child.join()
    return Trial(case, shape, *(ours.recv() if ours.poll() else [f"Exit: {child.exitcode}"]))


def require_a_real_cap():
    greedy = Case("", "", lambda _, size: lambda: bytearray(size), {"": lambda: 256 * MIB})
    if not trial(greedy, "", {}).answer.startswith("MemoryError"):
        sys.exit("This system does not enforce RLIMIT_DATA.")


def row(trials):
    """The worst of each figure."""
    return [
        f"`{trials[0].case.limit}`",
        len({one.case.way for one in trials}),
        len(trials),
        ", ".join(dict.fromkeys(one.answer.partition(":")[0] for one in trials)),
        f"{max(one.seconds for one in trials):.2f}",
        f"{max(one.memory for one in trials) // MIB:,}",
        f"{max(one.case.cap for one in trials) // MIB:,}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--each", action="store_true", help="print every trial")
    options = parser.parse_args()
    gc.freeze()
    require_a_real_cap()
    by_limit, missed = {}, 0
    with RedisServer() as redis, Cloudflare() as cloudflare:
        os.environ.update(cloudflare.environment)
        urls = {"redis": redis.url, "kv": cloudflare.kv_url, "d1": cloudflare.d1_url}
        for case in (case for case in CASES if options.word in f"{case.limit} {case.way}"):
            for shape in case.inputs:
                by_limit.setdefault(case.limit, []).append(one := trial(case, shape, urls))
                missed += bool(one.misses)
                if one.misses or options.each:
                    said = "MISS: " + "; ".join(one.misses) if one.misses else one.answer[:100]
                    cost = f"{one.seconds:.2f} s, {one.memory // MIB} MiB"
                    print(f"{case.limit}, {case.way}, {shape}: {cost}, {said}", flush=True)
    print_table(COLUMNS, map(row, by_limit.values()))
    print(f"{sum(map(len, by_limit.values()))} trials, {missed} missed")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
