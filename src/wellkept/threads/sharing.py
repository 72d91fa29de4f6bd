"""Equal pieces of a thread are stored once, under numbers, and records refer to them.

A record lists the steps from each number to the next. These repeat, so the list of a long
conversation compresses to a few bytes. Each channel takes its numbers from a range of its own, so
a few spans cover a record's pieces, and the database can send those along with the record.
"""

import zlib
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain, count, groupby
from operator import sub
from typing import Any

from wellkept import limits
from wellkept.common import values
from wellkept.common.sizes import too_large
from wellkept.storage.digests import indexable
from wellkept.storage.queries import thread_tables as tables
from wellkept.storage.transaction import Transaction
from wellkept.threads import packing
from wellkept.threads.cache import PIECE_OVERHEAD, Cached
from wellkept.threads.protocol import Checkpoint, Entry, Writes, settled

# A value up to this size costs less inside its record than in a row of its own.
_INLINE_BYTES = 64
_RANGES, RANGE_SIZE = 2**8, 2**15
_MOST_SPANS, _SMALLEST_GAP = 16, 256


def piece_number(counter: int, in_range: int) -> int:
    """Returns a number in the given range, which no other value of the thread's counter gives."""
    block, offset = divmod(counter, RANGE_SIZE)
    return (block * _RANGES + in_range % _RANGES) * RANGE_SIZE + offset


def numbers_in(stored: list[Any]) -> list[int]:
    return [] if _is_inline(stored) else list(accumulate(stored))


def _is_inline(pieces: list[Any]) -> bool:
    return len(pieces) == 1 and isinstance(pieces[0], bytes) and len(pieces[0]) <= _INLINE_BYTES


def _spans(numbers: list[int]) -> str:
    """Cover rising numbers with a few spans, leaving out the widest gaps between them."""
    ends = [numbers[0], numbers[-1]]
    if gaps := _gaps(numbers):
        widest = sorted(gaps, key=lambda gap: gap[0] - gap[1])[: _MOST_SPANS - 1]
        ends[1:1] = sorted(chain(*widest))
    spans = zip(ends[::2], ends[1::2], strict=True)
    return "{" + ",".join([f'"{first}":{last - first}' for first, last in spans]) + "}"


def _gaps(numbers: list[int]) -> list[tuple[int, int]]:
    """Find the neighbours that are far apart, leaping over those that can't be."""
    gaps, place = [], 0
    while (beyond := bisect_right(numbers, numbers[place] + _SMALLEST_GAP, place)) < len(numbers):
        if beyond == place + 1:
            gaps.append((numbers[place], numbers[beyond]))
        place = max(beyond - 1, place + 1)
    return gaps


def record_of(entry: Entry, number: int, refer: packing.Swap) -> tables.Record:
    """Pack an entry. `refer` turns a channel's pieces into their numbers."""
    referred: list[int] = []

    def swap(channel: str, pieces: list[Any]) -> list[Any]:
        if _is_inline(pieces):
            return pieces
        referred.extend(numbers := refer(channel, pieces))
        return list(map(sub, numbers, chain([0], numbers)))

    if isinstance(entry, Writes):
        namespace, id_, run_id = entry.namespace, entry.checkpoint_id, None
        body = packing.pack_writes(entry.writes, swap)
    else:
        namespace, id_, _, run_id = entry.header[:4]
        number, body = tables.CHECKPOINT, packing.pack_checkpoint(entry, swap)
    key = indexable(namespace), values.identifier(id_, "checkpoint_id"), number
    spans = _spans(sorted(referred)) if referred else None
    return tables.Record(*key, run_id and indexable(run_id), spans, body)


def referred_to(record: tables.Record) -> set[int]:
    is_checkpoint = record.number == tables.CHECKPOINT
    unpack = packing.unpack_checkpoint if is_checkpoint else packing.unpack_writes
    unpack(record.body, references := _References())
    return references.numbers


