"""How often a saved procedure is found from another wording, and how sure `same_request` is.

python -m benchmarks.reuse reuse.json [--asks 100]

The file is {"saved": [request], "asked": [{"request", "same_as": a saved request or null}]}.
"""

import argparse
import json
from pathlib import Path

import wellkept
from benchmarks.markdown_table import print_table

# For comparison: calling it the same request wherever the cosine is at least this.
THRESHOLDS = (0.90, 0.95)


def precision_and_recall(searches, is_same):
    marked = [(wanted, found[0]) for wanted, found in searches if found and is_same(found[0])]
    right = sum(match.procedure.request == wanted for wanted, match in marked)
    return share(right, len(marked)), share(right, sum(bool(wanted) for wanted, _ in searches))


def about(saved, searches):
    """The searches that reword one of these requests, or reword none and find one first."""
    return [(w, found) for w, found in searches if (w or found[0].procedure.request) in saved]


def share(part, whole):
    return f"{part / whole:.1%} ({part} of {whole})" if whole else "-"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--asks", type=int, help="use only the first so many")
    options = parser.parse_args()
    data = json.loads(options.data.read_text(encoding="utf-8"))
    with wellkept.connect(":memory:") as db:
        library = db.procedures()
        for request in data["saved"]:
            library.save(request, "def answer(): return []")
        asks = data["asked"][: options.asks]
        searches = [(ask["same_as"], library.search(ask["request"], k=5)) for ask in asks]

    ranks = [[m.procedure.request == wanted for m in found] for wanted, found in searches if wanted]
    print_table(
        ["The right procedure is", "Share"],
        [[f"in the top {k}", share(sum(any(r[:k]) for r in ranks), len(ranks))] for k in (1, 5)],
    )
    tests = {"`same_request`": lambda match: match.same_request}
    tests |= {f"score ≥ {t:.2f}": lambda match, t=t: match.score >= t for t in THRESHOLDS}
    print_table(
        ["The first match is called the same by", "Precision", "Recall"],
        [[name, *precision_and_recall(searches, test)] for name, test in tests.items()],
    )
    halves = {"Tuning": data["saved"][::2], "Held out": data["saved"][1::2]}
    print_table(
        ["`same_request` on one half", "Precision", "Recall"],
        [
            [name, *precision_and_recall(about(saved, searches), tests["`same_request`"])]
            for name, saved in halves.items()
        ],
    )


if __name__ == "__main__":
    main()
