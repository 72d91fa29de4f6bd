"""Fits the weights in recall/ranking/signals.py, and measures them on histories left out.

    python -m benchmarks.recall.fit locomo.json beam.json --cache vectors.db [--ablate]

The loss asks each message of evidence to stand among the first few of its question's shortlist.

The shortlist is always that of the shipped weights. One question of beam is worth 0.6 points, so
the smallest differences in an ablation are noise.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from benchmarks.markdown_table import print_table
from benchmarks.recall.data import K, Model, add_data_arguments, histories
from wellkept.common import values
from wellkept.recall.analysis.analyse import analyse
from wellkept.recall.index.index import Index, IndexRow
from wellkept.recall.ranking.query import Query
from wellkept.recall.ranking.question import in_first_person
from wellkept.recall.ranking.ranker import shortlist
from wellkept.recall.ranking.signals import EVIDENCE, FACTORS
from wellkept.recall.ranking.survey import Survey

SIGNALS = {**EVIDENCE, **FACTORS}
SPLIT = len(EVIDENCE)
RIVALS_FORGIVEN = 3  # Evidence with this few rivals ahead of it costs little.
POWER, SHARPNESS = 0.3, 18  # From a strength to a logit.
SHRINKAGE = 5  # Draws every weight but the first two towards 0.


@dataclass
class Example:
    """One question: the signals of its shortlisted passages, in order of their message."""

    data_set: str
    history: int
    signals: np.ndarray
    message_starts: np.ndarray
    is_evidence: np.ndarray
    evidence_count: int


def index_of(history, model):
    index = Index(model.name)
    for conversation in history["conversations"]:
        for position, message in enumerate(conversation["messages"]):
            text, at = message["content"], values.moment(message["at"], "at")
            pieces = analyse(text, at)
            vectors = model.embed([text[piece.start : piece.end] for piece in pieces])
            voice = message["role"], message.get("name")
            place = "message", str(conversation["id"]), position, values.to_microseconds(at)
            index.add([
                IndexRow(
                    message["id"], number, piece.start, piece.end, piece.terms, piece.traits,
                    vector.astype("<f2").tobytes(), *voice, *place, None, "{}",
                )
                for number, (piece, vector) in enumerate(zip(pieces, vectors, strict=True))
            ])  # fmt: skip
    return index


def examples(path, limit, model):
    now = values.to_microseconds(values.now())
    for number, history in enumerate(histories(path, limit)):
        index = index_of(history, model)
        for question in history["questions"]:
            text, evidence = question["question"], set(question["evidence"])
            [vector] = model.embed([in_first_person(text, index.speaking)])
            query = Query(text, vector, K, frozenset(["message"]), None, None, None, now, 0)
            passages = shortlist(Survey(index, query))
            signals = np.stack([signal.measure(passages) for signal in SIGNALS.values()], axis=1)
            ids = index["item_id"][passages.rows]
            starts = np.flatnonzero(np.r_[True, ids[1:] != ids[:-1]])
            is_evidence = np.isin(ids[starts], list(evidence))
            yield Example(path.stem, number, signals, starts, is_evidence, len(evidence))


class Problem:
    """All the examples side by side, so that the loss is a few array operations."""

    def __init__(self, found):
        self.signals = np.concatenate([example.signals for example in found]).astype(np.float32)
        offsets = np.cumsum([0, *(len(example.signals) for example in found)])
        self.starts = np.concatenate([e.message_starts + offsets[i] for i, e in enumerate(found)])
        self.message = np.searchsorted(self.starts, np.arange(len(self.signals)), "right") - 1
        sizes = [len(example.is_evidence) for example in found]
        self.question = np.repeat(np.arange(len(found)), sizes)
        self.question_starts = np.cumsum([0, *sizes[:-1]])
        self.is_evidence = np.concatenate([example.is_evidence for example in found])
        self.evidence_counts = np.array([example.evidence_count for example in found])
        self.data_sets = np.array([example.data_set for example in found])
        self.histories = np.array([f"{e.data_set} {e.history}" for e in found])
        # A small set counts for more than its size, and less than a large one.
        _, members, counts = np.unique(self.data_sets, return_inverse=True, return_counts=True)
        self.importance = np.sqrt(counts.max() / counts)[members]

    def strengths(self, weights):
        weights = weights.astype(np.float32)
        scale = np.exp(self.signals[:, SPLIT:] @ weights[SPLIT:])
        return (self.signals[:, :SPLIT] @ weights[:SPLIT] + 1e-3) * scale, scale

    def loss(self, weights, importance):
        strengths, scale = self.strengths(weights)
        best = np.maximum.reduceat(strengths, self.starts)
        odds = np.exp(SHARPNESS * (best**POWER - 1)).astype(float)
        rivals = np.bincount(self.question, odds * ~self.is_evidence)
        asked = self.question[self.is_evidence]
        ahead = rivals[asked] / odds[self.is_evidence]
        share = (importance / self.evidence_counts)[asked]
        shrunk = np.r_[0, 0, weights[2:]]
        loss = share @ np.log(RIVALS_FORGIVEN + ahead) + SHRINKAGE * shrunk @ shrunk

        pull = share * ahead / (RIVALS_FORGIVEN + ahead)
        by_logit = odds * (np.bincount(asked, pull, len(rivals)) / rivals)[self.question]
        by_logit[self.is_evidence] = -pull
        by_best = (by_logit * SHARPNESS * POWER * best ** (POWER - 1)).astype(np.float32)
        by_strength = by_best[self.message] * (strengths == best[self.message])
        gradient = np.r_[
            (by_strength * scale) @ self.signals[:, :SPLIT],
            (by_strength * strengths) @ self.signals[:, SPLIT:],
        ]
        return loss, gradient + 2 * SHRINKAGE * shrunk

    def fit(self, start, without=None, held_out=None):
        """The weight of meaning is the unit of the others."""
        bounds = [(1, 1), *[(0, None)] * (SPLIT - 1), *[(None, None)] * len(FACTORS)]
        if without:
            bounds[list(SIGNALS).index(without)] = 0, 0
        importance = self.importance * (self.histories != held_out)
        return minimize(self.loss, start, importance, jac=True, bounds=bounds, tol=1e-6).x

    def measure(self, weights):
        """For each question, its Recall@10 and the mean reciprocal rank of its evidence."""
        best = np.maximum.reduceat(self.strengths(weights)[0], self.starts)
        order = np.lexsort((-best, self.question))
        ranks = np.empty(len(order))
        ranks[order] = np.arange(1, len(order) + 1) - self.question_starts[self.question]
        found = [np.bincount(self.question, self.is_evidence * x) for x in (ranks <= K, 1 / ranks)]
        return np.array(found) / self.evidence_counts

    def cross_validate(self, start, without=None):
        """Measures each history with weights that were fitted on all the others."""
        start = self.fit(start, without)
        results = np.zeros((2, len(self.histories)))
        for history in np.unique(self.histories):
            own = self.histories == history
            results[:, own] = self.measure(self.fit(start, without, history))[:, own]
        return results

    def cells(self, results):
        sets = dict.fromkeys(self.data_sets)
        means = [results[:, self.data_sets == name].mean(axis=1) for name in sets]
        return [f"{100 * mean:.1f}" for pair in means for mean in pair]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add_data_arguments(parser)
    parser.add_argument("--ablate", action="store_true", help="also fit without each signal")
    arguments = parser.parse_args()
    model = Model(arguments.cache)
    problem = Problem(
        [e for path in arguments.data for e in examples(path, arguments.histories, model)]
    )

    shipped = np.array([signal.weight for signal in SIGNALS.values()])
    fitted = problem.fit(np.r_[1, 1, np.zeros(len(SIGNALS) - 2)])
    print_table(
        ["Signal", "Shipped", "Fitted"], zip(SIGNALS, shipped, fitted.round(2), strict=True)
    )

    results = {
        "Shipped": problem.measure(shipped),
        "Fitted without the history measured": problem.cross_validate(fitted),
    }
    for name in SIGNALS if arguments.ablate else ():
        results[f"The same, without {name}"] = problem.cross_validate(fitted, name)
    header = [f"{path.stem} {unit}" for path in arguments.data for unit in ("Recall@10", "MRR")]
    print_table(["Weights", *header], [[name, *problem.cells(r)] for name, r in results.items()])


if __name__ == "__main__":
    main()