class _References:
    """A swap for unpacking records, which notes the pieces that they refer to."""

    def __init__(self) -> None:
        self.numbers: set[int] = set()
        self.lists: list[list[Any]] = []

    def __call__(self, _: str, stored: list[Any]) -> list[Any]:
        numbers = numbers_in(stored)
        if not numbers:
            return stored
        self.numbers.update(numbers)
        self.lists.append(numbers)
        return numbers


class KnownThread(Cached):
    """What this process has seen of a stored thread. It holds while the thread keeps its epoch."""

    def __init__(self) -> None:
        super().__init__()
        self.start(None)

    def start(self, state: tables.State | None) -> None:
        self.state = state
        self.size = 0
        #: For each namespace, the latest checkpoint, if its pieces are here.
        self.latest: dict[str, str] = {}
        self._pieces: dict[int, bytes] = {}
        self._numbers: dict[bytes, int] = {}

    def append(
        self, tx: Transaction, entries: Sequence[Entry], user: str | None, expires_at: int | None
    ) -> None:
        """Queue the entries and their new pieces, guarded by the epoch that was last seen."""
        before = self.state or tables.ABSENT
        counter, known = count(before.counter), self._numbers
        new: dict[int, bytes] = {}

        def add(channel: str, piece: bytes) -> int:
            in_range = zlib.crc32(channel.encode(errors="replace"))
            known[piece] = number = piece_number(next(counter), in_range)
            new[number] = piece
            return number

        def refer(channel: str, pieces: list[bytes]) -> list[int]:
            return [known.get(piece) or add(channel, piece) for piece in pieces]

        records = [record_of(entry, next(counter), refer) for entry in entries]
        self.latest.update(record[:2] for record in records if record.number == tables.CHECKPOINT)
        self.state = tables.advance(tx, before, next(counter), before.user or user, expires_at)
        if new:
            check_sizes(new.values())
            self._learn(new)
            tables.add_pieces(tx, [*zip(new, packing.compress_pieces(new.values()), strict=True)])
        tables.put_records(tx, records)

    def assemble(self, found: tables.Found, tx: Transaction | None) -> list[Checkpoint] | None:
        """Build whole checkpoints from what was read, newest first.

        Pieces that neither came along nor are cached are read in `tx`. Without one, returns None.
        """
        state, records, sent = found
        if not records:
            return []
        if state != self.state:
            self.start(state)
        references, checkpoints = _References(), []
        ordered = sorted(records, key=lambda r: (r.checkpoint_id, r.namespace, r.number))
        for _, (own, *later) in groupby(ordered, key=lambda record: record[:2]):
            writes = (packing.unpack_writes(record.body, references) for record in later)
            checkpoint = packing.unpack_checkpoint(own.body, references)
            checkpoints.append(Checkpoint(*checkpoint[:4], settled(chain(*writes)), state.user))
        if missing := list(references.numbers.difference(self._pieces)):
            if not all(map(sent.__contains__, missing)):
                if tx is None:
                    return None
                sent = tables.read_pieces(tx, missing)
                if len(sent) < len(missing):
                    raise packing.Damaged(
                        f"A piece of {tx.owner!r} is missing from {tx.storage.location}, which is "
                        "damaged. Restore it from a backup, or delete the thread."
                    )
            pieces = packing.decompress(list(map(sent.__getitem__, missing)))
            self._numbers.update(zip(pieces, missing, strict=True))
            self._learn(dict(zip(missing, pieces, strict=True)))
        for numbers in references.lists:
            numbers[:] = map(self._pieces.__getitem__, numbers)
        return checkpoints[::-1]

    def _learn(self, pieces: Mapping[int, bytes]) -> None:
        self._pieces.update(pieces)
        self.size += sum(map(len, pieces.values())) + PIECE_OVERHEAD * len(pieces)


def check_sizes(pieces: Collection[bytes]) -> None:
    """Refuse a piece that an import would, since its thread could not be restored."""
    if max(map(len, pieces), default=0) > limits.THREAD_PIECE_BYTES:
        raise too_large("A piece of this checkpoint", limits.THREAD_PIECE_BYTES)
