"""Equal pieces of a thread are stored once, under rising numbers, and records refer to them.

A record lists the steps from each number to the next. These repeat, so the list of a long
conversation compresses to a few bytes. A piece never changes, and its number is never used again
within an epoch; whatever removes pieces starts a new one.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, groupby
from operator import sub
from typing import Any

from wellkept.errors import Unavailable
from wellkept.storage.owners import name_of
from wellkept.storage.queries import thread_tables as tables
from wellkept.storage.transaction import Transaction
from wellkept.threads import packing
from wellkept.threads.cache import PIECE_OVERHEAD
from wellkept.threads.protocol import Checkpoint, Value, settled

# A value up to this size costs less inside its record than in a row of its own.
_INLINE_BYTES = 64


def _is_inline(pieces: list[Any]) -> bool:
    return len(pieces) == 1 and isinstance(pieces[0], bytes) and len(pieces[0]) <= _INLINE_BYTES


def steps_between(numbers: list[int]) -> list[int]:
    return list(map(sub, numbers, chain([0], numbers)))


def numbers_in(stored: list[Any]) -> list[int]:
    return [] if _is_inline(stored) else list(accumulate(stored))


class _References:
    """A swap for unpacking records, which notes the pieces that they refer to."""

    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self.lists: list[list[Any]] = []

    def __call__(self, stored: list[Any]) -> list[Any]:
        numbers = numbers_in(stored)
        if not numbers:
            return stored
        self.numbers.update(numbers)
        self.lists.append(numbers)
        return numbers


def referred_to(record: tables.Record) -> set[int]:
    references = _References()
    if record.number == tables.CHECKPOINT:
        packing.unpack_checkpoint(record.body, references)
    else:
        packing.unpack_writes(record.body, references)
    return references.numbers


class KnownPieces:
    """The pieces of one thread that this process has seen stored, in one epoch."""

    def __init__(self) -> None:
        self.start(None)

    def start(self, epoch: int | None) -> None:
        self.epoch = epoch
        self.size = 0
        self.highest = 0
        self._pieces: dict[int, bytes] = {}
        self._numbers: dict[bytes, int] = {}

    def learn(self, numbers: Sequence[int], pieces: Sequence[bytes]) -> None:
        self._pieces.update(zip(numbers, pieces, strict=True))
        self._numbers.update(zip(pieces, numbers, strict=True))
        self.highest = max([self.highest, *numbers])
        self.size += sum(map(len, pieces)) + PIECE_OVERHEAD * len(pieces)

    def unknown(self, values: Iterable[Value]) -> list[bytes]:
        """The pieces of these values that have yet to be stored, each once and in order."""
        known = self._numbers
        shared = (value.pieces for value in values if not _is_inline(value.pieces))
        return list({piece: None for pieces in shared for piece in pieces if piece not in known})

    def refer(self, pieces: list[bytes]) -> list[Any]:
        """A swap for packing records."""
        if _is_inline(pieces):
            return pieces
        return steps_between(list(map(self._numbers.__getitem__, pieces)))

    def assemble(self, tx: Transaction, newest: tables.Newest) -> list[Checkpoint]:
        """The whole checkpoints that these records describe, newest first."""
        epoch, user, records = newest
        if records and epoch != self.epoch:
            self.start(epoch)
        references = _References()
        checkpoints = []
        ordered = sorted(records, key=lambda r: (r.checkpoint_id, r.namespace, r.number))
        for _, (own, *later) in groupby(ordered, key=lambda record: record[:2]):
            writes = (packing.unpack_writes(record.body, references) for record in later)
            checkpoint = packing.unpack_checkpoint(own.body, references)._replace(user=user)
            checkpoints.append(checkpoint._replace(writes=settled(chain.from_iterable(writes))))
        if missing := sorted(references.numbers.difference(self._pieces)):
            self.learn(missing, fetch(tx, missing))
        for numbers in references.lists:
            numbers[:] = map(self._pieces.__getitem__, numbers)
        return checkpoints[::-1]


def fetch(tx: Transaction, numbers: Sequence[int]) -> list[bytes]:
    stored = tables.read_pieces(tx, numbers)
    try:
        return packing.decompress([stored[number] for number in numbers])
    except KeyError:
        raise Unavailable(
            f"Thread {name_of(tx.owner or '')!r} in {tx.storage.location} is damaged: a part of "
            "a checkpoint is missing. Restore it from a backup, or delete the thread."
        ) from None
