"""Facts about the store as a whole, each a JSON value under a name."""

from typing import Any

from sqlalchemy import bindparam, select

from wellkept import values
from wellkept.storage.base import Transaction
from wellkept.storage.direct import Direct
from wellkept.storage.schema import properties

# Opening a store reads one, and each new engine would otherwise compile this again.
_GET = Direct(lambda _: select(properties.c.value).where(properties.c.name == bindparam("name")))


def get(tx: Transaction, name: str) -> Any:
    found = _GET.rows(tx, name=name)
    return values.load_json(found[0][0]) if found else None


def put(tx: Transaction, name: str, value: object) -> None:
    dumped = values.dump_json(value)
    insert = tx.storage.upsert(properties).values(name=name, value=dumped)
    tx.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": dumped}))


def put_if_absent(tx: Transaction, name: str, value: object) -> None:
    insert = tx.storage.upsert(properties).values(name=name, value=values.dump_json(value))
    tx.execute(insert.on_conflict_do_nothing())
