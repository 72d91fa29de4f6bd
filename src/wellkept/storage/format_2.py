"""The steps that bring a store of format 1 to format 2.

They run in order, in one administrative transaction, which reaches every owner's rows. A new
store is built from schema.py and runs none of them, so a change to the schema goes in both places.
Views, functions and row-level security need no step: they are renewed after the last one.
The steps that need to understand an item are in memory/format_1.py, and run after these.
"""

import secrets
from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Table
from sqlalchemy.schema import CreateColumn, CreateIndex

from wellkept.storage.schema import items, passages, properties, thread_records, threads
from wellkept.storage.transaction import Transaction

Step = Callable[[Transaction], None]


def add_column(column: Column[Any]) -> Step:
    """A step that adds a nullable column of schema.py."""

    def step(tx: Transaction) -> None:
        compiler = tx.storage.compiler
        definition = compiler.text_of(CreateColumn(column))
        tx.send(f"ALTER TABLE {compiler.name_of(column.table)} ADD COLUMN {definition}")

    return step


def add_index(table: Table, name: str) -> Step:
    """A step that creates an index of schema.py."""
    [index] = (index for index in table.indexes if index.name == name)
    return lambda tx: tx.change_schema([CreateIndex(index)])


def _drop_isolation_record(tx: Transaction) -> None:
    """The catalog now says whether there is a restricted role."""
    tx.send(properties.delete().where(properties.c.name == "isolation"))


def _renew_thread_epochs(tx: Transaction) -> None:
    """In format 1 a thread kept its epoch as it grew, so an older dump has the same one."""
    tx.send(threads.update().values(epoch=secrets.randbits(62) + 1))


STEPS: list[Step] = [
    _drop_isolation_record,
    add_column(thread_records.c.spans),
    _renew_thread_epochs,
    add_column(items.c.utc_offset),
    *map(add_column, passages.c["sentences", "sentence_vectors", "disclosure"]),
    add_index(passages, "passages_by_disclosure"),
    add_index(passages, "passages_awaiting_sentences"),
    add_index(items, "items_by_age"),
    add_index(items, "items_by_author"),
]
