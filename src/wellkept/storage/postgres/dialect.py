"""Compiling statements for Postgres, which takes no driver."""

from sqlalchemy.dialects import postgresql

from wellkept.storage.schema import tables
from wellkept.storage.statements import Compiler

for _table in tables.sorted_tables:
    for _index in _table.indexes:
        _index.dialect_options["postgresql"].update(_index.info)

COMPILER = Compiler(
    postgresql.base.PGDialect(paramstyle="numeric_dollar"),  # type: ignore[no-untyped-call]
    postgresql.insert,
    has_schemas=True,
)
