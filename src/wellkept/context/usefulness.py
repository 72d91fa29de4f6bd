"""Scoring sentences for a turn: by what they tell of the user, and by what they tell of the work.

Both scores are log-odds on one scale. docs/prompts.md explains the signals.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wellkept.context.corpus import Corpus, Personal
from wellkept.context.matching import Matches
from wellkept.recall.analysis import function_words
from wellkept.recall.analysis.sentences import Mark
from wellkept.recall.arrays import Floats, Mask, Rows, highest, log_sigmoid, sigmoid

# Fitted by benchmarks/prompts/fit.py.
ABOUT_USER = {
    "meaning": 4.0,
    "conversation": 2.8,
    "keywords": 0.4,
    "fact": 1.9,
    "need": 1.6,
    "crowding": -4.2,
    "outdated": -2.2,
    "length": 0.5,
}
ABOUT_WORK = {
    "bias": -5.6,
    "meaning": 0.8,
    "conversation": 2.55,
    "thread": 1.3,
    "age": -0.5,
    # The turns that are sent already show what this conversation is about.
    "under way": -3.8,
    "depth": -0.6,
    "keywords": 1.3,
    "specifics": 0.9,
    "words": 1.15,
}
#: The log-odds of a fact from which a sentence may be quoted without being related.
KNOWN = -1.0
#: The cosine from which two sentences say the same.
REPEAT = 0.7

_KNOWN_FROM_A_QUESTION = 0.0
_SHORTLIST, _PASSAGES = 200, 70
_LEAST_NEED = 0.03
_CROWD = 5
# Keywords raise the score for the work less than cosines do, so crowding keeps the two level.
_WITHOUT_A_MODEL = {"crowding": 0.6, "outdated": 0.0}
_ON_THE_THREAD = 0.5
_SOUGHT = 0.5  # A keyword match from which even a single word is worth quoting.
_AMPLE_WORDS = 25
_ECHO_TERMS, _ECHO_TELLING_TERMS = 16, 6
_ECHO_SHARE, _ECHOED_FACTS = 0.66, 30


class Ranking(NamedTuple):
    #: The sentences that are worth quoting, with their scores.
    scores: dict[int, float]
    #: The related questions, whose answers may be.
    questions: dict[int, float]
    #: What was considered for what it tells of the user, best first.
    shortlist: Personal


class Candidates(NamedTuple):
    sentences: Rows
    signals: dict[str, Floats]
    is_worth_quoting: Mask


def rank(matches: Matches, *, profile: bool) -> Ranking:
    """Without `profile`, only what is related to the turn is worth quoting."""
    personal, user = about_user(matches, profile=profile)
    facts = personal.sentences[personal.fact > 0]
    work, is_question = about_work(matches, facts, profile=profile)
    scores = _scored(user.sentences, _weighed(ABOUT_USER, user.signals), user.is_worth_quoting)
    of_work = _weighed(ABOUT_WORK, work.signals)
    for sentence, score in _scored(work.sentences, of_work, work.is_worth_quoting).items():
        scores[sentence] = float(np.logaddexp(scores.get(sentence, -np.inf), score))
    return Ranking(scores, _scored(work.sentences, of_work, is_question), personal)


def about_user(matches: Matches, *, profile: bool) -> tuple[Personal, Candidates]:
    """The best of what people said or kept. The costlier signals are measured only for those."""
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
    best = _best_open(_weighed(ABOUT_USER, signals), matches.open[rows], _SHORTLIST)
    personal, signals = personal[best], {name: signals[name][best] for name in signals}

    sentences = personal.sentences
    signals["keywords"] = matches.keywords(sentences)
    signals["meaning"] = matches.cosines(sentences, signals["keywords"])
    signals |= _likenesses(corpus, personal)
    signals["length"] = np.log(corpus.lengths(sentences) + 10)
    asks = corpus.table.marked(Mark.ASKS, sentences)
    is_known = personal.fact > np.where(asks, _KNOWN_FROM_A_QUESTION, KNOWN)
    related = matches.related(sentences, signals["keywords"])
    return personal, Candidates(sentences, signals, is_known & profile | related & ~asks)


def _likenesses(corpus: Corpus, personal: Personal) -> dict[str, Floats]:
    """How like each is to what was said in other conversations, and to a later change."""
    sentences = personal.sentences
    if corpus.meaning is None:
        return {name: np.full(len(sentences), usual) for name, usual in _WITHOUT_A_MODEL.items()}
    vectors, follows = corpus.vectors(sentences), corpus.follows(sentences)
    groups, cosines = corpus.groups[corpus.passages(sentences)], vectors @ vectors.T
    # The latest of several repeats is not held down by the earlier ones.
    cosines[(groups[:, None] == groups) | (cosines > REPEAT) & follows.T] = 0
    changes = sigmoid(personal.fact) * sigmoid(personal.change)
    return {
        # Chatter is like much else, and what was said once isn't.
        "crowding": np.sort(np.pad(cosines, ((0, 0), (_CROWD, 0))))[:, -_CROWD:].mean(axis=1),
        "outdated": (cosines * changes * follows).max(axis=1, initial=0),
    }


def about_work(matches: Matches, facts: Rows, *, profile: bool) -> tuple[Candidates, Mask]:
    """Anyone's sentences in the passages that go over this ground, and the related questions."""
    corpus, index, table = matches.corpus, matches.corpus.index, matches.corpus.table
    signals = {
        "meaning": matches.passage_cosines,
        "conversation": matches.conversation,
        "thread": matches.thread,
        "age": np.log1p(matches.later_conversations),
        "under way": matches.here.astype(np.float32),
        # A long reply comes to its point early.
        "depth": np.log1p(index["number"] * (index["position"] >= 0), dtype=np.float32),
        "keywords": matches.passage_keywords,
    }
    best = _best_open(_weighed(ABOUT_WORK, signals), matches.open, _PASSAGES)
    sentences = table.of_passages(best)
    rows, keywords = corpus.passages(sentences), matches.keywords(sentences)
    words = np.bincount(corpus.content(sentences)[1], minlength=len(sentences))
    signals = {name: signal[rows] for name, signal in signals.items()} | {
        "bias": np.ones(len(sentences)),
        "keywords": keywords,
        "specifics": sum(table.marked(mark, sentences) * 1.0 for mark in (Mark.DIGIT, Mark.NAME)),
        "words": np.log1p(words.clip(max=_AMPLE_WORDS)),
    }
    related = matches.related(sentences, keywords)
    if profile and matches.here.any():
        related |= signals["thread"] > _ON_THE_THREAD
    asks = table.marked(Mark.ASKS, sentences)
    # A turn such as "Sounds good" says nothing.
    says = (words >= 2) | (index["position"][rows] < 0) | (keywords > _SOUGHT)
    tells = (~asks | np.isin(sentences, facts)) & ~echoes(corpus, sentences, facts)
    return Candidates(sentences, signals, related & says & tells), related & asks


