"""Putting each conversation of a log in time order, whichever way the file runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from wellkept.storage.disk_sort import sorted_on_disk
from wellkept.transfer.readers.logs.turns import Said
from wellkept.transfer.readers.roles import ASSISTANT, USER

# Two machines' clocks may differ by this many seconds, and then the file's order is the true one.
_SKEW = 60


@dataclass(slots=True)
class _Course:
    """How time runs in one conversation."""

    number: int
    last: float
    #: The role of the first record that has the latest time, until a second has it too.
    opener: str | None
    #: Steps forward less steps back.
    balance: int = 0
    jumps_back: bool = False


class Order:
    def __init__(self, time_of: Callable[[Said], float | None], newest_first: bool) -> None:
        """`newest_first` is for a log whose times don't tell."""
        self._time_of, self._newest_first = time_of, newest_first
        self._courses: dict[str, _Course] = {}
        #: Of the records that share a time: how much more often a user's comes first than a reply.
        self._users_first = 0

    def note(self, said: Said) -> None:
        if (at := self._time_of(said)) is None:
            return
        opener = said.role if len(said.messages) == 1 else None
        if (course := self._courses.get(str(said.conversation))) is None:
            self._courses[str(said.conversation)] = _Course(len(self._courses), at, opener)
        elif at == course.last:
            self._users_first += (course.opener == USER) - (course.opener == ASSISTANT)
            course.opener = None
        else:
            course.balance += 1 if at > course.last else -1
            course.jumps_back |= at < course.last - _SKEW
            course.last, course.opener = at, opener

    def is_wrong(self) -> bool:
        """Call it once every record is noted."""
        balance = sum(course.balance for course in self._courses.values())
        self._newest_first = balance < 0 or (balance == 0 and self._newest_first)
        return any(map(self._needs_sorting, self._courses.values()))

    def arranged(self, records: Iterable[Said]) -> Iterator[Said]:
        for fields in sorted_on_disk(self._keyed(records)):
            yield Said(*fields)

    def _runs_backwards(self, course: _Course) -> bool:
        return course.balance < 0 or (course.balance == 0 and self._newest_first)

    def _needs_sorting(self, course: _Course) -> bool:
        return course.jumps_back or self._runs_backwards(course)

    def _keyed(self, records: Iterable[Said]) -> Iterator[tuple[tuple[int, float, int], object]]:
        for number, said in enumerate(records):
            course = self._courses.get(str(said.conversation))
            if course is None or not self._needs_sorting(course):
                yield (course.number if course else -1, 0, number), tuple(said)
                continue
            course.last = self._time_of(said) or course.last  # One without stays by its neighbour.
            reverses_ties = self._runs_backwards(course) and self._users_first <= 0
            yield (course.number, course.last, -number if reverses_ties else number), tuple(said)
