"""Checkpoints, writes and pieces as compressed bytes. This is the stored format."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import ormsgpack
import zstandard

from wellkept.common.forks import ProcessLocal
from wellkept.errors import Unavailable
from wellkept.threads.protocol import Checkpoint, Header, Value, Write

#: Given a channel and its value's pieces, returns what is stored in their place, or the reverse.
Swap = Callable[[str, list[Any]], list[Any]]

# Rows are too short to compress well alone, so they start from the phrases that most of them
# hold. Stored data can't be read without these exact bytes: never change them.
_PHRASES = zstandard.ZstdCompressionDict(
    b"\x94\xbclangchain_core.messages.tool\xabToolMessage\x89\xa7content\xa4type\xa4tool"
    b"\xactool_call_id\xa8artifact\xc0\xa6status\xa7success\xa4args\xa4type\xa9tool_call"
    b"\xacinput_tokens\xadoutput_tokens\xactotal_tokens\xaamodel_name\xadfinish_reason"
    b"\x94\xbalangchain_core.messages.ai\xa9AIMessage\x89\xa7content"
    b"\xb1additional_kwargs\x80\xb1response_metadata\x80\xa4type\xa2ai\xa4name\xc0\xa2id\xd9'lc_"
    b"\xaatool_calls\x90\xb2invalid_tool_calls\x90\xaeusage_metadata\xc0\xb3model_validate_json"
    b"\x94\xbdlangchain_core.messages.human\xacHumanMessage\x86\xa7content"
    b"\xb1additional_kwargs\x80\xb1response_metadata\x80\xa4type\xa5human\xa4name\xc0\xa2id\xd9$"
    b"~__pregel_push, \xb8~__pregel_pull, __start__\xd9$\xad__interrupt__\xae__pregel_tasks"
    b"\x86\xa1v\x04\xa2ts\xd9 +00:00\xa2id\xd9$\xb0channel_versions\x83\xa9__start__\xd9 "
    b"0000000000000000000000000000000\xadversions_seen\x83\xa9__input__\x80\xa9__start__\x81"
    b"\xb0updated_channels\x91\x83\xa6source\xa5input\x83\xa6source\xa4loop\xa4step"
    b"\xa7parents\x80\xafbranch:to:agent\x94\xa4null\xc4\x00\x91\xc4\x00\xc2"
    b"\xa8messages\x94\xa7msgpack\xc4\x00\x91",
    dict_type=zstandard.DICT_TYPE_RAWCONTENT,
)


class _Zstd(ProcessLocal):
    """A context serves one thread at a time, and LangGraph starts new threads for every run."""

    def _start_afresh(self) -> None:
        self.in_use = threading.Lock()
        self.records = zstandard.ZstdCompressor(level=3, dict_data=_PHRASES, write_checksum=True)
        # A resume opens every piece, and at a negative level they open four times as fast.
        self.pieces = zstandard.ZstdCompressor(level=-1, dict_data=_PHRASES, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor(dict_data=_PHRASES)


_ZSTD = _Zstd()


class Damaged(Unavailable):
    """Stored bytes are not as they were written."""


def compress_pieces(pieces: Iterable[bytes]) -> list[bytes]:
    with _ZSTD.in_use:
        return list(map(_ZSTD.pieces.compress, pieces))


def decompress(packed: Sequence[bytes]) -> list[bytes]:
    try:
        with _ZSTD.in_use:
            return list(map(_ZSTD.decompressor.decompress, packed))
    except zstandard.ZstdError as error:
        raise Damaged(f"A checkpoint is damaged ({error}). Restore it from a backup.") from error


def _as_is(_: str, pieces: list[Any]) -> list[Any]:
    return pieces


def pack_checkpoint(checkpoint: Checkpoint, swap: Swap = _as_is) -> bytes:
    """Pack a checkpoint without its writes. By default it holds all of its pieces."""
    header, frame, metadata, channels = checkpoint[:4]
    flat = {name: _swapped(name, value, swap) for name, value in channels.items()}
    return _pack([tuple(header), tuple(frame), tuple(metadata), flat])


def unpack_checkpoint(packed: bytes, swap: Swap = _as_is) -> Checkpoint:
    header, frame, metadata, flat = _unpack(packed)
    channels = {name: Value(*_swapped(name, value, swap)) for name, value in flat.items()}
    return Checkpoint(Header(*header), Value(*frame), Value(*metadata), channels)


def pack_writes(writes: Sequence[Write], swap: Swap = _as_is) -> bytes:
    return _pack([(*write[:-1], _swapped(write.channel, write.value, swap)) for write in writes])


def unpack_writes(packed: bytes, swap: Swap = _as_is) -> list[Write]:
    return [
        Write(path, task, slot, channel, Value(*_swapped(channel, flat, swap)))
        for path, task, slot, channel, flat in _unpack(packed)
    ]


def _swapped(channel: str, value: Sequence[Any], swap: Swap) -> tuple[str, bytes, list[Any], bool]:
    format_, head, pieces, encrypted = value
    return format_, head, swap(channel, pieces), encrypted


def _pack(fields: object) -> bytes:
    plain = ormsgpack.packb(fields, option=ormsgpack.OPT_REPLACE_SURROGATES)
    with _ZSTD.in_use:
        return _ZSTD.records.compress(plain)


def _unpack(packed: bytes) -> Any:
    return ormsgpack.unpackb(decompress([packed])[0])
