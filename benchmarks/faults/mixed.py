"""Seeded faults of every sort, one after another, under one process that is never restarted.

A dictionary models the store. A write that was acknowledged must be there, one that was refused
must not, and any other must be there whole or not at all, and then stay as it was first seen.
"""

import asyncio
import os
import signal
import threading
import time
from collections import Counter, defaultdict
from itertools import product
from random import Random
from unittest.mock import patch

import wellkept
from benchmarks.faults.trial import FAILED, Trial
from benchmarks.faults.writes import KINDS, USER, Letters, Write, mixed_writes, some_text
from tests.support.faults import interrupted
from wellkept import limits
from wellkept.common.cancellation import in_thread

KEYS = ["a", "b", "c"]
WEIGHTS = {
    "SQLite": {"kill": 20, "cancellation": 39, "ctrl_c": 39, "restore": 2},
    "Postgres": {
        "kill": 10,
        "cancellation": 42,
        "ctrl_c": 32,
        "cut": 13,
        "silence": 2.3,
        "restart": 0.3,
        "restore": 0.4,
    },
}
FAULTS_BETWEEN_COMPARISONS = 25
LANDED, REFUSED, UNKNOWN = "landed", "refused", "unknown"


class Erase:
    kind = "erase"

    def apply(self, db):
        db.erase(USER)


def changes_of(write):
    if write.kind == "erase":
        return {(kind, key): None for kind, key in product(KINDS, KEYS) if kind != "procedure"}
    return {(write.kind, write.key): write.text}


