"""Statements that go straight to the driver, for paths where SQLAlchemy would be most of the cost.

Each is compiled once in a process. Column types convert nothing, and no list is expanded.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement
from sqlalchemy.sql.compiler import SQLCompiler

from wellkept.storage.base import OWNER, Storage, Transaction


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    #: The order of the parameters, where the driver doesn't take them by name.
    order: Sequence[str] | None

    def bind(self, owner: str | None, parameters: Mapping[str, Any]) -> Any:
        named = {**self.constants, OWNER.key: owner, **parameters}
        return named if self.order is None else [named[name] for name in self.order]


class Direct:
    def __init__(self, build: Callable[[Storage], ClauseElement]) -> None:
        self._build = build
        self._compiled: dict[type[Storage], _Compiled] = {}

    def rows(self, tx: Transaction, **parameters: Any) -> list[tuple[Any, ...]]:
        compiled = self._compiled_for(tx.storage)
        cursor = tx.connection.connection.cursor()
        cursor.execute(compiled.sql, compiled.bind(tx.owner, parameters))
        return list(cursor.fetchall())

    def run(self, tx: Transaction, rows: Sequence[Mapping[str, Any]]) -> None:
        compiled = self._compiled_for(tx.storage)
        bound = [compiled.bind(tx.owner, row) for row in rows]
        # For one row, psycopg's pipeline costs more than it saves.
        if len(bound) == 1:
            tx.connection.connection.cursor().execute(compiled.sql, bound[0])
        elif bound:
            tx.connection.connection.cursor().executemany(compiled.sql, bound)

    def _compiled_for(self, storage: Storage) -> _Compiled:
        if (known := self._compiled.get(type(storage))) is not None:
            return known
        schemas = storage.engine.get_execution_options().get("schema_translate_map")
        compiled = self._build(storage).compile(
            storage.engine, schema_translate_map=schemas, render_schema_translate=bool(schemas)
        )
        assert isinstance(compiled, SQLCompiler)
        constants = {
            name: bound.value for bound, name in compiled.bind_names.items() if not bound.required
        }
        known = _Compiled(compiled.string, constants, compiled.positiontup)
        return self._compiled.setdefault(type(storage), known)
