"""Choosing the sentences of one space that a prompt should quote, the most useful first."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from wellkept.context import companions, usefulness
from wellkept.context.companions import NONE
from wellkept.context.corpus import Corpus
from wellkept.context.last_time import last_conversations
from wellkept.context.matching import Matches
from wellkept.context.successors import successors
from wellkept.recall.analysis.sentences import Mark
from wellkept.recall.arrays import Rows, highest

_MOST_CHOICES, _SPARE_CHOICES = 400, 15
_MOST_SUCCESSORS = 3
_ANSWER_DISCOUNT = 1.0
#: Above any score for usefulness.
_ASKED_FOR = 20.0
# The profile takes only sure facts, and prefers those that are short and plainly on one topic.
_PROFILE_FACT, _SURE_FACT, _PROFILE_ENDING = 0.75, 6.0, 0.0
_CLEAR_TOPIC, _SAME_TOPIC = 2.0, 1.5


class Choice(NamedTuple):
    """A sentence, and those that it can't be quoted without."""

    score: float
    sentences: list[int]


def for_turn(matches: Matches, characters: int, *, profile: bool, is_own: bool) -> list[Choice]:
    """A turn that asks about last time gives that half of the `characters` there is room for.

    Only the user's own space has a profile and a last time.
    """
    corpus = matches.corpus
    ranking = usefulness.rank(matches, profile=profile and is_own)
    answers = _answers(corpus, ranking)
    scores = _sequels(corpus, ranking) | answers | ranking.scores
    if is_own and matches.asks_for_last_time:
        scores |= _last_time(matches, characters // 2)
    sent = corpus.table.of_passages(np.flatnonzero(matches.sent))
    scores = _best_within(corpus, _without_repeats(corpus, scores, sent), characters)
    links = successors(corpus, _rows(scores), ranking.shortlist.sentences) if scores else {}
    return list(_with_companions(corpus, scores, links, set(answers) - set(ranking.scores)))


def for_profile(corpus: Corpus, characters: int) -> list[Choice]:
    """Only facts bear on this, so nothing else that is said or stored can change it."""
    personal = corpus.personal
    facts = personal[personal.fact > _PROFILE_FACT]
    is_visible = corpus.visible[corpus.passages(facts.sentences)]
    facts = facts[is_visible & ~corpus.table.marked(Mark.ASKS, facts.sentences)]
    merits = facts.fact.clip(max=_SURE_FACT) + _CLEAR_TOPIC * facts.topics.max(axis=1)
    merits -= np.log(corpus.lengths(facts.sentences) + 10)

    scores: dict[int, float] = {}
    taken = Counter[int]()
    order = highest(merits, len(merits))
    columns = facts.sentences, merits, facts.topics.argmax(axis=1)
    for sentence, merit, topic in zip(*(column[order].tolist() for column in columns), strict=True):
        scores[sentence] = merit - _SAME_TOPIC * taken[topic]
        taken[topic] += 1
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_CHOICES]
    scores = _without_repeats(corpus, {one: scores[one] for one in best}, np.empty(0, np.intp))
    chosen = _best_within(corpus, scores, characters)
    links = successors(corpus, _rows(chosen), _rows(scores), _PROFILE_ENDING)
    return list(_with_companions(corpus, chosen, links, set()))


def _answers(corpus: Corpus, ranking: usefulness.Ranking) -> dict[int, float]:
    """An answer may share no word with its question, so it takes after the question's score."""
    replies = companions.answers(corpus, _rows(ranking.questions))
    if (replies == NONE).all():
        return {}
    facts = ranking.shortlist.sentences[ranking.shortlist.fact > 0]
    is_new = (replies != NONE) & ~usefulness.echoes(corpus, replies, facts)
    scores = np.array(list(ranking.questions.values())) - _ANSWER_DISCOUNT
    return dict(zip(replies[is_new].tolist(), scores[is_new].tolist(), strict=True))


