"""Linking a fact to the later one that may end or change it.

A link is a guess, so the later sentence is quoted beside the earlier one and never in its place.
"""

import numpy as np

from wellkept.context.corpus import Corpus, Personal
from wellkept.context.usefulness import KNOWN, REPEAT
from wellkept.recall.arrays import Floats, Mask, Rows, highest, log_sigmoid

_MEANING, _PASSAGE, _WORDS, _TOPIC = 5.5, 5.0, 6.5, 2.5
_WORDS_ALONE, _TOPIC_ALONE = 21.0, 8.0
_FACT, _CHANGE, _PLAINEST_CHANGE = 1.2, 0.4, 6.0
_LINKED = 5.5
_RIVAL_MARGIN = 0.5
_SURE_CHANGE = 1.0
_MOST_SHORTLISTED, _MOST_CHANGES = 120, 80
_UNSEEN_SENTENCES = 30


def successors(
    corpus: Corpus, chosen: Rows, shortlist: Rows, least_fact: float = KNOWN
) -> dict[int, int]:
    """Returns successors by the sentence that each follows, for at least the chosen facts."""
    pool = _pool(corpus, np.union1d(chosen, shortlist[:_MOST_SHORTLISTED]), least_fact)
    if len(sentences := pool.sentences) < 2:
        return {}
    vectors = corpus.vectors(sentences)
    cosines = vectors @ vectors.T
    likeness, sureness = _likeness(corpus, pool, cosines), _FACT * log_sigmoid(pool.fact)
    follows = _follows(corpus, pool)
    change = _CHANGE * pool.change.clip(-_PLAINEST_CHANGE, _PLAINEST_CHANGE)
    links = np.where(follows, likeness + sureness + change, -np.inf)
    earlier = np.flatnonzero(links.max(axis=1) >= _LINKED)
    later = links[earlier].argmax(axis=1)

    # If the later one is much more like another sentence, then that is the one which it ends.
    backwards = likeness[later] + sureness
    groups = corpus.groups[corpus.passages(sentences)]
    rivals = follows[:, later].T & (groups[later, None] != groups) & (cosines[earlier] < REPEAT)
    best_rival = backwards.max(axis=1, where=rivals, initial=-np.inf)
    holds = best_rival <= backwards[np.arange(len(later)), earlier] + _RIVAL_MARGIN
    pairs = sentences[earlier[holds]].tolist(), sentences[later[holds]].tolist()
    return dict(zip(*pairs, strict=True))


def _pool(corpus: Corpus, sentences: Rows, least_fact: float) -> Personal:
    """The facts among some sentences, and those of the space that are most like a change."""
    personal = corpus.personal
    known = np.flatnonzero(personal.fact > least_fact)
    known = known[corpus.visible[corpus.passages(personal.sentences[known])]]
    odds = log_sigmoid(personal.fact[known]) + log_sigmoid(personal.change[known])
    listed = known[np.isin(personal.sentences[known], sentences, kind="table")]
    return personal[np.union1d(listed, known[highest(odds, _MOST_CHANGES)])]


def _follows(corpus: Corpus, pool: Personal) -> Mask:
    """For each pair, whether the same person said the second in a later message than the first."""
    rows = corpus.passages(pool.sentences)
    groups, items = corpus.groups[rows], rows - corpus.index["number"][rows]
    # A conversation stays on its subject, so there likeness alone shows nothing.
    is_news = (groups[:, None] != groups) | (pool.change > _SURE_CHANGE)
    return np.asarray(corpus.follows(pool.sentences) & is_news & (items[:, None] != items))


def _likeness(corpus: Corpus, pool: Personal, cosines: Floats) -> Floats:
    """For each pair, how like the first the second is."""
    words = np.sqrt(_shared_words(corpus, pool.sentences))
    if corpus.meaning is None:
        return np.asarray(_WORDS_ALONE * words + _TOPIC_ALONE * (pool.topics @ pool.topics.T))
    passages = corpus.passage_vectors(corpus.passages(pool.sentences))
    meaning = _MEANING * cosines + _PASSAGE * (passages @ passages.T)
    topics = np.sqrt(pool.topics)
    return np.asarray(meaning + _WORDS * words + _TOPIC * (topics @ topics.T))


def _shared_words(corpus: Corpus, sentences: Rows) -> Floats:
    """For each pair, the share of the first's words, weighed by rarity, that the second has."""
    terms, owners = corpus.content(sentences)
    _, term, uses = np.unique(terms, return_inverse=True, return_counts=True)
    rarity = np.log((len(sentences) + _UNSEEN_SENTENCES) / uses)[term]
    totals = np.bincount(owners, rarity**2, len(sentences)).clip(1).astype(np.float32)
    is_shared = uses[term] > 1
    weights = np.zeros((len(sentences), np.count_nonzero(uses > 1)), np.float32)
    columns = (np.cumsum(uses > 1) - 1)[term]
    weights[owners[is_shared], columns[is_shared]] = rarity[is_shared]
    return np.asarray(weights @ weights.T / totals[:, None])
