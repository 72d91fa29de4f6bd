"""Scoring sentences for a turn: by what they tell of the user, and by what they tell of the work.

Both scores are log-odds on one scale. docs/prompts.md explains the signals.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wellkept.context.corpus import Corpus, Personal
from wellkept.context.matching import Matches
from wellkept.recall.analysis.sentences import Mark
from wellkept.recall.arrays import Floats, Mask, Rows, highest, log_sigmoid

ABOUT_USER = {
    "meaning": 5.3,
    "conversation": 4.2,
    "keywords": 1.2,
    "fact": 1.3,
    "need": 1.5,
    "crowding": -5.0,
    "generic": -3.0,
    "length": 0.25,
}
ABOUT_WORK = {
    "bias": -13.3,
    "meaning": 1.8,
    "conversation": 2.0,
    "thread": 3.2,
    "latest": 1.4,
    # The turns that are sent already show what this conversation is about.
    "under way": -3.0,
    "passage keywords": 1.3,
    "keywords": 1.2,
    "specifics": 1.0,
    "length": 1.25,
}
#: The log-odds of a fact from which a sentence may be quoted without being related.
KNOWN = -1.0
#: The cosine from which two sentences say the same.
REPEAT = 0.7

_KNOWN_FROM_A_QUESTION = 0.0
_ROUGH_SHORTLIST, _SHORTLIST, _PASSAGES = 400, 200, 70
_LEAST_NEED = 0.03
_CROWD = 5
_WITHOUT_A_MODEL = {"crowding": 0.35, "generic": 0.2}
_ON_THE_THREAD = 0.5
_SOUGHT = 0.5  # A keyword match from which even a single word is worth quoting.
_AMPLE_CHARACTERS = 250
_ECHO_TERMS, _ECHO_SHARE, _ECHOED_FACTS = 6, 0.66, 30


class Ranking(NamedTuple):
    #: The sentences that are worth quoting, with their scores.
    scores: dict[int, float]
    #: The related questions, whose answers may be.
    questions: dict[int, float]
    #: What was considered for what it tells of the user, best first.
    shortlist: Personal


def rank(matches: Matches, *, profile: bool) -> Ranking:
    """Without `profile`, only what is related to the turn is worth quoting."""
    corpus = matches.corpus
    shortlist, about_user = _about_user(matches)
    sentences = shortlist.sentences
    related = matches.related(sentences, matches.keywords(sentences))
    asks = corpus.table.marked(Mark.ASKS, sentences)
    is_known = shortlist.fact > np.where(asks, _KNOWN_FROM_A_QUESTION, KNOWN)
    scores = _scored(sentences, about_user, is_known & profile | related & ~asks)

    facts = sentences[shortlist.fact > 0]
    sentences, about_work, keywords = _about_work(matches)
    related = matches.related(sentences, keywords)
    if profile and matches.here.any():
        related |= matches.thread[corpus.passages(sentences)] > _ON_THE_THREAD
    asks = corpus.table.marked(Mark.ASKS, sentences)
    says = (_has_content(corpus, sentences) | (keywords > _SOUGHT)) & ~echoes(
        corpus, sentences, facts
    )
    tells = ~asks | np.isin(sentences, facts)
    for sentence, score in _scored(sentences, about_work, related & says & tells).items():
        scores[sentence] = float(np.logaddexp(scores.get(sentence, -np.inf), score))
    return Ranking(scores, _scored(sentences, about_work, related & asks), shortlist)


def _about_user(matches: Matches) -> tuple[Personal, Floats]:
    """The best of what people said or kept. Each round adds signals that cost more to measure."""
    corpus, personal = matches.corpus, matches.corpus.personal
    rows = corpus.passages(personal.sentences)
    keywords = matches.passage_keywords[rows]
    signals = {
        "meaning": matches.cosines(personal.sentences, keywords),
        "keywords": keywords,
        "conversation": matches.conversation[rows],
        "fact": log_sigmoid(personal.fact),
        "need": np.log(personal.topics @ matches.need.astype(np.float32) + _LEAST_NEED),
    }
    best = _best_open(_weighed(ABOUT_USER, signals), matches.open[rows], _ROUGH_SHORTLIST)
    personal, signals = personal[best], {name: signals[name][best] for name in signals}

    signals["keywords"] = matches.keywords(personal.sentences)
    signals["meaning"] = matches.cosines(personal.sentences, signals["keywords"])
    best = highest(scores := _weighed(ABOUT_USER, signals), _SHORTLIST)
    personal = personal[best]

    last = _commonness(corpus, personal.sentences)
    last["length"] = np.log(corpus.lengths(personal.sentences) + 10)
    return personal, scores[best] + _weighed(ABOUT_USER, last)


def _commonness(corpus: Corpus, sentences: Rows) -> dict[str, Floats]:
    """How like the user's other sentences each is, and how like anyone's requests."""
    if corpus.meaning is None:
        return {name: np.full(len(sentences), usual) for name, usual in _WITHOUT_A_MODEL.items()}
    vectors = corpus.vectors(sentences)
    return {
        "crowding": _crowding(corpus, sentences, vectors),
        "generic": corpus.meaning.genericness(vectors),
    }


def _crowding(corpus: Corpus, sentences: Rows, vectors: Floats) -> Floats:
    """How like those of other conversations each is. Chatter is, and what was said once isn't."""
    ages = corpus.ages(sentences)
    groups, cosines = corpus.groups[corpus.passages(sentences)], vectors @ vectors.T
    # The latest of several repeats is not held down by the earlier ones.
    cosines[(groups[:, None] == groups) | (cosines > REPEAT) & (ages[:, None] > ages)] = 0
    padded = np.pad(cosines, ((0, 0), (_CROWD, 0)))
    return np.asarray(np.sort(padded, axis=1)[:, -_CROWD:].mean(axis=1))


