"""Fitting the probes on the examples.

After a change to the examples, renew the tables in fitted/ with:
python -m benchmarks.prompts.refit
"""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wellkept.recall.analysis import terms
from wellkept.recall.arrays import Floats, Mask, sigmoid, unit
from wellkept.recall.probes import words
from wellkept.recall.probes.examples import Example
from wellkept.recall.probes.meaning import Meaning

_WORDS_PENALTY, _VECTORS_PENALTY = 6e-4, 1e-4
_STEPS, _MOMENTUM = 150, 0.9
_LEAST_USES = 2
_NO_TOPIC = "any"
# Of the topics of a request, each is needed a little less than the one before it.
_NEED_DECAY = 0.25
_OWN_TOPIC_NEED = 0.5


def fit_meaning(examples: Sequence[Example], vectors: Floats) -> Meaning:
    mean = vectors.mean(axis=0)
    centred, topics = unit(vectors - mean), _topics(examples)
    is_fact, is_request = _are(examples, "fact"), _are(examples, "request")
    return Meaning(
        mean=mean,
        weights=_fit_probes(examples, centred, _VECTORS_PENALTY),
        centres=unit(topics[is_fact].T @ centred[is_fact]),
        requests=centred[is_request],
        request_needs=topics[is_request] * _rarity(topics[is_request]),
    )


def fit_words(examples: Sequence[Example]) -> dict[str, NDArray[Any]]:
    """Returns the tables that words.py reads."""
    wordings = [words.Wording(example.text) for example in examples]
    seen = [wording.features() - {words.ALWAYS} for wording in wordings]
    uses = Counter(feature for features in seen for feature in features)
    features = sorted(feature for feature, count in uses.items() if count >= _LEAST_USES)
    weights = _fit_probes(examples, _presence(seen, features), _WORDS_PENALTY)

    content = [set(wording.terms) - terms.STOP_TERMS for wording in wordings]
    voters = sorted(set().union(*content))
    present = _presence(content, voters)
    shares = (present / (present.sum(axis=0) + 1)).T
    topics, is_fact = _topics(examples), _are(examples, "fact")[:, None]
    chatty = set().union(*compress(content, _are(examples, "small talk")))
    return {
        "chatty": np.array(sorted(chatty), np.uint32),
        "features": np.array([*features, words.ALWAYS], np.uint32),
        "weights": weights.astype(np.float16),
        "voters": np.array(voters, np.uint32),
        "topics": (shares @ (topics * is_fact)).astype(np.float32),
        "needs": (shares @ (topics * np.where(is_fact, _OWN_TOPIC_NEED, 1))).astype(np.float32),
    }


def _are(examples: Sequence[Example], *sorts: str) -> Mask:
    return np.array([example.sort in sorts for example in examples])


def _topics(examples: Sequence[Example]) -> Floats:
    """For each example, the weight of each topic."""
    names = sorted({topic for example in examples for topic in example.topics} - {_NO_TOPIC})
    weights = np.zeros((len(examples), len(names)), np.float32)
    for row, example in enumerate(examples):
        for place, topic in enumerate(example.topics):
            if topic != _NO_TOPIC:
                weights[row, names.index(topic)] = 1 / (1 + _NEED_DECAY * place)
    return weights


def _rarity(needs: Floats) -> Floats:
    """A topic that most requests need a little, such as money, says less about any one of them."""
    totals = needs.sum(axis=0)
    return np.asarray(np.sqrt(totals.mean() / totals))


def _presence(sets: Sequence[set[int]], members: Sequence[int]) -> Floats:
    return np.array([np.isin(members, list(one)) for one in sets], np.float32)


def _fit_probes(examples: Sequence[Example], inputs: Floats, penalty: float) -> Floats:
    """Returns a column of weights for each field of a `Verdict`, with the biases last."""

    def are(*sorts: str) -> Mask:
        return _are(examples, *sorts)

    everything = np.ones(len(examples), bool)
    # For each probe: the examples that it learns from, and those of them that it should find.
    lessons = {
        "fact": (everything, are("fact")),
        "change": (are("fact"), np.array([example.changes for example in examples])),
        "retraction": (everything, are("retraction")),
        "small_talk": (~are("remark", "follow-up", "retraction"), are("small talk")),
        "general": (
            are("fact", "request", "general question", "last time"),
            are("general question"),
        ),
        "last_time": (everything, are("last time")),
    }
    ordered = (lessons[name] for name in words.Verdict._fields)
    return np.stack([_logistic(inputs[used], found[used], penalty) for used, found in ordered], 1)


def _logistic(inputs: Floats, positive: Mask, penalty: float) -> Floats:
    """Logistic regression with balanced classes and an L2 penalty, by Nesterov's method."""
    mean = inputs.mean(axis=0)
    inputs = inputs - mean
    share = np.where(positive, 0.5 / positive.sum(), 0.5 / (~positive).sum()).astype(np.float32)
    step = 1 / (_largest_eigenvalue(inputs, share) / 4 + penalty)
    weights, velocity, bias = np.zeros_like(mean), np.zeros_like(mean), 0.0
    for _ in range(_STEPS):
        ahead = weights + _MOMENTUM * velocity
        errors = share * (sigmoid(inputs @ ahead + bias) - positive)
        velocity = _MOMENTUM * velocity - step * (errors @ inputs + penalty * ahead)
        weights += velocity
        bias -= 2 * float(errors.sum())
    return np.append(weights, bias - mean @ weights).astype(np.float32)


def _largest_eigenvalue(inputs: Floats, share: Floats) -> float:
    """That of the weighted covariance, by power iteration. It bounds a safe step."""
    direction: Floats = np.ones(inputs.shape[1], np.float32)
    for _ in range(10):
        direction = (share * (inputs @ unit(direction))) @ inputs
    return float(np.linalg.norm(direction))
