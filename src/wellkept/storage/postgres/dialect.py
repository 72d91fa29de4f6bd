"""Compiling statements for Postgres, which takes no driver."""

from sqlalchemy.dialects import postgresql

from wellkept.storage.statements import Compiler

COMPILER = Compiler(
    postgresql.base.PGDialect(paramstyle="numeric_dollar"),  # type: ignore[no-untyped-call]
    postgresql.insert,
    has_schemas=True,
)
