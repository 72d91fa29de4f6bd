"""Column types that behave alike on both databases."""

import struct
from array import array
from collections.abc import Callable
from typing import Any

from sqlalchemy import Dialect, LargeBinary, Text
from sqlalchemy.types import UserDefinedType


class _BytewiseText(UserDefinedType[str]):
    """Compared byte by byte, as in SQLite, whatever the locale of the Postgres server."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return 'TEXT COLLATE "C"'


class HalfvecBytes(bytes):
    """A vector in pgvector's binary form, which the driver sends as it is."""


def _swap_byte_order(halves: bytes) -> bytes:
    swapped = array("H", halves)
    swapped.byteswap()
    return swapped.tobytes()


class Halfvec(UserDefinedType[bytes]):
    """Little-endian 16-bit floats, kept as pgvector's `halfvec` and never passed through text."""

    cache_ok = True
    _HEADER = struct.Struct(">HH")

    def get_col_spec(self, **_: Any) -> str:
        return "halfvec"

    def bind_processor(self, dialect: Dialect) -> Callable[[bytes | None], bytes | None]:
        def to_wire(vector: bytes | None) -> bytes | None:
            if vector is None:
                return None
            return HalfvecBytes(self._HEADER.pack(len(vector) // 2, 0) + _swap_byte_order(vector))

        return to_wire

    def result_processor(
        self, dialect: Dialect, coltype: object
    ) -> Callable[[bytes | None], bytes | None]:
        return lambda wire: None if wire is None else _swap_byte_order(wire[self._HEADER.size :])


Identifier = Text().with_variant(_BytewiseText(), "postgresql")
Vector = LargeBinary().with_variant(Halfvec(), "postgresql")
