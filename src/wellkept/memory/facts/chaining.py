"""Forward chaining. It always ends, since rules create no new terms, and limits bound its cost."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from wellkept import limits
from wellkept.errors import LimitExceeded

#: Each constant is JSON text, so that 1 is not true, and no constant starts with "?".
Triple: TypeAlias = tuple[str, ...]
# A rule's constants, followed by the parts of each triple that has matched so far.
_Match: TypeAlias = tuple[str, ...]


class Conclusion(NamedTuple):
    triple: Triple
    #: The rule's index in the list that was given.
    rule: int
    premises: list[Triple]


class _Index:
    """Triples by each of their parts."""

    def __init__(self, triples: Iterable[Triple]) -> None:
        self.all: dict[Triple, None] = {}
        self._by_part: dict[tuple[int, str], list[Triple]] = defaultdict(list)
        self.add(triples)

    def add(self, triples: Iterable[Triple]) -> None:
        for triple in triples:
            self.all[triple] = None
            for part in enumerate(triple):
                self._by_part[part].append(triple)

    def candidates(self, known: Sequence[tuple[int, str]]) -> Collection[Triple]:
        """Return a superset of the triples that have these parts in these places."""
        if len(known) == 3:
            triple = tuple(part for _, part in known)
            return [triple] if triple in self.all else []
        return min((self._by_part.get(part, []) for part in known), key=len, default=self.all)


class _Step(NamedTuple):
    """One pattern of a rule, compiled to indexes into a match."""

    #: The parts that are already bound: each one's index in the triple and in the match.
    known: list[tuple[int, int]]
    #: Given a match that ends in a candidate triple, returns what that triple must equal.
    wanted: Callable[[_Match], Triple]


class _Plan:
    """A compiled rule, with one of its patterns moved first to match the newest facts."""

    def __init__(self, rule: int, when: list[Triple], then: list[Triple], first: int) -> None:
        self.rule, self._first, self.opening = rule, first, when[first]
        self.start = tuple({part for pattern in when + then for part in pattern if part[0] != "?"})
        places = {constant: place for place, constant in enumerate(self.start)}
        self.steps: list[_Step] = []
        for pattern in (when[first], *when[:first], *when[first + 1 :]):
            known = [(i, places[part]) for i, part in enumerate(pattern) if part in places]
            for place, part in enumerate(pattern, len(self.start) + 3 * len(self.steps)):
                places.setdefault(part, place)
            self.steps.append(_Step(known, itemgetter(*(places[part] for part in pattern))))
        self.conclusions = [itemgetter(*(places[part] for part in pattern)) for pattern in then]

    def premises(self, match: _Match) -> list[Triple]:
        """Return a match's triples in the order of the rule's patterns."""
        first, *others = (match[i : i + 3] for i in range(len(self.start), len(match), 3))
        return [*others[: self._first], first, *others[self._first :]]


class _Agenda:
    """Indexes plans by their first pattern's constants, so that a round tries only a few."""

    def __init__(self, plans: Sequence[_Plan]) -> None:
        self._plans = plans
        # For each set of places that hold constants: those constants, and the plans that have them.
        self._waiting: dict[tuple[int, ...], dict[Triple, list[int]]] = defaultdict(dict)
        for number, plan in enumerate(plans):
            fixed = {i: part for i, part in enumerate(plan.opening) if part[0] != "?"}
            self._waiting[tuple(fixed)].setdefault(tuple(fixed.values()), []).append(number)

    def triggered_by(self, triples: Collection[Triple]) -> list[_Plan]:
        """Return the plans whose first pattern may match any of the triples, in order."""
        numbers: list[int] = []
        for places, waiting in self._waiting.items():
            for constants in {tuple(triple[i] for i in places) for triple in triples}:
                numbers += waiting.get(constants, ())
        return [self._plans[number] for number in sorted(numbers)]


class _Matcher:
    def __init__(self, facts: Iterable[Triple]) -> None:
        self.known = _Index(facts)
        self._comparisons = 0

    def matches(self, plan: _Plan, fresh: _Index) -> Iterator[_Match]:
        """Yield each way to satisfy a plan's patterns, with a new triple for the first."""
        found = self._extended([plan.start], plan.steps[0], fresh)
        for step in plan.steps[1:]:
            found = self._extended(found, step, self.known)
        return found

    def _extended(self, matches: Iterable[_Match], step: _Step, index: _Index) -> Iterator[_Match]:
        known, wanted = step
        for match in matches:
            candidates = index.candidates([(i, match[place]) for i, place in known])
            self._comparisons += len(candidates)
            if self._comparisons > limits.INFERENCE_STEPS:
                raise _over_limit(f"{limits.INFERENCE_STEPS:,} comparisons")
            for triple in candidates:
                if wanted(longer := match + triple) == triple:
                    yield longer


def chain(
    rules: Sequence[tuple[list[Triple], list[Triple]]], facts: Iterable[Triple]
) -> list[list[Conclusion]]:
    """Apply rules until nothing new follows, and return each round's conclusions."""
    plans = [
        _Plan(rule, when, then, first)
        for rule, (when, then) in enumerate(rules)
        for first in range(len(when))
    ]
    agenda, matcher, rounds = _Agenda(plans), _Matcher(facts), list[list[Conclusion]]()
    known, fresh, room = matcher.known.all, matcher.known, limits.INFERRED_FACTS
    while True:
        new: dict[Triple, Conclusion] = {}
        for plan in agenda.triggered_by(fresh.all):
            for match in matcher.matches(plan, fresh):
                for conclude in plan.conclusions:
                    triple = conclude(match)
                    if triple not in new and triple not in known and _is_fact(triple):
                        new[triple] = Conclusion(triple, plan.rule, plan.premises(match))
                if len(new) > room:
                    raise _over_limit(f"{limits.INFERRED_FACTS:,} new facts")
        if not new:
            return rounds
        rounds.append(list(new.values()))
        matcher.known.add(new)
        fresh, room = _Index(new), room - len(new)


def _is_fact(triple: Triple) -> bool:
    """Whether the subject and predicate are text. A variable may have been bound to a number."""
    return triple[0][0] == triple[1][0] == '"'


def _over_limit(limit: str) -> LimitExceeded:
    return LimitExceeded(
        f"Inference passed the limit of {limit}, so nothing was stored. Narrow the rules."
    )