class Mixed:
    """Each fault is a method, which returns whether it struck before its write had ended."""

    def __init__(self, site, seed):
        self.site, self.random = site, Random(seed)
        self.trial = Trial(f"Mixed, on {site.name}", "Nothing was changed|outcome .* is unknown")
        self.struck = Counter()
        self.model = dict.fromkeys(product(KINDS, KEYS))
        self._writes = mixed_writes(Random(seed), KEYS)
        self._backed_up, self._last_changed = None, []
        # By kind: how long its last write took, and how many chances it gave Ctrl+C.
        self._seconds, self._chances = defaultdict(lambda: 0.01), defaultdict(lambda: 10**9)

    def run(self, count, first=()):
        """Inject the `first` faults, and then random ones up to `count`."""
        weights, due = WEIGHTS[self.site.name], list(first)
        with wellkept.connect(self.site.url, embedder=Letters()) as self.db:
            self._back_up()
            while self.trial.faults < count:
                fault = due[0] if due else self.random.choices([*weights], weights.values())[0]
                if getattr(self, fault)(self._next_write()):
                    due = due[1:]
                    self.struck[fault] += 1
                    self.trial.faults += 1
                    self._write(self._next_write())  # The next call must work.
                    if self.trial.faults % FAULTS_BETWEEN_COMPARISONS == 0:
                        self._compare_with_newcomer()
            self._compare_with_newcomer()
            self._verify(self.db, self.model)
        self.trial.verify_recovery(self.site.url)
        self.trial.remark = ", ".join(f"{name} {n:,}" for name, n in self.struck.most_common())
        return self.trial

    def kill(self, write):
        """A forked child writes until a timer's signal ends it, with no chance to tidy up."""
        # A child can't use a sandbox that its parent started.
        writes = [write, *(self._next_write() for _ in range(5))]
        writes = [one for one in writes if one.kind != "procedure"]
        delay = self.random.uniform(1e-4, 2 * self._seconds["note"])
        (acks, pipe), since = os.pipe(), time.time()
        if not (child := os.fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                self.db.users()  # So that it dies writing, not connecting.
                signal.setitimer(signal.ITIMER_REAL, delay)
                for one in writes:
                    one.apply(self.db)
                    os.write(pipe, b".")
            finally:
                os._exit(0)
        os.close(pipe)
        was_killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        with os.fdopen(acks, "rb") as file:
            done = len(file.read())
        self.site.outwait(since)
        self.trial.expect(was_killed or done == len(writes), "A child's write failed")
        for one in writes[:done]:
            self._record(changes_of(one), acknowledged=True)
        if done < len(writes):
            self._settle(writes[done], UNKNOWN)
        return done < len(writes)

    def cancellation(self, write):
        started, ended = threading.Event(), threading.Event()

        def work():
            started.set()
            try:
                write.apply(self.db)
            finally:
                ended.set()

        async def cancel():
            task = asyncio.ensure_future(in_thread(work))
            await asyncio.sleep(0)
            started.wait()
            ended.wait(self.random.uniform(0, self._seconds[write.kind]))
            struck = not ended.is_set()
            task.cancel()
            await asyncio.wait([task])
            self._settle(write, UNKNOWN if struck else LANDED)  # While the worker may still run.
            return struck

        struck = asyncio.run(cancel())
        ended.wait()
        self._verify(self.db, changes_of(write))
        return struck

    def ctrl_c(self, write):
        at = self.random.randint(1, self._chances[write.kind])
        result = self.trial.attempt(interrupted, lambda: write.apply(self.db), at)
        self._kept = result  # As a terminal keeps its last exception.
        if isinstance(result, int):
            self._chances[write.kind] = result
        elif self.random.random() < 0.1:
            self._chances[write.kind] = 10**9  # Count them again, lest the late ones be missed.
        self._settle(write, LANDED if isinstance(result, int) else UNKNOWN)
        return isinstance(result, KeyboardInterrupt)

    def cut(self, write):
        return self._during(write, self.site.network.cut)

    def silence(self, write):
        with patch.object(limits, "SILENCE_SECONDS", 0.1):
            return self._during(write, self.site.network.silence)

    def restart(self, write):
        return self._during(write, self.site.restart)

    def restore(self, write):
        self._write(self._next_write())  # Something to lose, and caches that know of it.
        self.db.memory(USER).recall("Ada")
        self.site.restore(self.random)
        self._record(self._backed_up)
        if self.random.random() < 0.5:  # So that versions rise again before the caches look.
            self._write(write)
        self._compare_with_newcomer()
        self._verify(self.db, self.model)
        self._back_up()
        return True

    def _during(self, write, fault):
        network = self.site.network
        network.plan(fault, after=self.random.randrange(6))
        outcome = LANDED
        if self.trial.attempt(write.apply, self.db) is FAILED:
            outcome = UNKNOWN if "unknown" in self.trial.last else REFUSED
        if struck := not network.call_off():
            network.cut()
            self.site.outwait(0)
        self._settle(write, outcome)
        return struck

    def _next_write(self):
        return Erase() if self.random.random() < 0.01 else next(self._writes)

    def _write(self, write):
        started = time.monotonic()
        landed = self.trial.attempt(write.apply, self.db) is not FAILED
        self._seconds[write.kind] = min(time.monotonic() - started, 0.05)
        self.trial.expect(landed, "A write failed with no fault in its way")
        self._verify(self.db, [key for key in self._last_changed if key not in changes_of(write)])
        self._settle(write, LANDED if landed else UNKNOWN)

    def _settle(self, write, outcome):
        """Hold the store to what the outcome allows, and go on from what it has."""
        after = changes_of(write)
        before = {key: self.model[key] for key in after}
        found = {(kind, key): KINDS[kind].read(self.db, key) for kind, key in after}
        if found not in {LANDED: [after], REFUSED: [before], UNKNOWN: [before, after]}[outcome]:
            self.trial.lose(f"A write that {outcome} left {found!r:.200}")
        self._record(found, acknowledged=outcome == LANDED)
        self._last_changed = list(after)

    def _record(self, changes, *, acknowledged=False):
        self.model |= changes
        self.trial.allowed |= {key: {text} for key, text in self.model.items()}
        self.trial.acknowledged += acknowledged

    def _verify(self, db, keys):
        if keys:
            self.trial.verify(db, list(keys))

    def _compare_with_newcomer(self):
        def answers(db):
            hits = db.memory(USER).recall(query, k=50)
            return {(hit.id, hit.text, round(hit.score, 4)) for hit in hits}

        query = " ".join(["Ada", *(text.split()[0] for text in self.model.values() if text)])
        with wellkept.connect(self.site.url, embedder=Letters()) as newcomer:
            if answers(self.db) != answers(newcomer):
                self.trial.lose("A newly opened store recalls otherwise")
            self._verify(newcomer, self.random.sample(sorted(self.model), 5))

    def _back_up(self):
        # A SQLite file that is copied over with its own bytes has not changed, and keeps its log.
        self._write(Write("note", KEYS[0], some_text(self.random, 5)))
        self.site.back_up(self.db)
        self._backed_up = dict(self.model)