def _sequels(corpus: Corpus, ranking: usefulness.Ranking) -> dict[int, float]:
    """A sentence like "It shows E04" doesn't name its subject, so it takes after the one before."""
    sequels = companions.sequels(corpus, _rows(ranking.scores)).tolist()
    pairs = zip(sequels, ranking.scores.values(), strict=True)
    return {sequel: score - _ANSWER_DISCOUNT for sequel, score in pairs if sequel != NONE}


def _last_time(matches: Matches, characters: int) -> dict[int, float]:
    scores: dict[int, float] = {}
    for sentences in (conversations := last_conversations(matches)):
        ends = matches.corpus.lengths(sentences).cumsum()
        count = max(ends.searchsorted(characters // len(conversations)), 2)
        scores |= {s: _ASKED_FOR + 1 / n for n, s in enumerate(sentences[:count].tolist(), 1)}
    return scores


def _without_repeats(corpus: Corpus, scores: Mapping[int, float], sent: Rows) -> dict[int, float]:
    """Words that one speaker said often are quoted where they were said last. Best first."""
    sentences = _rows(scores)
    sentences = sentences[corpus.ages(sentences).argsort()]
    already = set(_identities(corpus, sent))
    latest: dict[object, tuple[float, int]] = {}
    for sentence, identity in zip(sentences.tolist(), _identities(corpus, sentences), strict=True):
        if identity not in already:
            best, _ = latest.get(identity, (-np.inf, NONE))
            latest[identity] = max(best, scores[sentence]), sentence
    ranked = sorted(latest.values(), reverse=True)[:_MOST_CHOICES]
    return {sentence: score for score, sentence in ranked}


def _best_within(corpus: Corpus, ranked: Mapping[int, float], characters: int) -> dict[int, float]:
    """Those that fit, and some more to fill the gaps that others leave."""
    count = corpus.lengths(_rows(ranked)).cumsum().searchsorted(characters) + _SPARE_CHOICES
    return dict(islice(ranked.items(), int(count)))


def _identities(corpus: Corpus, sentences: Rows) -> Iterator[object]:
    """Who said what. "Yes" says something else after each question."""
    wordings = corpus.table.wordings(sentences)
    if len(fragments := np.flatnonzero(corpus.table.marked(Mark.FRAGMENT, sentences))):
        asked = companions.questions(corpus, sentences[fragments])
        questions = corpus.table.wordings(asked[asked != NONE])
        for place, question in zip(fragments[asked != NONE], questions, strict=True):
            wordings[place] += question
    names = [speaker or role == "assistant" for role, speaker in corpus.index.voices]
    speakers = map(names.__getitem__, corpus.column("voice", sentences).tolist())
    return zip(speakers, wordings, strict=True)


def _with_companions(
    corpus: Corpus, scores: Mapping[int, float], links: Mapping[int, int], answers: set[int]
) -> Iterator[Choice]:
    everything = _rows(dict.fromkeys([*scores, *links.values()]))
    asked = companions.questions(corpus, everything)
    needs_question = corpus.table.marked(Mark.FRAGMENT, everything)
    needs_question |= np.isin(everything, list(answers))
    before = np.where(needs_question, asked, companions.antecedents(corpus, everything))
    leads_in = dict(zip(everything.tolist(), before.tolist(), strict=True))
    retractions = companions.retractions(corpus, everything)
    for sentence, score in scores.items():
        chain = [sentence]
        while len(chain) <= _MOST_SUCCESSORS and chain[-1] in links:
            chain.append(links[chain[-1]])
        others = (other for one in chain for other in (leads_in[one], *retractions.get(one, ())))
        yield Choice(score, [one for one in dict.fromkeys([*chain, *others]) if one != NONE])


def _rows(sentences: Mapping[int, object]) -> Rows:
    return np.fromiter(sentences, np.intp, len(sentences))
