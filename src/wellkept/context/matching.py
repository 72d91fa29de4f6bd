"""How each sentence of a space matches the turn that a prompt is being made for."""

from functools import cached_property

import numpy as np

from wellkept.context.corpus import Corpus
from wellkept.recall.analysis import english
from wellkept.recall.arrays import Floats, Mask, Rows, unit
from wellkept.recall.index.vector_column import RoughVectors
from wellkept.recall.probes import words
from wellkept.recall.probes.words import Verdict, Wording
from wellkept.recall.ranking.languages import FULL, trust_in

_MOST_KEYWORDS = 200
# The cosine that stands in for a full keyword match where there is no vector.
_COSINE_PER_KEYWORDS = 0.5
_THREAD_PASSAGES, _OPENING_TURNS = 6, 6
# A document or a note does not age as a chat does, so it counts as fairly recent for good.
_LATER_THAN_A_TEXT = 5
# What counts as related. A question of general knowledge needs a closer match.
_RELATED, _RELATED_TO_GENERAL = 0.3, 0.55
_KEYWORDS_WEIGHT, _MOST_KEYWORD_MATCH = 0.15, 1.5
# Log-odds. Words alone are less sure than words and a vector.
_SMALL_TALK, _SMALL_TALK_BY_WORDS, _LAST_TIME = -1.0, 0.5, 1.0
_EVERY_KEYWORD = 0.99


