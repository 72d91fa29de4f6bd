"""Whether two requests very probably ask the same thing.

An embedding can't tell: it puts "copy a to b" closer to "copy b to a" than to most rewordings.
So the requests must have the same meaningful words, and give each of them the same role.
"""

import itertools
from collections import defaultdict, deque
from typing import NamedTuple

from wellkept.procedures import english
from wellkept.procedures.phrasing import PLACED, Phrasing, Word, phrasing

# Roles are compared for every two words, so longer requests must keep their order.
_MOST_REORDERED = 60


class _Pair(NamedTuple):
    """One word in the shorter request and in the longer, and its place in the longer."""

    short: Word
    long: Word
    place: int


def same_request(asked: str, saved: str) -> bool:
    if asked.split() == saved.split():
        return True
    short, long = sorted(map(phrasing, (asked, saved)), key=lambda one: len(one.words))
    if not short.words or _contrast(short, long) or (pairs := _pairs(short, long)) is None:
        return False
    if len(long.words) > _MOST_REORDERED:
        return short.words == long.words
    spare = set(range(len(long.words))) - {pair.place for pair in pairs}
    return (
        all(_only_classifies(long.words, place) for place in spare)
        and all(_keeps_role(pair) for pair in pairs)
        and not any(map(_makes_all_of_one, pairs))
        and not any(_names_another(pair, long.words) for pair in pairs)
        and not any(itertools.starmap(_turns_inside_out, itertools.pairwise(pairs)))
        and not any(itertools.starmap(_trade_roles, itertools.combinations(pairs, 2)))
    )


def _contrast(one: Phrasing, other: Phrasing) -> bool:
    mine, theirs = one.dropped - other.dropped, other.dropped - one.dropped
    return any((mine & a and theirs & b) or (mine & b and theirs & a) for a, b in english.CONTRASTS)


def _pairs(short: Phrasing, long: Phrasing) -> list[_Pair] | None:
    """None, if the longer request lacks a word of the shorter."""
    free: defaultdict[str, deque[int]] = defaultdict(deque)
    for place, word in enumerate(long.words):
        free[word.text].append(place)
    pairs = []
    for word in short.words:
        if not free[word.text]:
            return None
        place = free[word.text].popleft()
        pairs.append(_Pair(word, long.words[place], place))
    return pairs


def _only_classifies(words: list[Word], place: int) -> bool:
    """As "table" does in "the orders_2024 table", but "account" not in "user 42 account"."""
    return words[place].classifies and any(
        words[name].literal
        and not (name == 0 and words[name].text.isalpha())  # Any first word has a capital.
        and sum(words[other].classifies for other in _beside(words, name)) == 1
        for name in _beside(words, place)
    )


def _beside(words: list[Word], place: int) -> list[int]:
    return [
        other
        for other in (place - 1, place + 1)
        if 0 <= other < len(words) and words[max(place, other)].adjoins
    ]


def _keeps_role(pair: _Pair) -> bool:
    """Sales tables are tables in sales, but "to sales" is neither."""
    roles = {pair.short.role, pair.long.role}
    if roles == {PLACED} and pair.short.text[0].isdigit() and not pair.short.adjoins:
        return pair.short.preposition == pair.long.preposition  # "In 5 minutes", "for 5 minutes".
    return len(roles) == 1 or roles == {"", PLACED}


def _makes_all_of_one(pair: _Pair) -> bool:
    """All users are the users, but not the user."""
    return any(
        many.under_all and many.written.endswith("s") and not one.written.endswith("s")
        for many, one in itertools.permutations((pair.short, pair.long))
    )


def _names_another(pair: _Pair, long: list[Word]) -> bool:
    """Capitals and endings tell names apart: userId and userID, or the tables user and users."""
    one, other = sorted((pair.short.written, pair.long.written), key=len)
    if not (one.islower() or other.islower()):
        return one != other
    is_name = any(long[place].classifies for place in _beside(long, pair.place))
    return is_name and other == f"{one}s"


def _turns_inside_out(x: _Pair, y: _Pair) -> bool:
    """User groups are groups, but users in groups are users."""
    joined, parted = (y.short, y.long) if y.short.adjoins else (y.long, y.short)
    return (
        y.place == x.place + 1
        and not (x.short.literal or y.short.literal)
        and (joined.adjoins and not parted.adjoins and parted.preposition in english.PLACING)
    )


def _trade_roles(x: _Pair, y: _Pair) -> bool:
    """`x` comes before `y` in the shorter request."""
    if not english.ROAMING.isdisjoint((x.short.text, y.short.text)):
        return False
    if english.TIMING.issuperset((x.short.text, y.short.text)):
        return x.place > y.place
    if x.short.role != y.short.role:
        return (x.short.role, y.short.role) == (y.long.role, x.long.role)
    # Their roles are alike, so if they change places, one must not take the other's preposition.
    x_then, y_then, x_now, y_now = (w.preposition for w in (x.short, y.short, x.long, y.long))
    if x_then == y_then:
        return x.place > y.place and x_now == y_now
    return x_now != y_now and (x_now == y_then or y_now == x_then) and x.long.role == y.long.role
