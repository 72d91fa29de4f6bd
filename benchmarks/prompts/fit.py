"""Fits the weights in wellkept/context/usefulness.py, and measures them on people left out.

    python -m benchmarks.prompts.fit lives.json projects.json --cache vectors.db

The people of each set are dealt into folds. Each is scored through `context`, with weights that
were fitted on the other folds. No fit sees the shipped weights: it starts from `PLAIN`, which also
makes its first shortlists. Only the weights are held out, and not the choice of signals, the
thresholds, or the probes' examples.

The loss is the logarithm of the room that a needed sentence's rivals take, each weighed by its odds
against that sentence. Every set counts the same.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

from benchmarks.markdown_table import print_table
from benchmarks.prompts.__main__ import BUDGETS, MEASURES, measure, replay
from benchmarks.prompts.systems import Wellkept
from benchmarks.recall.data import Model, add_data_arguments, histories
from wellkept.context import usefulness
from wellkept.context.matching import Matches

TABLES = {"user": usefulness.ABOUT_USER, "work": usefulness.ABOUT_WORK}
SIGNALS = [(table, name) for table, weights in TABLES.items() for name in weights]
SHIPPED = np.array([TABLES[table][name] for table, name in SIGNALS])
PLAIN = np.array([float(name in ("meaning", "fact")) for _, name in SIGNALS])
IS_OF_USER = np.array([table == "user" for table, _ in SIGNALS])
FOLDS, ROUNDS = 4, 2  # Each round makes its shortlists with the weights of the one before.
SHRINKAGE = 2e-5  # Draws every weight but the bias towards 0.
LAYOUT_CHARACTERS, LEAST_PART = 15, 25


@contextmanager
def using(weights):
    fitted = defaultdict(dict)
    for (table, name), weight in zip(SIGNALS, weights.tolist(), strict=True):
        fitted[table][name] = weight
    with patch.dict(TABLES["user"], fitted["user"]), patch.dict(TABLES["work"], fitted["work"]):
        yield


@dataclass
class Turn:
    data_set: str
    fold: int
    matches: Matches
    needs: list[list[str]]
    #: The content of each message, by its id.
    said: dict[str, str]

    def candidates(self):
        """Their signals, which of the two scores each has, their sizes, and who meets each need."""
        personal, user = usefulness.about_user(self.matches, profile=True)
        facts = personal.sentences[personal.fact > 0]
        work, _ = usefulness.about_work(self.matches, facts, profile=True)
        parts = {"user": user, "work": work}
        sentences = np.union1d(*(part.sentences[part.is_worth_quoting] for part in parts.values()))
        signals, scored = np.zeros((len(sentences), len(SIGNALS))), []
        for table, (own, measured, is_worth_quoting) in parts.items():
            places = sentences.searchsorted(own[is_worth_quoting])
            scored.append(np.isin(sentences, own[is_worth_quoting]))
            for name, values in measured.items():
                signals[places, SIGNALS.index((table, name))] = values[is_worth_quoting]
        texts = self.texts(sentences)
        sizes = np.array([len(text) + LAYOUT_CHARACTERS for text in texts])
        meets = [[any(overlap(q, text) for q in need) for text in texts] for need in self.needs]
        return signals, np.stack(scored, 1), sizes / (4 * BUDGETS[self.data_set]), np.array(meets)

    def texts(self, sentences):
        corpus = self.matches.corpus
        starts = corpus.column("start", sentences) + corpus.table["start"][sentences]
        spans = corpus.column("item_id", sentences), starts, starts + corpus.lengths(sentences)
        return [self.said[id][start:end] for id, start, end in zip(*spans, strict=True)]


def overlap(quote, sentence):
    return quote in sentence or (len(sentence) > LEAST_PART and sentence in quote)


def turns_of(system, data_set, fold, history):
    """Replay a history, and keep what `context` had before it on each turn that has needs."""
    for user, conversation, message in replay(system, history):
        if message["needs"]:
            with patch.object(usefulness, "rank", wraps=usefulness.rank) as rank:
                system.prompt(
                    user, conversation, message["content"], BUDGETS[data_set], profile=True
                )
            for call in rank.call_args_list:
                yield Turn(data_set, fold, *call.args, message["needs"], system.said)


class Problem:
    """All the turns side by side, so that the loss is a few array operations."""

    def __init__(self, turns):
        signals, scored, sizes, meets = zip(*(turn.candidates() for turn in turns), strict=True)
        self.signals, self.scored, self.sizes = map(np.concatenate, (signals, scored, sizes))
        counts, first = Counter(turn.data_set for turn in turns), 0
        needed, rivals, importance = [], [], []
        for turn, met in zip(turns, meets, strict=True):
            for need in filter(np.any, met):
                needed.append(first + np.flatnonzero(need))
                rivals.append(first + np.flatnonzero(~need))
                importance.append(1 / len(met) / counts[turn.data_set])
            first += met.shape[1]
        self.importance = np.array(importance) / sum(importance)
        # A need that fewer sentences meet repeats them.
        self.needed = np.array([np.resize(some, max(map(len, needed))) for some in needed])
        self.rivals = np.concatenate(rivals)
        self.rival_of = np.repeat(np.arange(len(rivals)), list(map(len, rivals)))

    def loss(self, weights):
        both = self.signals @ np.c_[weights * IS_OF_USER, weights * ~IS_OF_USER]
        both = np.where(self.scored, both, -np.inf)
        scores = np.logaddexp(*both.T)
        best = np.take_along_axis(self.needed, scores[self.needed].argmax(1)[:, None], 1)[:, 0]
        taken = self.sizes[self.rivals] * np.exp(scores[self.rivals] - scores[best][self.rival_of])
        ahead = np.bincount(self.rival_of, taken, len(best))  # In budgets.
        shrunk = weights * [name != "bias" for _, name in SIGNALS]
        loss = self.importance @ np.log1p(ahead) + SHRINKAGE * shrunk @ shrunk

        pull = taken * (self.importance / (1 + ahead))[self.rival_of]
        by_score = np.bincount(self.rivals, pull, len(scores))
        by_score -= np.bincount(best[self.rival_of], pull, len(scores))
        by_weight = (np.exp(both - scores[:, None]) * by_score[:, None]).T @ self.signals
        return loss, np.where(IS_OF_USER, *by_weight) + 2 * SHRINKAGE * shrunk


def fit(turns):
    weights = PLAIN
    for _ in range(ROUNDS):
        with using(weights):
            weights = minimize(Problem(turns).loss, weights, jac=True, method="L-BFGS-B").x
    return weights


def figures(system, people, weights_for):
    """Each set's measures through `context`, with the weights for each person's fold."""
    values = defaultdict(lambda: defaultdict(list))
    for data_set, fold, history in people:
        with using(weights_for[fold]):
            for name, more in measure(system, [history], BUDGETS[data_set]).items():
                values[data_set][name] += more
    for data_set, own in values.items():
        yield data_set, *(f"{mean(own[name]):.1f}" if own[name] else "" for name in MEASURES)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_arguments(parser)
    options = parser.parse_args()
    people = [
        (path.stem, number % FOLDS, history)
        for path in options.data
        for number, history in enumerate(histories(path, options.histories))
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Wellkept(Model(options.cache), Path(folder))) as system,
    ):
        turns = [turn for person in people for turn in turns_of(system, *person)]
        rows = zip(map(", ".join, SIGNALS), SHIPPED, fit(turns).round(2), strict=True)
        print_table(["Signal", "Shipped", "Fitted on everyone"], rows)
        held_out = [fit([turn for turn in turns if turn.fold != fold]) for fold in range(FOLDS)]
        print_table(["Held out", *MEASURES], figures(system, people, held_out))


if __name__ == "__main__":
    main()
