"""How the benchmarks print their results."""

from itertools import chain


def print_table(header, rows):
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()
