"""Whether a prompt has the part of a manual that answers a question, beside a user's history.

python -m benchmarks.manual /usr/share/doc/postgresql-doc-15/html [--histories lives.json ...]

The manual is PostgreSQL 15's. Each line of questions.tsv has a question, the page that answers it,
and a few words of the answer. They are model-labelled, and every second one is held out.
"""

import argparse
import shutil
import tempfile
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import mean

from benchmarks.prompts.__main__ import BUDGETS, measure
from benchmarks.prompts.systems import Wellkept, count_tokens
from benchmarks.recall.data import Model, histories
from wellkept.memory.outline import sections

CHAPTERS = (
    "arrays auth- backup config-setting continuous-archiving datatype ddl dml explicit-locking "
    "hot-standby indexes kernel-resources manage-ag mvcc planner-stats. populate predefined-roles "
    "queries rangetypes role- routine- runtime-config server-s transaction-iso using-explain wal "
    "warm-standby"
)
TOKENS, MESSAGES = 1000, 5000


class WithManual(Wellkept):
    def __init__(self, model, folder, manual):
        super().__init__(model, folder)
        pages = folder / "manual"
        pages.mkdir()
        for page in manual.glob("*.html"):
            if page.name.startswith(tuple(CHAPTERS.split())):
                shutil.copy(page, pages)
        self._db.import_file(pages, shared="manual")
        self.manual = self._db.shared("manual")
        self.also = [self.manual]

    def prompt(self, user, conversation, turn, tokens, *, profile):
        budget = {"tokens": tokens, "count_tokens": count_tokens}
        options = {"conversation": conversation, "profile": profile, "also": self.also}
        return self._db.memory(user).context(turn, **options, **budget).text


def plain(text):
    return " ".join(text.split())


def labelled(manual):
    """Yield each question, its answer's words, and the lines that only their section has."""
    everything = [plain(document.text) for document in manual.documents.list()]
    for line in Path(__file__).with_name("questions.tsv").read_text().splitlines():
        question, page, words = line.split("\t")
        text = manual.documents.get(key=f"{page}.html").text
        bodies = (text[section.body : section.end] for section in sections(text))
        body = next((body for body in bodies if words in plain(body)), None)
        if body is None:
            raise SystemExit(f"{page}.html doesn't say {words!r}. Is it PostgreSQL 15's manual?")
        starts = {plain(line)[:80] for line in body.splitlines() if len(plain(line)) >= 40}
        yield question, words, [s for s in starts if sum(t.count(s) for t in everything) == 1]


def answer(system, user, questions):
    """For each question, whether its prompt has the section, and whether the answer's words."""
    for question, words, lines in questions:
        text = plain(system.prompt(user, None, question, TOKENS, profile=True))
        yield any(line in text for line in (words, *lines)), words in text


def add_history(system, user, paths):
    """Give one user the first messages of the data sets, whoever said them."""
    every = (c for path in paths for one in histories(path) for c in one["conversations"])
    count = 0
    for number, conversation in enumerate(every):
        some = islice(conversation["messages"], MESSAGES - count)
        messages = [{field: one[field] for field in ("role", "content", "at")} for one in some]
        system.add(user, str(number), messages)
        count += len(messages)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("manual", type=Path, help="the folder of the manual's HTML pages")
    parser.add_argument("--histories", nargs="+", type=Path, default=[], help="sets of turns")
    parser.add_argument("--cache", type=Path, help="a file that keeps vectors between runs")
    parser.add_argument("--tuning", action="store_true", help="leave out the held-out questions")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(WithManual(Model(options.cache), Path(folder), options.manual)) as system,
    ):
        questions = list(labelled(system.manual))
        halves = {"tuning": questions[::2]} | (
            {} if options.tuning else {"held out": questions[1::2]}
        )
        users = {"new": 0, "old": add_history(system, "old", options.histories)}
        print("| Questions | The user's messages | Section | Answer's words |\n|---|---|---|---|")
        for half, some in halves.items():
            for user, count in users.items():
                shares = (
                    100 * mean(column) for column in zip(*answer(system, user, some), strict=True)
                )
                print(
                    f"| {half} | {count:,} |",
                    " | ".join(f"{s:.1f}" for s in shares),
                    "|",
                    flush=True,
                )

        print("\n| Set | Shown alone | Shown beside the manual |\n|---|---|---|")
        for path in options.histories:
            shown = []
            for also in ([], [system.manual]):
                system.also = also
                shown.append(mean(measure(system, histories(path), BUDGETS[path.stem])["Shown"]))
            print(f"| {path.stem} | {shown[0]:.1f} | {shown[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
