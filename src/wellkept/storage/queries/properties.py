"""Facts about the store as a whole, each a JSON value under a name."""

from typing import Any

from sqlalchemy import ClauseElement, bindparam, delete, select

from wellkept.common import values
from wellkept.storage.schema import properties
from wellkept.storage.statements import Upserter
from wellkept.storage.transaction import Later, Transaction

_GET = select(properties.c.value).where(properties.c.name == bindparam("name"))
_REMOVE_IF = delete(properties).where(
    properties.c.name == bindparam("name"), properties.c.value == bindparam("value")
)
_NEW: dict[str, Any] = {"name": bindparam("name"), "value": bindparam("value")}


def _put(insert: Upserter) -> ClauseElement:
    new = insert(properties).values(_NEW)
    return new.on_conflict_do_update(index_elements=["name"], set_={"value": new.excluded.value})


def _put_if_absent(insert: Upserter) -> ClauseElement:
    return insert(properties).values(_NEW).on_conflict_do_nothing()


def get(tx: Transaction, name: str) -> Later[Any]:
    found = tx.ask(_GET, name=name)
    return lambda: None if found.value is None else values.load_json(found.value)


def put(tx: Transaction, name: str, value: object) -> None:
    tx.send(_put, name=name, value=values.dump_json(value))


def remove_if(tx: Transaction, name: str, value: object) -> None:
    """Remove a property, unless it has been given another value."""
    tx.send(_REMOVE_IF, name=name, value=values.dump_json(value))


def put_if_absent(tx: Transaction, name: str, value: object) -> None:
    tx.send(_put_if_absent, name=name, value=values.dump_json(value))
