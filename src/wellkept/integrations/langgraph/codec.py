"""Objects to `Value`s and back.

A value's head and pieces, joined, are exactly what the serializer makes of the whole object, so
whatever it round-trips comes back. All that is decided here is where to cut, and what not to
serialize again.
"""

import functools
import threading
from itertools import chain
from typing import Any

import ormsgpack
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from wellkept import limits
from wellkept.errors import InvalidInput
from wellkept.integrations.langgraph import messages
from wellkept.integrations.langgraph.messages import Template, fingerprint, is_message
from wellkept.threads.cache import PIECE_OVERHEAD
from wellkept.threads.cutting import cut
from wellkept.threads.protocol import Value

_MSGPACK = "msgpack"
# A list's elements get a piece each if the first is this long; shorter ones go many to a piece.
_SHORTEST_ELEMENT = 64
_LONGEST_ELEMENT = 8 * limits.KIB


class Memo:
    """Work already done for one thread. It is looked up by content, so it can't go stale."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.size = 0
        self.pieces: dict[bytes | None, bytes] = {}
        self.templates: dict[bytes, Template] = {}
        # Encrypting twice gives different bytes, which would be stored twice.
        self.encrypted: dict[bytes, bytes] = {}
        self.decrypted: dict[bytes, bytes] = {}
        self.used = False

    def count(self, piece: bytes) -> None:
        # The piece, its fingerprint and its template are each about as large.
        self.size += 3 * (len(piece) + PIECE_OVERHEAD)


class Codec:
    def __init__(self, serde: SerializerProtocol, memo: Memo) -> None:
        self._memo = memo
        # Many threads are read only once, so templates are made from a thread's second use on.
        self._makes_templates, memo.used = memo.used, True
        self._cipher = None
        if _behaves_as(type(serde), EncryptedSerializer) and isinstance(serde, EncryptedSerializer):
            self._cipher, serde = serde.cipher, serde.serde
        self._serde = serde
        self._knows_format = _behaves_as(type(serde), JsonPlusSerializer)
        # With a hook of its own, a serializer may load a message as anything.
        has_hook = getattr(serde, "_custom_unpack_ext_hook", True)
        self._loads_messages = self._knows_format and not has_hook

    def encode_whole(self, value: object) -> Value:
        """Serialize a value as one piece, for what no other checkpoint will share."""
        format_, data = self._serde.dumps_typed(value)
        if self._cipher is None:
            return Value(format_, b"", [bytes(data)], False)
        return Value(format_, b"", [self._encrypt(bytes(data))], True)

    def decode_whole(self, value: Value) -> Any:
        (data,) = value.pieces
        return self._serde.loads_typed(
            (value.format, self._decrypt(data) if value.encrypted else data)
        )

    def encode(self, value: object) -> Value:
        format_, head, pieces = self._split(value)
        if self._cipher is None:
            return Value(format_, head, pieces, False)
        known = self._memo.encrypted
        sealed = [known.get(piece) or self._pair(piece, self._encrypt(piece)) for piece in pieces]
        return Value(format_, head, sealed, True)

    def decode(self, value: Value) -> Any:
        pieces = self.plain_pieces(value)
        if not (value.head and self._loads_messages):
            return self._serde.loads_typed((value.format, b"".join([value.head, *pieces])))
        if not self._makes_templates:
            return [messages.load(piece) or self._load(piece) for piece in pieces]
        templates = map(self._memo.templates.get, pieces)
        return [
            self._learn(piece) if template is None else template.fresh()
            for piece, template in zip(pieces, templates, strict=True)
        ]

    def plain_pieces(self, value: Value) -> list[bytes]:
        if not value.encrypted:
            return value.pieces
        known = self._memo.decrypted
        for piece in value.pieces:
            if piece not in known:
                self._pair(self._decrypt(piece), piece)
        return [known[piece] for piece in value.pieces]

    def _split(self, value: object) -> tuple[str, bytes, list[bytes]]:
        """Serialize and cut a value. It gets a head only if each piece is a list's element."""
        if self._knows_format:
            try:
                if is_message(value):
                    return _MSGPACK, b"", [self._dump_element(value)]
                if type(value) is list and value:
                    # A copy, since the next node may already be running.
                    return _MSGPACK, *self._split_list(value.copy())
            except _NotMsgpack:
                pass
        format_, data = self._serde.dumps_typed(value)
        return format_, b"", cut(bytes(data))

    def _split_list(self, elements: list[Any]) -> tuple[bytes, list[bytes]]:
        head = _list_head(len(elements))
        first = self._dump_element(elements[0])
        if len(first) < _SHORTEST_ELEMENT:
            data = self._dump(elements)
            pieces = cut(data[len(head) :])
            return b"", [data] if len(pieces) == 1 else [head, *pieces]
        known, pieces = self._memo.pieces.get, [first]
        pieces += [known(fingerprint(one)) or self._dump_element(one) for one in elements[1:]]
        if max(map(len, pieces)) <= _LONGEST_ELEMENT or all(map(is_message, elements)):
            return head, pieces
        smaller = (cut(piece) if len(piece) > _LONGEST_ELEMENT else [piece] for piece in pieces)
        return b"", [head, *chain.from_iterable(smaller)]

    def _dump(self, elements: list[Any]) -> bytes:
        format_, data = self._serde.dumps_typed(elements)
        if format_ != _MSGPACK:
            raise _NotMsgpack
        return data

    def _dump_element(self, element: object) -> bytes:
        before = fingerprint(element)
        if before is not None and (known := self._memo.pieces.get(before)):
            return known
        piece = self._dump([element])[1:]
        # Checked again, in case a node edited the message while it was being serialized.
        if before is not None and before == fingerprint(element):
            self._memo.pieces[before] = piece
            self._memo.count(piece)
        return piece

    def _load(self, piece: bytes) -> Any:
        return self._serde.loads_typed((_MSGPACK, piece))

    def _learn(self, piece: bytes) -> Any:
        """Load an element and, if it is a plain message, remember it both ways."""
        if (message := messages.load(piece)) is None:
            return self._load(piece)
        if (loaded := fingerprint(message)) is not None:
            self._memo.templates[piece] = Template(message)
            self._memo.pieces[loaded] = piece
            self._memo.count(piece)
        return message

    def _pair(self, plain: bytes, encrypted: bytes) -> bytes:
        self._memo.encrypted[plain] = encrypted
        self._memo.decrypted[encrypted] = plain
        self._memo.count(plain)
        return encrypted

    def _encrypt(self, plain: bytes) -> bytes:
        assert self._cipher is not None
        return ormsgpack.packb(self._cipher.encrypt(plain))

    def _decrypt(self, encrypted: bytes) -> bytes:
        if self._cipher is None:
            raise InvalidInput(
                "This thread is encrypted. Give WellkeptSaver the EncryptedSerializer that "
                "wrote it, as serde="
            )
        return self._cipher.decrypt(*ormsgpack.unpackb(encrypted))


class _NotMsgpack(Exception):
    """The serializer fell back to another format, which can't be cut between elements."""


@functools.lru_cache(maxsize=64)
def _behaves_as(kind: type, base: type) -> bool:
    methods = ("dumps_typed", "loads_typed")
    return all(getattr(kind, name, None) is getattr(base, name) for name in methods)


def _list_head(length: int) -> bytes:
    """How MessagePack opens a list."""
    if length < 16:
        return bytes([0x90 + length])
    return b"\xdc" + length.to_bytes(2) if length < 2**16 else b"\xdd" + length.to_bytes(4)
