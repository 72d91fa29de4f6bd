"""Column types that behave alike on both databases."""

from typing import Any

from sqlalchemy import LargeBinary, Text
from sqlalchemy.types import UserDefinedType


class Halves(bytes):
    """A vector of little-endian 16-bit floats, on its way into a `Vector` column."""


class _PostgresType(UserDefinedType[Any]):
    cache_ok = True

    def __init__(self, declaration: str) -> None:
        self.declaration = declaration

    def get_col_spec(self, **_: Any) -> str:
        return self.declaration


#: Compared byte by byte, as in SQLite, whatever the locale of the Postgres server.
Identifier = Text().with_variant(_PostgresType('TEXT COLLATE "C"'), "postgresql")
Vector = LargeBinary().with_variant(_PostgresType("halfvec"), "postgresql")
