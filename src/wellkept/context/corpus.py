"""The sentences of one space as a prompt sees them, and which of them tell of the user."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wellkept.memory.facts.records import FACT
from wellkept.memory.notes import NOTE
from wellkept.recall.analysis import terms
from wellkept.recall.analysis.sentences import ODDS_STEP, Mark
from wellkept.recall.analysis.traits import Trait
from wellkept.recall.arrays import Floats, Mask, Rows
from wellkept.recall.index.index import Codes
from wellkept.recall.probes import words
from wellkept.recall.probes.meaning import Meaning
from wellkept.recall.ranking.survey import Survey
from wellkept.search.source import Gathered

# A short note or a fact was kept on purpose, so it counts as known whatever its wording.
_KEPT_KINDS = NOTE.name, FACT.name
_KEPT_CHARACTERS = 400
_KEPT_FACT, _KEPT_CHANGE = 3.0, 2.0
_LEAST_FACT = -4.0  # Below this, even a related sentence tells nothing of the user.
_JUDGED_AT_ONCE = 4096
_STOP_TERMS = np.array(sorted(terms.STOP_TERMS), np.uint32)


@dataclass(frozen=True)
class Personal:
    """Sentences that people said or kept and that may tell of them, with the probes' verdicts."""

    sentences: Rows
    #: Log-odds.
    fact: Floats
    change: Floats
    topics: Floats

    def __getitem__(self, places: Rows | Mask) -> "Personal":
        return Personal(*(column[places] for column in vars(self).values()))


@dataclass(frozen=True)
class _Memo:
    personal: Personal
    #: How many sentences of the table have been judged, and by what.
    count: int
    meaning: Meaning | None

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in vars(self.personal).values())