class Matches:
    def __init__(self, corpus: Corpus, conversation: str | None, sent_from: int | None) -> None:
        """The turns of `conversation` from the position `sent_from` are in the prompt already."""
        self.corpus, index = corpus, corpus.index
        code = index.conversations.get(conversation, -1) if conversation else -1
        #: The passages of the conversation that is under way.
        self.here: Mask = (
            corpus.visible & (index["conversation"] == code) & (index["position"] >= 0)
        )
        self.sent: Mask = self.here & (sent_from is not None and index["position"] >= sent_from)
        self.open: Mask = corpus.visible & ~self.sent

        self.wording = Wording(corpus.query.text)
        self._intent, self._vector = self.wording.verdict, None
        self.need = words.needs(np.array([k.term for k in corpus.question.keywords], np.uint32))
        if (meaning := corpus.meaning) and corpus.query.vector is not None:
            self._vector = meaning.centred(corpus.query.vector)
            self._intent = Verdict(*meaning.judge(self._vector, np.array(self._intent)).tolist())
            self.need = meaning.needs(self._vector)
        self._find_keywords()

    @property
    def asks_for_last_time(self) -> bool:
        text = self.wording.folded
        if english.ASKS_LAST_TIME.search(text):
            return True
        if again := english.ASKS_AGAIN.search(text):
            # Once a conversation is under way, "that" is something in it.
            is_new = self.corpus.index["position"][self.here].max(initial=0) < _OPENING_TURNS
            return bool(is_new) and not english.FORBIDS.search(again[0])
        return self._intent.last_time > max(_LAST_TIME, self._intent.general)

    def keywords(self, sentences: Rows) -> Floats:
        """The weight of the query's keywords that each has, over the norm of all their weights."""
        found = np.zeros(len(sentences), np.float32)
        if len(some := np.flatnonzero(self.passage_keywords[self.corpus.passages(sentences)])):
            uses, owners = self.corpus.content(sentences[some])
            places = self._terms.searchsorted(uses).clip(max=len(self._terms) - 1)
            weights = self._weights[places] * (self._terms[places] == uses)
            found[some] = np.bincount(owners, weights, len(some))
        return found

    def cosines(self, sentences: Rows, keywords: Floats) -> Floats:
        rows, own = self.corpus.passages(sentences), self.corpus.table["vector"][sentences]
        cosines = np.where(self._compared[rows], self.passage_cosines[rows], _stand_in(keywords))
        if len(self._own_cosines):
            cosines = np.where(own >= 0, self._own_cosines[own], cosines)
        return cosines

    def related(self, sentences: Rows, keywords: Floats) -> Mask:
        """Whether each sentence resembles the query. Nothing resembles small talk."""
        least = _SMALL_TALK_BY_WORDS if self._vector is None else _SMALL_TALK
        if self._intent.small_talk > least and self.wording.may_be_small_talk():
            return np.zeros(len(sentences), bool)
        rows = self.corpus.passages(sentences)
        closeness = np.maximum(self.cosines(sentences, keywords), self.passage_cosines[rows])
        if self._model_is_lost:
            closeness = _stand_in(self.passage_keywords[rows])
        closeness += _KEYWORDS_WEIGHT * keywords.clip(max=_MOST_KEYWORD_MATCH)
        # Documents and notes may well hold general knowledge. A chat seldom does.
        is_stray = (self._intent.general > 0) & (self.corpus.index["position"][rows] >= 0)
        is_close: Mask = closeness > np.where(is_stray, _RELATED_TO_GENERAL, _RELATED)
        has_every_keyword: Mask = keywords > _EVERY_KEYWORD * self._weights.sum()
        return is_close | has_every_keyword

    @cached_property
    def passage_cosines(self) -> Floats:
        stand_in = _stand_in(self.passage_keywords)
        if self._vector is None:
            return stand_in
        cosines = self._scan(self.corpus.index.vectors, self._vector)
        return np.where(self._compared, cosines, stand_in)

    @cached_property
    def conversation(self) -> Floats:
        """For each passage, the best cosine in its conversation."""
        cosines, table = self.passage_cosines.copy(), self.corpus.table
        if len(self._own_cosines):
            np.maximum.at(cosines, table["passage"][table["vector"] >= 0], self._own_cosines)
        return self._best_in_group(cosines)

    @cached_property
    def thread(self) -> Floats:
        """The same against the latest turns, which say what "yes, go ahead" is about."""
        index, rows = self.corpus.index, np.flatnonzero(self.here)
        if self._vector is None or not len(rows):
            return self.conversation
        latest = rows[index["position"][rows].argsort(kind="stable")[-_THREAD_PASSAGES:]]
        subject = unit(self.corpus.passage_vectors(latest).mean(axis=0))
        cosines = self._scan(index.vectors, subject) * self._compared
        # The conversation's own earlier turns are all on its thread, so they go by the query.
        best = np.where(self.here, self.passage_cosines, self._best_in_group(cosines))
        return np.where(index["position"] >= 0, best, np.maximum(best, self.conversation))

    @cached_property
    def later_conversations(self) -> Floats:
        """For each passage, how many conversations ended after its own."""
        index = self.corpus.index
        is_turn = index["position"] >= 0
        rows = np.flatnonzero(self.corpus.visible & ~self.here & is_turn)
        codes = index["conversation"][rows]
        ended = np.full(len(index.conversations), np.iinfo(np.int64).min)
        np.maximum.at(ended, codes, index["at"][rows])
        later = np.where(is_turn, 0, _LATER_THAN_A_TEXT).astype(np.float32)
        later[rows] = (len(ended) - np.sort(ended).searchsorted(ended, "right"))[codes]
        return later

    def _find_keywords(self) -> None:
        corpus, keywords = self.corpus, self.corpus.question.keywords[:_MOST_KEYWORDS]
        self._terms = np.array([keyword.term for keyword in keywords], np.uint32)
        uses = corpus.index.postings.find(self._terms)
        term, row = (column[corpus.visible[uses.row]] for column in (uses.term, uses.row))
        counted = np.bincount(term, minlength=len(keywords)).tolist()
        frequencies = map(corpus.statistics.frequencies.get, self._terms.tolist(), counted)
        rarity = corpus.statistics.rarity(np.fromiter(frequencies, float))
        self._weights = unit(rarity * [keyword.emphasis for keyword in keywords])
        totals = np.bincount(row, self._weights[term], len(corpus.visible))
        self.passage_keywords: Floats = totals.astype(np.float32)

    @cached_property
    def _model_is_lost(self) -> bool:
        return trust_in(self.corpus.index.model, self.corpus.query.text) is not FULL

    @cached_property
    def _compared(self) -> Mask:
        has_vector: Mask = self.corpus.index["has_vector"]
        return has_vector & (self._vector is not None)

    @cached_property
    def _own_cosines(self) -> Floats:
        vectors = self.corpus.table.vectors
        if self._vector is None or not len(vectors):
            return np.empty(0, np.float32)
        return self._scan(vectors, self._vector)

    def _scan(self, vectors: RoughVectors, centred: Floats) -> Floats:
        assert self.corpus.meaning
        return vectors.scan_from(self.corpus.meaning.mean, centred)

    def _best_in_group(self, cosines: Floats) -> Floats:
        groups = self.corpus.groups
        best = np.full(groups.max() + 1, -1, np.float32)
        np.maximum.at(best, groups, np.where(self.corpus.visible, cosines, np.float32(-1)))
        return best[groups]


def _stand_in(keywords: Floats) -> Floats:
    return np.asarray(_COSINE_PER_KEYWORDS * np.tanh(keywords))
