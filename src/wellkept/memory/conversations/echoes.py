"""Finding the sentences of replies that repeat a deleted message or note, to withhold them.

In the next few turns, any distinctive part counts as a repeat. A later reply must repeat nearly a
whole statement, or deleting one message would hide all that was ever said on its subject.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import islice

from wellkept import limits
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS
from wellkept.memory.conversations import extracts
from wellkept.memory.conversations.turns import said_in, turns_of
from wellkept.memory.conversations.withholding import SPANS, as_given
from wellkept.memory.wording import asks
from wellkept.recall.analysis import function_words, terms
from wellkept.storage.rows import Row, Selection

_MESSAGE = "message"
_NEARLY_ALL = 0.75
_PER_TERM = 8


@dataclass(frozen=True)
class _Removed:
    """The content terms of a sentence that was deleted or edited."""

    terms: Set[int]
    #: The terms that its message no longer has. After a deletion, that is all of them.
    gone: Set[int]
    #: The terms of which one is enough to reveal it, such as names and numbers.
    distinctive: Set[int]

    def is_restated_in(self, said: Set[int]) -> bool:
        shared = said & self.terms
        return bool(shared & self.gone) and len(shared) >= max(2, _NEARLY_ALL * len(self.terms))

    def is_echoed_in(self, said: Set[int]) -> bool:
        shared = said & self.terms
        is_mostly_shared = 2 * len(shared) >= min(len(said), max(len(self.terms), 3))
        return bool(shared & self.gone) and (is_mostly_shared or bool(shared & self.distinctive))


def want_replies(batch: Batch, turns: Sequence[Row]) -> None:
    """Ask for what `withhold` will read if these turns change or go."""
    for _, following in _following_turns(turns):
        batch.want_scan(following, limits.ECHO_NEXT_TURNS)
    want_restatements(batch, turns)


def want_restatements(batch: Batch, rows: Sequence[Row]) -> None:
    """Ask for the later replies that may restate these turns or notes."""
    for _, _, repeating in _restatement_queries(rows):
        batch.want_scan(repeating, limits.ECHO_REPLIES)


def withhold(batch: Batch, turns: Sequence[Row]) -> None:
    """Withhold the sentences of replies that repeat what was removed from these turns."""
    now = {id: _terms(said_in(row)) for id, row in batch.get_many(t.id for t in turns).items()}
    echoed: dict[str, list[_Removed]] = {}
    for run, following in _following_turns(turns):
        if replies := _replies(batch.first_page(following, limits.ECHO_NEXT_TURNS)):
            lost = [
                _removed_sentence(sentence, now.get(turn.id))
                for turn in run
                if not _is_reply(turn)
                for sentence in extracts.split(said_in(turn))
            ]
            for reply in replies:
                echoed.setdefault(reply.id, []).extend(lost)
    _withhold(batch, turns, now, echoed)


def withhold_for_notes(batch: Batch, notes: Sequence[Row]) -> None:
    """Withhold the sentences of later replies that restate these notes, which were removed."""
    _withhold(batch, notes, {}, {})


def _withhold(
    batch: Batch,
    gone: Sequence[Row],
    now: Mapping[str, Set[int]],
    echoed: dict[str, list[_Removed]],
) -> None:
    """Add the later replies that restate these items to `echoed`, and mark them all."""
    for turn, sentence, repeating in _restatement_queries(gone):
        one = _removed_sentence(sentence, now.get(turn.id))
        for reply in _replies(batch.first_page(repeating, limits.ECHO_REPLIES)):
            if any(one.is_restated_in(_terms(s)) for s in extracts.split(said_in(reply))):
                echoed.setdefault(reply.id, []).append(one)
    replies = list(batch.get_many(echoed).values())
    _mark(batch, [(reply, _echoing_spans(reply, echoed[reply.id])) for reply in replies])


def keep_through_edits(batch: Batch, changes: Sequence[tuple[Row, Row]]) -> None:
    """Keep a reply's withheld sentences withheld when it is edited or added again."""
    marks = []
    for old, new in changes:
        if SPANS in old.body and SPANS not in new.body:
            text = _whole_text(old)
            withheld = {text[start:end] for start, end in old.body[SPANS]}
            marks.append((new, [span for span, said in _sentences(new) if said in withheld]))
    _mark(batch, marks)