def echoes(corpus: Corpus, sentences: Rows, facts: Rows) -> Mask:
    """Whether each is a short sentence of an assistant's that only repeats one of the facts."""
    by_assistant = ~corpus.table.marked(Mark.PERSONAL, sentences)
    may_echo = by_assistant & (corpus.column("position", sentences) >= 0)
    places = np.flatnonzero(may_echo & (corpus.table["terms"][sentences] <= _ECHO_TERMS))
    terms, owners = corpus.content(sentences[places])
    owners = places[owners]
    addresses = np.bincount(owners, np.isin(terms, function_words.YOU), len(sentences)) > 0
    is_telling = ~np.isin(terms, function_words.EVERY_TERM)
    terms, owners = terms[is_telling], owners[is_telling]
    # "Du wohnst" repeats "ich wohne", though the verbs are different terms.
    counts = np.bincount(owners, minlength=len(sentences)) - addresses
    known, known_owners = corpus.content(facts[:_ECHOED_FACTS])
    use, known_use = np.nonzero(terms[:, None] == known)
    shared = np.zeros((len(sentences), _ECHOED_FACTS), np.intp)
    np.add.at(shared, (owners[use], known_owners[known_use]), 1)
    repeats = shared.max(axis=1) >= np.maximum(_ECHO_SHARE * counts, 1)
    return np.asarray(repeats & (counts <= _ECHO_TELLING_TERMS))


def _weighed(weights: Mapping[str, float], signals: Mapping[str, Floats]) -> Floats:
    return np.asarray(sum(weights[name] * signal for name, signal in signals.items()))


def _best_open(scores: Floats, is_open: Mask, count: int) -> Rows:
    places = np.flatnonzero(is_open)
    return places[highest(scores[places], count)]


def _scored(sentences: Rows, scores: Floats, chosen: Mask) -> dict[int, float]:
    return dict(zip(sentences[chosen].tolist(), scores[chosen].tolist(), strict=True))
