"""Putting each conversation of a log in time order, whichever way the file runs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from wellkept.storage.disk_sort import sorted_on_disk
from wellkept.transfer.readers.logs.parser import ParsedRecord
from wellkept.transfer.readers.roles import ASSISTANT, USER

# Two machines' clocks may differ by this many seconds, and then the file's order is the true one.
_SKEW = 60


@dataclass(slots=True)
class _Timeline:
    """The direction of time in one conversation of a log."""

    number: int
    last: float
    #: The role of the first record that has the latest time, until a second has it too.
    first_role: str | None
    #: Steps forward less steps back.
    balance: int = 0
    jumps_back: bool = False


class Order:
    def __init__(self, time_of: Callable[[ParsedRecord], float | None], newest_first: bool) -> None:
        """`newest_first` is assumed if the log's times don't show its direction."""
        self._time_of, self._newest_first = time_of, newest_first
        self._timelines: dict[str, _Timeline] = {}
        #: Among records with the same time: +1 if a user's comes first, and -1 if a reply does.
        self._users_first = 0

    def note(self, parsed: ParsedRecord) -> None:
        if (at := self._time_of(parsed)) is None:
            return
        first_role = parsed.role if len(parsed.messages) == 1 else None
        if (timeline := self._timelines.get(name := str(parsed.conversation))) is None:
            self._timelines[name] = _Timeline(len(self._timelines), at, first_role)
        elif at == timeline.last:
            self._users_first += (timeline.first_role == USER) - (timeline.first_role == ASSISTANT)
            timeline.first_role = None
        else:
            timeline.balance += 1 if at > timeline.last else -1
            timeline.jumps_back |= at < timeline.last - _SKEW
            timeline.last, timeline.first_role = at, first_role

    def is_wrong(self) -> bool:
        """Whether any conversation needs sorting. Call it once every record is noted."""
        balance = sum(timeline.balance for timeline in self._timelines.values())
        self._newest_first = balance < 0 or (balance == 0 and self._newest_first)
        return any(map(self._needs_sorting, self._timelines.values()))

    def arranged(self, records: Iterable[ParsedRecord]) -> Iterator[ParsedRecord]:
        for fields in sorted_on_disk(self._keyed(records)):
            yield ParsedRecord(*fields)

    def _runs_backwards(self, timeline: _Timeline) -> bool:
        return timeline.balance < 0 or (timeline.balance == 0 and self._newest_first)

    def _needs_sorting(self, timeline: _Timeline) -> bool:
        return timeline.jumps_back or self._runs_backwards(timeline)

    def _keyed(
        self, records: Iterable[ParsedRecord]
    ) -> Iterator[tuple[tuple[int, float, int], object]]:
        for number, parsed in enumerate(records):
            timeline = self._timelines.get(str(parsed.conversation))
            if timeline is None or not self._needs_sorting(timeline):
                yield (timeline.number if timeline else -1, 0, number), tuple(parsed)
                continue
            # A record without a time stays beside the one before it.
            at = timeline.last = self._time_of(parsed) or timeline.last
            reverses_ties = self._runs_backwards(timeline) and self._users_first <= 0
            yield (timeline.number, at, -number if reverses_ties else number), tuple(parsed)
