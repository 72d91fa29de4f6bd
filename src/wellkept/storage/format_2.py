"""The steps that bring a store of format 1 to format 2.

They run in order, in one administrative transaction, which reaches every owner's rows. A new
store is built from schema.py and runs none of them, so a change to the schema goes in both places.
Views, functions and row-level security need no step: they are renewed after the last one.
"""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Table, text
from sqlalchemy.schema import CreateColumn

from wellkept.storage import isolation
from wellkept.storage.base import Transaction
from wellkept.storage.schema import properties

Step = Callable[[Transaction], None]


def add_table(table: Table) -> Step:
    """A step that creates a table of schema.py, with its indexes."""

    def step(tx: Transaction) -> None:
        table.create(tx.connection)
        if tx.connection.dialect.name == "postgresql":
            tx.execute(text(isolation.copy_grants_to(table)))

    return step


def add_column(column: Column[Any]) -> Step:
    """A step that adds a nullable column of schema.py."""

    def step(tx: Transaction) -> None:
        schema = tx.connection.schema_for_object(column.table)
        table = f"{schema}.{column.table.name}" if schema else column.table.name
        definition = CreateColumn(column).compile(tx.connection)
        tx.connection.exec_driver_sql(f"ALTER TABLE {table} ADD COLUMN {definition}")

    return step


def add_index(table: Table, name: str) -> Step:
    """A step that creates an index of schema.py."""
    [index] = (index for index in table.indexes if index.name == name)
    return lambda tx: index.create(tx.connection)


def _drop_isolation_record(tx: Transaction) -> None:
    """The catalog now says whether there is a restricted role."""
    tx.execute(properties.delete().where(properties.c.name == "isolation"))


STEPS: list[Step] = [
    _drop_isolation_record,
]
