"""The judge of one fault: it keeps what was acknowledged, and holds the store to that."""

import re
import sys
import traceback
import warnings
from collections import Counter
from random import Random

import wellkept
from benchmarks.faults.writes import KINDS, USER, one_of_each

FAILED = object()


class Trial:
    """One fault: what the store must hold, what it said, and what went wrong."""

    def __init__(self, name, cause="(?!)"):
        self.name = name
        self.cause = cause  # What every error and warning has to match.
        self.allowed = {}  # By kind and key: the texts of which the store must hold one.
        self.faults = self.acknowledged = self.lost = 0
        self.messages, self.unclear = Counter(), Counter()
        self.remark = self.last = ""

    def attempt(self, call, *arguments, **options):
        """The call's result, or FAILED."""
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", wellkept.WellkeptWarning)
            try:
                result = call(*arguments, **options)
            except Exception as error:  # noqa: BLE001
                self.hear(error)
                result = FAILED
        for warning in warned:
            if warning.category is wellkept.WellkeptWarning:
                self.hear(warning.message)
        return result

    def hear(self, error):
        self.last = f"{type(error).__name__}: {error}"
        ours = isinstance(error, wellkept.WellkeptError | wellkept.WellkeptWarning)
        if ours and re.search(self.cause, str(error)):
            self.messages[self.last] += 1
        else:
            self.unclear["".join(traceback.format_exception(error, limit=-4))] += 1

    def expect(self, condition, otherwise):
        if not condition:
            self.unclear[otherwise] += 1

    def write(self, db, write):
        """Says whether it was acknowledged."""
        done = self.attempt(write.apply, db) is not FAILED
        if done:
            self.acknowledge(write)
        else:
            self.allow(write, landed="unknown" in self.last)
        return done

    def acknowledge(self, write):
        self.acknowledged += 1
        self.allowed[write.kind, write.key] = {write.text}

    def allow(self, write, *, landed=True):
        texts = self.allowed.setdefault((write.kind, write.key), {None})
        if landed:
            texts.add(write.text)

    def verify(self, db, only=None, *, may_fail=False):
        """Each key holds what it should, and keyword recall finds it."""
        for kind, key in only or self.allowed:
            text = self.attempt(KINDS[kind].read, db, key)
            if text is FAILED:
                self.lost += not may_fail
            elif text not in self.allowed[kind, key]:
                self.lose(f"The {kind} {key} holds {text!r:.60}")
            elif text and KINDS[kind].recalled:
                word = text.split()[0]
                hits = self.attempt(db.memory(USER).recall, word, kinds=[kind])
                if hits is FAILED:
                    self.lost += not may_fail
                elif not any(word in hit.text for hit in hits):
                    self.lose(f"The {kind} {key} is not recalled")

    def lose(self, what):
        self.lost += 1
        print(f"{self.name}: {what}", file=sys.stderr)

    def verify_recovery(self, url):
        """Once the fault is over, the store is whole and takes writes."""
        with wellkept.connect(url, embedder="none") as db:
            for write in one_of_each(Random(0), "afterwards"):
                self.expect(self.write(db, write), f"No {write.kind} could be written afterwards")
            self.verify(db)
            self.expect(not (found := db._store.storage.examine().problems), str(found))
