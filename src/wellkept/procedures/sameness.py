"""Decides whether two requests very probably ask for the same thing.

Embeddings can't tell: they put "copy a to b" closer to "copy b to a" than to most rewordings. So
both requests must have the same content words, each in the same grammatical role.
"""

import itertools
from collections import defaultdict, deque
from typing import NamedTuple

from wellkept.procedures import english
from wellkept.procedures.phrasing import PLACED, Phrasing, Word, phrasing

# Roles are compared for every two words, so longer requests must keep their order.
_MAX_REORDERED_WORDS = 60


class _Pair(NamedTuple):
    """A word as it appears in each of the two requests, and its index in the longer one."""

    short: Word
    long: Word
    place: int


def same_request(asked: str, saved: str) -> bool:
    if asked.split() == saved.split():
        return True
    short, long = sorted(map(phrasing, (asked, saved)), key=lambda one: len(one.words))
    if not short.words or _have_contrast(short, long) or (pairs := _align(short, long)) is None:
        return False
    if len(long.words) > _MAX_REORDERED_WORDS:
        return short.words == long.words
    spare = set(range(len(long.words))) - {pair.place for pair in pairs}
    return (
        all(_is_redundant_classifier(long.words, place) for place in spare)
        and all(_keeps_role(pair) for pair in pairs)
        and not any(map(_differs_in_number, pairs))
        and not any(_is_different_name(pair, long.words) for pair in pairs)
        and not any(itertools.starmap(_changes_head_noun, itertools.pairwise(pairs)))
        and not any(itertools.starmap(_swap_roles, itertools.combinations(pairs, 2)))
    )


def _have_contrast(one: Phrasing, other: Phrasing) -> bool:
    mine, theirs = one.dropped - other.dropped, other.dropped - one.dropped
    return any((mine & a and theirs & b) or (mine & b and theirs & a) for a, b in english.CONTRASTS)


def _align(short: Phrasing, long: Phrasing) -> list[_Pair] | None:
    """Pair each word of the shorter request with its match. Returns None if one has none."""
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


def _is_redundant_classifier(words: list[Word], place: int) -> bool:
    """True for "table" in "the orders_2024 table", but not for "account" in "user 42 account"."""
    return words[place].classifies and any(
        words[name].literal
        and not (name == 0 and words[name].text.isalpha())  # Any first word has a capital.
        and sum(words[other].classifies for other in _adjacent(words, name)) == 1
        for name in _adjacent(words, place)
    )


def _adjacent(words: list[Word], place: int) -> list[int]:
    return [
        other
        for other in (place - 1, place + 1)
        if 0 <= other < len(words) and words[max(place, other)].adjoins
    ]


def _keeps_role(pair: _Pair) -> bool:
    """Check a word's role. "Sales tables" matches "tables in sales", but not "tables to sales"."""
    roles = {pair.short.role, pair.long.role}
    if roles == {PLACED} and pair.short.text[0].isdigit() and not pair.short.adjoins:
        return pair.short.preposition == pair.long.preposition  # "In 5 minutes", "for 5 minutes".
    return len(roles) == 1 or roles == {"", PLACED}


def _differs_in_number(pair: _Pair) -> bool:
    """Tell "all users" from "the user". It does match "the users"."""
    return any(
        many.under_all and many.written.endswith("s") and not one.written.endswith("s")
        for many, one in itertools.permutations((pair.short, pair.long))
    )


def _is_different_name(pair: _Pair, long: list[Word]) -> bool:
    """Tell names apart by case or plural: userId from userID, the table user from users."""
    one, other = sorted((pair.short.written, pair.long.written), key=len)
    if not (one.islower() or other.islower()):
        return one != other
    is_name = any(long[place].classifies for place in _adjacent(long, pair.place))
    return is_name and other == f"{one}s"


def _changes_head_noun(x: _Pair, y: _Pair) -> bool:
    """Tell "user groups", which are groups, from "users in groups", which are users."""
    joined, parted = (y.short, y.long) if y.short.adjoins else (y.long, y.short)
    return (
        y.place == x.place + 1
        and not (x.short.literal or y.short.literal)
        and (joined.adjoins and not parted.adjoins and parted.preposition in english.LOCATIVES)
    )


def _swap_roles(x: _Pair, y: _Pair) -> bool:
    """Check whether two words have swapped roles. `x` precedes `y` in the shorter request."""
    if not english.ANY_POSITION.isdisjoint((x.short.text, y.short.text)):
        return False
    if english.TIME_WORDS.issuperset((x.short.text, y.short.text)):
        return x.place > y.place
    if x.short.role != y.short.role:
        return (x.short.role, y.short.role) == (y.long.role, x.long.role)
    # Their roles are alike, so if they change places, one must not take the other's preposition.
    x_then, y_then, x_now, y_now = (w.preposition for w in (x.short, y.short, x.long, y.long))
    if x_then == y_then:
        return x.place > y.place and x_now == y_now
    return x_now != y_now and (x_now == y_then or y_now == x_then) and x.long.role == y.long.role