def _about_work(matches: Matches) -> tuple[Rows, Floats, Floats]:
    """Anyone's sentences in the passages that go over this ground, their scores and keywords."""
    corpus, table = matches.corpus, matches.corpus.table
    signals = {
        "meaning": matches.passage_cosines,
        "conversation": matches.conversation,
        "thread": matches.thread,
        "latest": matches.latest,
        "under way": matches.here.astype(np.float32),
        "passage keywords": matches.passage_keywords,
    }
    of_passages = _weighed(ABOUT_WORK, signals)
    rough = of_passages + _weighed(ABOUT_WORK, {"keywords": matches.passage_keywords})
    sentences = table.of_passages(_best_open(rough, matches.open, _PASSAGES))
    keywords = matches.keywords(sentences)
    own = {
        "bias": np.ones(len(sentences)),
        "keywords": keywords,
        "specifics": sum(table.marked(mark, sentences) * 1.0 for mark in (Mark.DIGIT, Mark.NAME)),
        "length": np.log(corpus.lengths(sentences).clip(max=_AMPLE_CHARACTERS) + 10),
    }
    scores = of_passages[corpus.passages(sentences)] + _weighed(ABOUT_WORK, own)
    return sentences, scores, keywords


def _has_content(corpus: Corpus, sentences: Rows) -> Mask:
    """False for a turn such as "Sounds good"."""
    counts = np.bincount(corpus.content(sentences)[1], minlength=len(sentences))
    is_turn = corpus.column("position", sentences) >= 0
    return ~is_turn | (counts >= 2)


def echoes(corpus: Corpus, sentences: Rows, facts: Rows) -> Mask:
    """Whether each is a short sentence of an assistant's that only repeats one of the facts."""
    terms, owners = corpus.content(sentences)
    counts = np.bincount(owners, minlength=len(sentences))
    is_short = (counts <= _ECHO_TERMS) & (corpus.column("position", sentences) >= 0)
    is_short &= ~corpus.table.marked(Mark.PERSONAL, sentences)
    terms, owners = terms[is_short[owners]], owners[is_short[owners]]
    known, known_owners = corpus.content(facts[:_ECHOED_FACTS])
    use, known_use = np.nonzero(terms[:, None] == known)
    shared = np.zeros((len(sentences), _ECHOED_FACTS), np.intp)
    np.add.at(shared, (owners[use], known_owners[known_use]), 1)
    return np.asarray(shared.max(axis=1) >= np.maximum(_ECHO_SHARE * counts, 1))


def _weighed(weights: Mapping[str, float], signals: Mapping[str, Floats]) -> Floats:
    return np.asarray(sum(weights[name] * signal for name, signal in signals.items()))


def _best_open(scores: Floats, is_open: Mask, count: int) -> Rows:
    places = np.flatnonzero(is_open)
    return places[highest(scores[places], count)]


def _scored(sentences: Rows, scores: Floats, chosen: Mask) -> dict[int, float]:
    return dict(zip(sentences[chosen].tolist(), scores[chosen].tolist(), strict=True))
