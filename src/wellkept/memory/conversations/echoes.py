"""Finding the replies that repeat a message's words or a note's, once those are gone.

The next few turns may repeat any telling part. A reply elsewhere must repeat nearly a whole
statement, or deleting one message would hide all that was ever said on its subject.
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
class _Lost:
    """The telling terms of a sentence that is no longer said."""

    terms: Set[int]
    #: Those that its message no longer has, which after a deletion are all.
    gone: Set[int]
    #: Those that give it away alone: names, numbers and the like.
    key: Set[int]

    def is_restated_in(self, said: Set[int]) -> bool:
        shared = said & self.terms
        return bool(shared & self.gone) and len(shared) >= max(2, _NEARLY_ALL * len(self.terms))

    def shows_in(self, said: Set[int]) -> bool:
        shared = said & self.terms
        is_much = 2 * len(shared) >= min(len(said), max(len(self.terms), 3))
        return bool(shared & self.gone) and (is_much or bool(shared & self.key))


def want_replies(batch: Batch, turns: Sequence[Row]) -> None:
    """Ask for what `withhold` will read if these turns change or go."""
    for _, following in _following(turns):
        batch.want_scan(following, limits.ECHO_NEXT_TURNS)
    want_restatements(batch, turns)


def want_restatements(batch: Batch, rows: Sequence[Row]) -> None:
    """Ask for the later replies that may restate these turns or notes."""
    for _, _, repeating in _repeating(rows):
        batch.want_scan(repeating, limits.ECHO_REPLIES)


def withhold(batch: Batch, turns: Sequence[Row]) -> None:
    """Withhold the sentences of replies that repeat what these turns said, and now don't."""
    now = {id: _terms(said_in(row)) for id, row in batch.get_many(t.id for t in turns).items()}
    echoed: dict[str, list[_Lost]] = {}
    for run, following in _following(turns):
        if replies := _replies(batch.first_page(following, limits.ECHO_NEXT_TURNS)):
            lost = [
                _lost(sentence, now.get(turn.id))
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
    batch: Batch, gone: Sequence[Row], now: Mapping[str, Set[int]], echoed: dict[str, list[_Lost]]
) -> None:
    """Withhold what is `echoed` already, and whatever a later reply restates."""
    for turn, sentence, repeating in _repeating(gone):
        one = _lost(sentence, now.get(turn.id))
        for reply in _replies(batch.first_page(repeating, limits.ECHO_REPLIES)):
            if any(one.is_restated_in(_terms(s)) for s in extracts.split(said_in(reply))):
                echoed.setdefault(reply.id, []).append(one)
    replies = list(batch.get_many(echoed).values())
    _mark(batch, [(reply, _spans_showing(reply, echoed[reply.id])) for reply in replies])


def keep_through_edits(batch: Batch, changes: Sequence[tuple[Row, Row]]) -> None:
    """A reply that is edited or added again still withholds the sentences that it did."""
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


def _following(turns: Sequence[Row]) -> Iterator[tuple[list[Row], Selection]]:
    """Yields the last few of each run of adjacent turns, and a selection of what follows it."""
    places = {(turn.parent, turn.position or 0): turn for turn in turns}
    for conversation, position in places:
        if (conversation, position + 1) not in places:
            last = range(position - limits.ECHO_NEXT_TURNS + 1, position + 1)
            run = [places[conversation, n] for n in last if (conversation, n) in places]
            if any(said_in(turn) and not _is_reply(turn) for turn in run):
                yield run, turns_of(conversation, after=position)


def _repeating(turns: Sequence[Row]) -> Iterator[tuple[Row, str, Selection]]:
    """Yields statements, each with a selection of the later replies that have its longest words."""
    statements = (
        (turn, sentence, words)
        for turn in turns
        for sentence in extracts.split(said_in(turn) if _is_turn(turn) else turn.body["text"])
        if not asks(sentence) and len(_terms(sentence)) > 1 and (words := _longest_words(sentence))
    )
    for turn, sentence, words in islice(statements, limits.ECHO_STATEMENTS):
        # A buffer's turns go at every write, so only the other buffered ones are searched.
        name = turn.name if _is_turn(turn) else None
        later = Selection(
            kind=_MESSAGE, name=name, after=turn.id, mentions="assistant", containing=words
        )
        yield turn, sentence, later


def _longest_words(sentence: str) -> tuple[str, str, str] | None:
    telling = _terms(sentence)
    words = [w for w in re.findall(r"[^\W_]+", sentence) if telling & _terms(w)]
    parts = [word[-2:] if terms.is_unspaced(word) else word for word in words]
    if not parts:
        return None
    *_, first, second = sorted(parts * 2 if len(parts) == 1 else parts, key=len)
    return parts[-1], first, second


def _lost(sentence: str, still_said: Set[int] | None) -> _Lost:
    telling = _terms(sentence)
    gone = telling - (still_said or set())
    if gone != telling:  # An edit shows which words mattered.
        return _Lost(telling, gone, gone)
    words = [w for w in terms.words(terms.fold(sentence)) if telling.intersection(terms.hashes(w))]
    marked = [word for word in words if any(map(str.isdigit, word))]
    marked += terms.words(terms.fold(" ".join(extracts.names([sentence]))))
    if not asks(sentence):  # A statement ends on what is new.
        marked += [word[-2:] if terms.is_unspaced(word) else word for word in words[-1:]]
    return _Lost(telling, gone, {terms.hashes(word)[0] for word in marked})


def _spans_showing(reply: Row, lost: Sequence[_Lost]) -> list[tuple[int, int]]:
    # A few for each term, so that two long messages cost their sum and not their product.
    by_term: dict[int, list[_Lost]] = {}
    for one in lost:
        for term in one.gone:
            by_term.setdefault(term, []).append(one)
    return [
        span
        for span, sentence in _sentences(reply)
        if (said := _terms(sentence))
        and any(one.shows_in(said) for term in said for one in by_term.get(term, ())[:_PER_TERM])
    ]


def _sentences(reply: Row) -> Iterator[tuple[tuple[int, int], str]]:
    text = _whole_text(reply)
    return ((span, text[slice(*span)]) for span in extracts.spans(text))


def _whole_text(reply: Row) -> str:
    return KINDS[reply.kind].text(as_given(reply.body)) or ""


def _terms(text: str) -> set[int]:
    words = set(terms.words(terms.fold(text)))
    telling = words - function_words.among(words)
    return {term for word in telling for term in terms.hashes(word)} - extracts.EMPTY_TERMS


def _replies(turns: Iterable[Row]) -> list[Row]:
    return [turn for turn in turns if _is_reply(turn) and said_in(turn)]


def _is_turn(row: Row) -> bool:
    return row.kind == _MESSAGE


def _is_reply(turn: Row) -> bool:
    return turn.body["role"].lower() not in ("user", "human")