class Corpus:
    """A sentence is known by its place in the index's table, and a passage by its row."""

    def __init__(self, gathered: Gathered, meaning: Meaning | None) -> None:
        self.index, self.query, statistics = gathered
        self.table = self.index.sentences
        fits = meaning is not None and len(meaning.mean) == self.index.vectors.dimensions
        self.meaning = meaning if fits else None
        survey = Survey(self.index, replace(self.query, vector=None), statistics)
        self.question, self.statistics = survey.question, survey.statistics
        #: The passages that may be quoted. No other has any bearing on a prompt.
        self.visible: Mask = survey.visible
        if accepts := self.query.accepts:
            ids, metadata = (self.index[name][self.visible] for name in ("item_id", "metadata"))
            self.visible[self.visible.copy()] = list(map(accepts, ids, metadata))

    @cached_property
    def personal(self) -> Personal:
        """Each sentence is judged once, and the verdicts are kept with the index."""
        memo: _Memo | None = self.table.memo
        if memo is None or memo.meaning is not self.meaning:
            memo = _Memo(self._judged(np.empty(0, np.intp)), 0, self.meaning)
        if memo.count < len(self.table):
            new = np.arange(memo.count, len(self.table))
            new = new[self.table.marked(Mark.PERSONAL, new) | self.is_kept(new)]
            batches = np.array_split(new, len(new) // _JUDGED_AT_ONCE + 1)
            parts = [part for part in map(self._judged, batches) if len(part.sentences)]
            judged = _joined([memo.personal, *parts]) if parts else memo.personal
            self.table.memo = memo = _Memo(judged, len(self.table), self.meaning)
        return memo.personal

    def passages(self, sentences: Rows) -> Rows:
        return self.table["passage"][sentences].astype(np.intp)

    def column(self, name: str, sentences: Rows) -> NDArray[np.int64]:
        """A column of the index, for the passages of some sentences."""
        return self.index[name][self.passages(sentences)]

    def lengths(self, sentences: Rows) -> Rows:
        return np.asarray(self.table["end"][sentences] - self.table["start"][sentences], np.intp)

    def is_kept(self, sentences: Rows) -> Mask:
        codes = [code for kind, code in self.index.kinds.items() if kind in _KEPT_KINDS]
        is_short = self.column("end", sentences) <= _KEPT_CHARACTERS
        return np.isin(self.column("kind", sentences), codes) & is_short

    def ages(self, sentences: Rows) -> Rows:
        """The rank of each in time, from 0 for the earliest."""
        return np.lexsort((sentences, self.column("at", sentences))).argsort()

    def follows(self, sentences: Rows) -> Mask:
        """For each pair, whether the same person said the second after the first."""
        names = Codes[str | None]().of(speaker for _, speaker in self.index.voices)
        ages, speakers = self.ages(sentences), np.take(names, self.column("voice", sentences))
        return np.asarray((ages[:, None] < ages) & (speakers[:, None] == speakers))

    @cached_property
    def groups(self) -> Rows:
        """For each passage, a number for its conversation or, if it has none, for its item."""
        index = self.index
        own = len(index.conversations) + np.arange(len(self.visible)) - index["number"]
        return np.where(index["position"] >= 0, index["conversation"], own)

    def last_passages(self, rows: Rows) -> Rows:
        """For each passage, the last of its item."""
        return self._item_ends[self._item_ends.searchsorted(rows)]

    @cached_property
    def _item_ends(self) -> Rows:
        return np.flatnonzero(np.append(self.index["number"][1:] == 0, True))

    def content(self, sentences: Rows) -> tuple[NDArray[np.uint32], Rows]:
        """The distinct terms of each sentence but its stop words, and the place of its sentence."""
        uses, owners = self.table.terms(sentences)
        is_stop = _STOP_TERMS.take(_STOP_TERMS.searchsorted(uses), mode="clip") == uses
        pairs = np.sort((owners << 32 | uses)[~is_stop])
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        return pairs.astype(np.uint32), pairs >> 32

    def vectors(self, sentences: Rows) -> Floats:
        """Centred vectors: a sentence's own if it has one, or else its passage's."""
        own = self.table["vector"][sentences]
        has_own = (own >= 0) & (self.meaning is not None)
        shared = self.passage_vectors(self.passages(sentences[~has_own]))
        found = np.empty((len(sentences), shared.shape[1]), np.float32)
        found[~has_own] = shared
        if self.meaning and has_own.any():
            found[has_own] = self.meaning.centred(self.table.vectors.roughly(own[has_own]))
        return found

    def passage_vectors(self, rows: Rows) -> Floats:
        """Centred vectors. Those that are missing are zero."""
        if self.meaning is None:
            return np.zeros((len(rows), 1), np.float32)
        centred = self.meaning.centred(self.index.vectors.roughly(rows))
        centred[~self.index["has_vector"][rows]] = 0
        return centred

    def _judged(self, sentences: Rows) -> Personal:
        odds = np.stack([self.table[name][sentences] for name in ("fact", "change")], axis=1)
        odds = odds * np.float32(ODDS_STEP)
        is_kept = self.is_kept(sentences)
        changes = self.column("flags", sentences[is_kept]) & int(Trait.CHANGE | Trait.NOVELTY)
        odds[is_kept, 1] = np.where(changes, _KEPT_CHANGE, -_KEPT_CHANGE)

        by_vector = (self.column("has_vector", sentences) > 0) & (self.meaning is not None)
        without_vector = sentences[~by_vector]
        by_words = words.topics(*self.content(without_vector), len(without_vector))
        topics = np.empty((len(sentences), by_words.shape[1]), np.float32)
        topics[~by_vector] = by_words
        if self.meaning:
            vectors = self.vectors(sentences[by_vector])
            odds[by_vector] = self.meaning.judge(vectors, odds[by_vector])
            topics[by_vector] = self.meaning.topics(vectors)
        odds[is_kept | self.table.marked(Mark.IDENTIFIES, sentences), 0] = _KEPT_FACT
        return Personal(sentences, odds[:, 0], odds[:, 1], topics)[odds[:, 0] > _LEAST_FACT]


def _joined(parts: list[Personal]) -> Personal:
    names = (field.name for field in fields(Personal))
    return Personal(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
