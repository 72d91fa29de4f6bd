"""Query plans that do not depend on statistics.

Postgres estimates a space from the average one, so it may take a large space for a single row.
Every index that starts with the owner then looks as good as any other, and a lookup can turn into
a scan of the space. These helpers leave it one way to run each statement. SQLite chooses an index
by how many of its columns are given, and needs help only with the order of a join.
"""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    FromClause,
    Index,
    Join,
    and_,
    exists,
    literal_column,
    select,
    text,
    true,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

# The same order as the columns' own "C", but a comparison in one can't use an index in the other.
# That keeps the primary key from the statements that name another index.
_COLLATION = "POSIX"


def named_index(name: str, *columns: str, where: str | None = None, unique: bool = False) -> Index:
    """Define an index within a space. Postgres uses it only for statements that name it."""
    named = f"owner NOT LIKE '{name}'"
    return Index(
        name,
        *("owner", "space", *columns),
        unique=unique,
        sqlite_where=text(where) if where else None,
        info={
            "where": text(f"{where} AND {named}" if where else named),
            "ops": dict.fromkeys(("owner", "space"), f'COLLATE "{_COLLATION}"'),
        },
    )


def by_index(table: FromClause, index: str, **equal: ColumnElement[Any]) -> ColumnElement[bool]:
    """Build the condition that columns equal these values, using a `named_index`."""
    return _ByDatabase(
        and_(*(table.c[name] == value for name, value in equal.items())),
        and_(
            *(table.c[name] == value.collate(_COLLATION) for name, value in equal.items()),
            # True of every owner, and matches the predicate of that one index.
            table.c.owner.not_like(literal_column(f"'{index}'")),
        ),
    )


def any_row(table: FromClause, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Build an EXISTS that runs once for each outer row. The offset prevents a join."""
    rows = select(true()).select_from(table).where(*conditions)
    return exists(rows.offset(literal_column("0")))


class Lookup(Join):
    """A join that looks up the right side, which must be an alias, for each row of the left."""

    inherit_cache = True


@compiles(Lookup, "sqlite")
def _as_cross_join(join: Lookup, compiler: SQLCompiler, **options: Any) -> str:
    left, right, matches = _parts(join, compiler)
    return f"{left} CROSS JOIN {right} ON {matches}"  # The one join that it never reorders.


@compiles(Lookup, "postgresql")
def _as_lateral(join: Lookup, compiler: SQLCompiler, **options: Any) -> str:
    left, right, matches = _parts(join, compiler)
    return (
        f"{left} JOIN LATERAL (SELECT * FROM {right} WHERE {matches} OFFSET 0) "
        f"AS {join.right.description} ON true"
    )


def _parts(join: Lookup, compiler: SQLCompiler) -> tuple[str, str, str]:
    left, right = (compiler.process(side, asfrom=True) for side in (join.left, join.right))
    assert join.onclause is not None
    return left, right, compiler.process(join.onclause)


class _ByDatabase(FunctionElement[bool]):
    """The first condition on SQLite, and the second on Postgres."""

    inherit_cache = True


@compiles(_ByDatabase)
def _choose(element: _ByDatabase, compiler: SQLCompiler, **options: Any) -> str:
    on_sqlite, on_postgres = element.clauses
    chosen = on_postgres if compiler.dialect.name == "postgresql" else on_sqlite
    return compiler.process(chosen, **options)
