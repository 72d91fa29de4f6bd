"""Recall@10 on labelled conversations or notes, through the public API with its defaults.

python -m benchmarks.recall locomo.json beam.json [--at-least 84] [--systems wellkept mem0]
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import mean
from uuid import uuid4

from benchmarks.markdown_table import print_table
from benchmarks.recall.data import Model, add_data_arguments, histories, share_found
from benchmarks.recall.systems import SYSTEMS


def measure(system, data_set):
    """The Recall@10 of each question, by category."""
    found = defaultdict(list)
    for history in data_set:
        user = f"benchmark-{uuid4()}"
        labels = {}
        for note in history.get("notes", []):
            labels[system.remember(user, note["text"], note["at"])] = note["id"]
        for conversation in history.get("conversations", []):
            said = conversation["messages"]
            stored = system.add(user, str(conversation["id"]), [_unlabelled(m) for m in said])
            labels.update(zip(stored, (message["id"] for message in said), strict=True))
        for question in history["questions"]:
            hits = [labels.get(id) for id in system.search(user, question["question"])]
            found[str(question.get("category", "all"))].append(100 * share_found(question, hits))
    return found


def _unlabelled(message):
    return {
        field: message[field] for field in ("role", "name", "content", "at") if field in message
    }


def draw(table, titles, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 2.4), layout="constrained")
    colours = ["#1f6f8b" if name.startswith("wellkept") else "#a9b4bb" for name in table]
    for column, axes in enumerate(figure.subplots(1, len(titles), sharey=True, squeeze=False)[0]):
        bars = axes.barh(list(table), [row[column] for row in table.values()], color=colours)
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.set(
            title=f"Recall@10 on {titles[column]}", xlim=(0, 100), ylim=(len(table) - 0.5, -0.5)
        )
        axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "recall"}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_arguments(parser)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["wellkept"])
    parser.add_argument(
        "--db", help="a scratch database for wellkept; by default, a temporary file"
    )
    parser.add_argument("--by-category", action="store_true")
    parser.add_argument("--at-least", type=float, help="fail if the first figure is below this")
    parser.add_argument("--chart", type=Path, help="also draw the figures in this SVG file")
    arguments = parser.parse_args()
    model = Model(arguments.cache)

    table = defaultdict(list)
    for path in arguments.data:
        data_set = histories(path, arguments.histories)
        for name in arguments.systems:
            with (
                tempfile.TemporaryDirectory() as folder,
                closing(SYSTEMS[name](model, Path(folder), arguments.db)) as system,
            ):
                found = measure(system, data_set)
            table[name].append(mean(figure for figures in found.values() for figure in figures))
            if arguments.by_category:
                rows = [[key, len(found[key]), f"{mean(found[key]):.1f}"] for key in sorted(found)]
                print_table([f"{name} on {path.stem}", "Questions", "Recall@10"], rows)

    rows = [[name, *(f"{figure:.1f}" for figure in figures)] for name, figures in table.items()]
    print_table(["Recall@10", *(path.stem for path in arguments.data)], rows)
    if arguments.chart:
        draw(table, [path.stem for path in arguments.data], arguments.chart)
    first = table[arguments.systems[0]][0]
    if arguments.at_least is not None and first < arguments.at_least:
        sys.exit(f"Recall@10 is {first:.2f}, which is below {arguments.at_least:g}.")


if __name__ == "__main__":
    main()