def _mark(batch: Batch, marks: Iterable[tuple[Row, list[tuple[int, int]]]]) -> None:
    drafts = []
    for reply, spans in marks:
        earlier = set(map(tuple, reply.body.get(SPANS, ())))
        if not earlier.issuperset(spans):
            drafts.append(Draft.of(reply, **{SPANS: list(map(list, sorted(earlier.union(spans))))}))
    batch.put_many(drafts)


def _following_turns(turns: Sequence[Row]) -> Iterator[tuple[list[Row], Selection]]:
    """For each run of adjacent turns, yield its last few and a selection of the turns after it."""
    places = {(turn.parent, turn.position or 0): turn for turn in turns}
    for conversation, position in places:
        if (conversation, position + 1) not in places:
            last = range(position - limits.ECHO_NEXT_TURNS + 1, position + 1)
            run = [places[conversation, n] for n in last if (conversation, n) in places]
            if any(said_in(turn) and not _is_reply(turn) for turn in run):
                yield run, turns_of(conversation, after=position)


def _restatement_queries(turns: Sequence[Row]) -> Iterator[tuple[Row, str, Selection]]:
    """Yield each statement with a selection of the later replies that have its longest words."""
    statements = (
        (turn, sentence, words)
        for turn in turns
        for sentence in extracts.split(said_in(turn) if _is_turn(turn) else turn.body["text"])
        if not asks(sentence) and len(_terms(sentence)) > 1 and (words := _longest_words(sentence))
    )
    for turn, sentence, words in islice(statements, limits.ECHO_STATEMENTS):
        # A buffer drops a turn at every write, so search only the other buffered turns.
        name = turn.name if _is_turn(turn) else None
        later = Selection(
            kind=_MESSAGE, name=name, after=turn.id, mentions="assistant", containing=words
        )
        yield turn, sentence, later


def _longest_words(sentence: str) -> tuple[str, str, str] | None:
    content = _terms(sentence)
    words = [w for w in re.findall(r"[^\W_]+", sentence) if content & _terms(w)]
    parts = [word[-2:] if terms.is_unspaced(word) else word for word in words]
    if not parts:
        return None
    *_, first, second = sorted(parts * 2 if len(parts) == 1 else parts, key=len)
    return parts[-1], first, second


def _removed_sentence(sentence: str, still_said: Set[int] | None) -> _Removed:
    content = _terms(sentence)
    gone = content - (still_said or set())
    if gone != content:  # An edit shows which words mattered.
        return _Removed(content, gone, gone)
    words = [w for w in terms.words(terms.fold(sentence)) if content.intersection(terms.hashes(w))]
    marked = [word for word in words if any(map(str.isdigit, word))]
    marked += terms.words(terms.fold(" ".join(extracts.names([sentence]))))
    if not asks(sentence):  # A statement's last word is usually its new information.
        marked += [word[-2:] if terms.is_unspaced(word) else word for word in words[-1:]]
    return _Removed(content, gone, {terms.hashes(word)[0] for word in marked})


def _echoing_spans(reply: Row, lost: Sequence[_Removed]) -> list[tuple[int, int]]:
    # Only a few are tried for each term, which keeps the cost linear in the messages' lengths.
    by_term: dict[int, list[_Removed]] = {}
    for one in lost:
        for term in one.gone:
            by_term.setdefault(term, []).append(one)
    return [
        span
        for span, sentence in _sentences(reply)
        if (said := _terms(sentence))
        and any(
            one.is_echoed_in(said) for term in said for one in by_term.get(term, ())[:_PER_TERM]
        )
    ]


def _sentences(reply: Row) -> Iterator[tuple[tuple[int, int], str]]:
    text = _whole_text(reply)
    return ((span, text[slice(*span)]) for span in extracts.spans(text))


def _whole_text(reply: Row) -> str:
    return KINDS[reply.kind].text(as_given(reply.body)) or ""


def _terms(text: str) -> set[int]:
    words = set(terms.words(terms.fold(text)))
    content = words - function_words.among(words)
    return {term for word in content for term in terms.hashes(word)} - extracts.EMPTY_TERMS


def _replies(turns: Iterable[Row]) -> list[Row]:
    return [turn for turn in turns if _is_reply(turn) and said_in(turn)]


def _is_turn(row: Row) -> bool:
    return row.kind == _MESSAGE


def _is_reply(turn: Row) -> bool:
    return turn.body["role"].lower() not in ("user", "human")
