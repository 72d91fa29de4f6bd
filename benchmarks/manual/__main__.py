"""Whether a prompt has the part of a manual that answers a question, beside a user's history.

python -m benchmarks.manual /usr/share/doc/postgresql-doc-15/html [--histories lives.json ...]

The manual is PostgreSQL 15's. Each line of questions.tsv has a question, the page that answers it,
and a few words of the answer. They are model-labelled, and every second one is held out.
"""

import argparse
import shutil
import tempfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import mean

from benchmarks.prompts.__main__ import BUDGETS, judge, replay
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
LONG_AGO = datetime(2024, 1, 1, tzinfo=UTC)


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

    def prompt(self, user, conversation, turn, tokens, *, with_manual=True):
        budget = {"tokens": tokens, "count_tokens": count_tokens}
        options = {"conversation": conversation, "also": [self.manual] if with_manual else []}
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
        text = plain(system.prompt(user, None, question, TOKENS))
        yield any(line in text for line in (words, *lines)), words in text


def filler(paths, count):
    """The first conversations of some data sets, whoever had them, as if they were long ago."""
    every = (c for path in paths for one in histories(path) for c in one["conversations"])
    for number, conversation in enumerate(every):
        at = LONG_AGO + timedelta(hours=number)
        if some := conversation["messages"][: max(count, 0)]:
            messages = [{"role": one["role"], "content": one["content"], "at": at} for one in some]
            yield {"id": f"filler-{number}", "messages": messages}
            count -= len(some)


def add_filler(system, user, paths):
    conversations = list(filler(paths, MESSAGES))
    for conversation in conversations:
        system.add(user, conversation["id"], conversation["messages"])
    return sum(len(conversation["messages"]) for conversation in conversations)


def shown(system, path, others):
    """For each turn of a set, what its prompt shows alone, and beside the manual.

    Each history is first lengthened to MESSAGES, with conversations from the other sets.
    """
    for history in histories(path):
        own = history["conversations"]
        lacking = MESSAGES - sum(len(conversation["messages"]) for conversation in own)
        lengthened = {"conversations": [*filler(others, lacking), *own]}
        for user, conversation, message in replay(system, lengthened):
            if message["needs"]:
                turn = user, conversation, message["content"], BUDGETS[path.stem]
                texts = (system.prompt(*turn, with_manual=beside) for beside in (False, True))
                yield [dict(judge(message, text))["Shown"] for text in texts]


def print_row(labels, results):
    shares = (f"{100 * mean(column):.1f}" for column in zip(*results, strict=True))
    print("|", " | ".join([*labels, *shares]), "|", flush=True)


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
        users = {"new": 0, "old": add_filler(system, "old", options.histories)}
        print("| Questions | The user's messages | Section | Answer's words |\n|---|---|---|---|")
        for half, some in halves.items():
            for user, count in users.items():
                print_row([half, f"{count:,}"], answer(system, user, some))

        print("\n| Set | Shown alone | Shown beside the manual |\n|---|---|---|")
        for path in options.histories:
            others = [other for other in options.histories if other != path]
            print_row([path.stem], shown(system, path, others))


if __name__ == "__main__":
    main()
