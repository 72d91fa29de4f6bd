"""The sentences that another can't be quoted without, going by their place in a conversation."""

import numpy as np

from wellkept.context.corpus import Corpus
from wellkept.recall.analysis.sentences import Mark
from wellkept.recall.arrays import Mask, Rows

NONE = -1
_RETRACTED_WITHIN = 4  # Turns.
_ANTECEDENT_CHARACTERS = 160
_ANSWER_CHARACTERS = 200


def antecedents(corpus: Corpus, sentences: Rows) -> Rows:
    """For a person's sentence that starts with a pronoun, the short one before it, or NONE."""
    table, before = corpus.table, sentences - 1
    refers = table.marked(Mark.REFERS_BACK, sentences) & table.marked(Mark.PERSONAL, sentences)
    is_near = (before >= 0) & (corpus.passages(before) == corpus.passages(sentences))
    is_short = corpus.lengths(before) < _ANTECEDENT_CHARACTERS
    return np.where(refers & is_near & is_short, before, NONE)


def sequels(corpus: Corpus, sentences: Rows) -> Rows:
    """For a person's sentence, the next if that adds a number by way of a pronoun, or NONE."""
    table, after = corpus.table, (sentences + 1).clip(max=len(corpus.table) - 1)
    adds = table.marked(Mark.DIGIT, after) & ~table.marked(Mark.ASKS, after)
    return np.where(adds & (antecedents(corpus, after) == sentences), after, NONE)


def questions(corpus: Corpus, sentences: Rows) -> Rows:
    """For a sentence that opens its message, the question that ended the turn before, or NONE."""
    table = corpus.table
    [rows] = _turns_around(corpus, sentences, [-1])
    last = table.bounds(corpus.last_passages(rows))[1] - 1
    is_asked = table.marked(Mark.ASKS, last) & (corpus.passages(last) >= rows) & (rows != NONE)
    return np.where(is_asked & table.marked(Mark.OPENS, sentences), last, NONE)


def answers(corpus: Corpus, asked: Rows) -> Rows:
    """For a question that ends its message, the first sentence of a short reply, or NONE."""
    [rows] = _turns_around(corpus, asked, [1])
    first, exists = _openings(corpus, rows)
    is_short = corpus.index["end"][rows] <= _ANSWER_CHARACTERS
    replies = (questions(corpus, first) == asked) & ~corpus.table.marked(Mark.ASKS, first)
    return np.where(exists & is_short & replies, first, NONE)


def retractions(corpus: Corpus, sentences: Rows) -> dict[int, list[int]]:
    """For some sentences, the retractions that soon followed, each with the sentence after it.

    The first may be only an objection, and a later one the correction.
    """
    table = corpus.table
    rows = _turns_around(corpus, sentences, list(range(1, _RETRACTED_WITHIN + 1)))
    suspects = np.flatnonzero(table.marked(Mark.MAY_RETRACT))
    by_passage = dict(zip(corpus.passages(suspects).tolist(), suspects.tolist(), strict=True))
    found: dict[int, list[int]] = {}
    for step, place in np.argwhere(np.isin(rows, list(by_passage))).tolist():
        sentence, retraction = int(sentences[place]), by_passage[rows[step, place]]
        marks, own = (Mark(int(table["marks"][one])) for one in (retraction, sentence))
        # Only a person can take back what a person said, and it has to be plain.
        if Mark.PERSONAL not in own or (Mark.PERSONAL | Mark.RETRACTS) in marks:
            end = table.bounds(rows[step, place, None])[1][0]
            found.setdefault(sentence, []).extend(range(retraction, min(retraction + 2, end)))
    return found


def _turns_around(corpus: Corpus, sentences: Rows, steps: list[int]) -> Rows:
    rows = corpus.index.turns.around(corpus.passages(sentences), np.array(steps))
    return np.where(corpus.visible[rows], rows, NONE)


def _openings(corpus: Corpus, rows: Rows) -> tuple[Rows, Mask]:
    """The first sentence of each passage, and whether it has one."""
    first, end = corpus.table.bounds(rows)
    return np.where(first < end, first, 0), first < end
