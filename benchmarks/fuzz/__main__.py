"""Whether awkward text gets only our errors, at a cost that is linear in its length.

python -m benchmarks.fuzz [--seed 1] [--shapes 200] [--size 4000]
"""

import argparse
import faulthandler
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import wellkept
from benchmarks.fuzz import cases

GROWTH = 4
# Linear cost grows by 4 and quadratic by 16.
MOST_GROWTH = 9
NOISE_SECONDS = 0.02
CAP_SECONDS = 60
CAP_BYTES = 2 * 2**30


def seconds(target, text):
    faulthandler.dump_traceback_later(CAP_SECONDS, exit=True)  # It needs no GIL.
    started = time.process_time()
    cases.attempt(target, text)
    return time.process_time() - started


def fault(target, shape, size):
    small, large = cases.text_of(shape, size), cases.text_of(shape, GROWTH * size)
    try:
        if seconds(target, large) < NOISE_SECONDS:
            return None
        for _ in range(3):  # Growth that is real shows each time. The ends defeat caches.
            small, large = f"{small}x", f"{large}x"
            before, after = seconds(target, small), seconds(target, large)
            if after < MOST_GROWTH * before:
                return None
    except Exception as error:  # noqa: BLE001
        return repr(error)[:200]
    return f"{before:.3f} s grew to {after:.3f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shapes", type=int, default=200)
    parser.add_argument("--size", type=int, default=4000)
    options = parser.parse_args()

    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    rng, faults = random.Random(options.seed), 0
    shapes = cases.KNOWN + [("", unit) for unit in cases.NEAR_SECRETS]
    shapes += [cases.random_shape(rng) for _ in range(options.shapes)]
    with tempfile.TemporaryDirectory() as folder:
        for shape in shapes:
            with wellkept.connect(":memory:", embedder="none") as db:
                targets = cases.targets(db, Path(folder))
                for name, target in targets.items():
                    if found := fault(target, shape, options.size):
                        faults += 1
                        print(f"{name}, {shape!a}: {found}", flush=True)
    print(f"{len(shapes)} shapes of text in {len(targets)} places: {faults} faults")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
