"""Statements, and turning them into each database's SQL.

SQLAlchemy only builds and compiles them, once in a process. They are run by the driver itself,
which is several times cheaper, and can send many in one round trip.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

from sqlalchemy import (
    BindParameter,
    ClauseElement,
    ColumnElement,
    Dialect,
    FromClause,
    Table,
    bindparam,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from wellkept.storage.schema import SCHEMA

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

#: Makes an INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`.
Upserter: TypeAlias = Callable[[Table], "sqlite.Insert | postgresql.Insert"]
#: Plain text is sent as it is, and takes no parameters.
Statement: TypeAlias = ClauseElement | Callable[[Upserter], ClauseElement] | str

#: A transaction binds this in every statement, so that no caller has to remember its scope.
OWNER: BindParameter[str] = bindparam("of_owner")


def owned(table: FromClause) -> ColumnElement[bool]:
    return table.c.owner == OWNER


def among(column: ColumnElement[Any], parameter: str = "members") -> ColumnElement[bool]:
    """The condition that a column's value is in a list of any length, bound as one parameter."""
    return _Among(column, bindparam(parameter))


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, members = (compiler.process(part, **options) for part in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"{column} = ANY ({members})"
    return f"{column} IN (SELECT value FROM json_each({members}))"


def json_members(text: ColumnElement[Any], name: str) -> FromClause:
    """A table of the `key` and `value` of each member of a JSON object, which is given as text."""
    return _JsonEach(text).table_valued("key", "value", name=name)


class _JsonEach(FunctionElement[Any]):
    inherit_cache = True


@compiles(_JsonEach)
def _compile_json_each(element: _JsonEach, compiler: SQLCompiler, **options: Any) -> str:
    text = compiler.process(element.clauses)
    is_postgres = compiler.dialect.name == "postgresql"
    return f"json_each_text({text}::json)" if is_postgres else f"json_each({text})"


class Put:
    """An INSERT of any number of an owner's rows, each a tuple of `columns`.

    A row whose primary key is taken overwrites the `updating` columns.
    """

    def __init__(self, table: Table, columns: Sequence[str], updating: Sequence[str] = ()) -> None:
        self.table = table
        self.columns = ("owner", *columns)
        keys = ", ".join(f'"{column.name}"' for column in table.primary_key)
        changes = ", ".join(f'"{name}" = excluded."{name}"' for name in updating)
        self._names = ", ".join(f'"{name}"' for name in self.columns)
        self._on_conflict = f" ON CONFLICT ({keys}) DO UPDATE SET {changes}" if updating else ""

    def sql(self, table: str, values: str) -> str:
        return f"INSERT INTO {table} ({self._names}) VALUES {values}{self._on_conflict}"


class _Compiled(NamedTuple):
    sql: str
    parameters: Sequence[str]
    constants: dict[str, Any]


class Compiler:
    """Compiles statements for one kind of database, and remembers the results."""

    def __init__(self, dialect: Dialect, upserter: Upserter, *, has_schemas: bool) -> None:
        self._dialect = dialect
        self._upserter = upserter
        self._has_schemas = has_schemas
        self._options: dict[str, Any] = {}
        if not has_schemas:
            self._options = {
                "schema_translate_map": {SCHEMA: "main"},
                "render_schema_translate": True,
            }
        self._compiled: WeakKeyDictionary[object, _Compiled] = WeakKeyDictionary()

    def bind(self, statement: Statement, parameters: Mapping[str, Any]) -> tuple[str, list[Any]]:
        """Returns the SQL, and its arguments in order."""
        if isinstance(statement, str):
            return statement, []
        if (compiled := self._compiled.get(statement)) is None:
            compiled = self._compiled[statement] = self._compile(statement)
        sql, names, constants = compiled
        return sql, [constants[name] if name in constants else parameters[name] for name in names]

    def name_of(self, table: Table) -> str:
        return table.fullname if self._has_schemas else table.name

    def text_of(self, clause: ClauseElement) -> str:
        """Returns the SQL of a change to the schema, or of a part of one."""
        return clause.compile(dialect=self._dialect, **self._options).string.strip()

    def _compile(self, statement: ClauseElement | Callable[[Upserter], ClauseElement]) -> _Compiled:
        clause = statement if isinstance(statement, ClauseElement) else statement(self._upserter)
        compiled = clause.compile(dialect=self._dialect, **self._options)
        assert isinstance(compiled, SQLCompiler)
        constants = {
            name: bound.value for bound, name in compiled.bind_names.items() if not bound.required
        }
        return _Compiled(compiled.string, compiled.positiontup or (), constants)
