"""What to quote when a turn asks about the last conversation, or for the same again."""

import numpy as np

from wellkept.context.matching import Matches
from wellkept.recall.analysis import english, terms
from wellkept.recall.analysis.sentences import Mark
from wellkept.recall.arrays import Mask, Rows, highest

_LATEST_PASSAGES = 200
_CUE_TERMS = terms.of(f"{english.FRAMING_WORDS} {english.LAST_TIME_WORDS}")


def last_conversations(matches: Matches) -> list[Rows]:
    """Returns the sentences of the latest conversation, the most telling first.

    If the turn names a subject that another conversation was the last to touch, that follows.
    """
    corpus, index = matches.corpus, matches.corpus.index
    earlier = corpus.visible & ~matches.here & (index["position"] >= 0)
    subject = [k.term for k in corpus.question.keywords if k.term not in _CUE_TERMS]
    on_subject = np.zeros_like(earlier)
    uses = index.postings.find(np.array(sorted(set(subject) - terms.STOP_TERMS), np.uint32))
    on_subject[uses.row] = True

    codes = []
    for rows in np.flatnonzero(earlier & on_subject), np.flatnonzero(earlier):
        newest = rows[highest(index["at"][rows], _LATEST_PASSAGES)]
        sentences = _substantial(matches, corpus.table.of_passages(newest))
        opened = sentences[corpus.table.marked(Mark.PERSONAL, sentences)]
        codes += corpus.column(
            "conversation", opened[:1] if len(opened) else sentences[:1]
        ).tolist()
    conversations = (earlier & (index["conversation"] == code) for code in dict.fromkeys(codes))
    return [_most_telling(matches, np.flatnonzero(rows)) for rows in conversations]


def _substantial(matches: Matches, sentences: Rows) -> Rows:
    """Without small talk, and without the turn itself, which may have been stored already."""
    table, asked = matches.corpus.table, np.array(matches.wording.terms, np.uint32).tobytes()
    is_turn = np.array([wording in asked for wording in table.wordings(sentences)], bool)
    counts = np.bincount(matches.corpus.content(sentences)[1], minlength=len(sentences))
    has_content = (
        counts + table.marked(Mark.DIGIT, sentences) + table.marked(Mark.PERSONAL, sentences) > 1
    )
    is_substantial: Mask = has_content & ~is_turn & ~table.marked(Mark.SMALL_TALK, sentences)
    return sentences[is_substantial]


def _most_telling(matches: Matches, rows: Rows) -> Rows:
    """Its opening, and then backwards from its end: a person's words and first sentences first."""
    corpus, positions = matches.corpus, matches.corpus.index["position"]
    rows = rows[positions[rows].argsort(kind="stable")]
    rows = np.concatenate([rows[:_LATEST_PASSAGES][:3], rows[3:][-_LATEST_PASSAGES:]])
    sentences = _substantial(matches, corpus.table.of_passages(rows))
    _, first, turn = np.unique(corpus.column("position", sentences), True, True)
    from_end = np.where(turn == 0, 0, turn.max(initial=0) - turn)
    depth = np.arange(len(sentences)) - first[turn]
    is_personal = corpus.table.marked(Mark.PERSONAL, sentences)
    delay = from_end / 2 + np.where(is_personal, depth / 2, depth + 1)
    return sentences[delay.argsort(kind="stable")]
