"""Facts about the store as a whole, each a JSON value under a name."""

import json
from typing import Any

from sqlalchemy import bindparam, select

from wellkept import values
from wellkept.storage.base import Transaction
from wellkept.storage.schema import properties

_GET = select(properties.c.value).where(properties.c.name == bindparam("name"))


def get(tx: Transaction, name: str) -> Any:
    stored = tx.execute(_GET, name=name).scalar()
    return None if stored is None else json.loads(stored)


def put(tx: Transaction, name: str, value: object) -> None:
    dumped = values.dump_json(value)
    insert = tx.storage.upsert(properties).values(name=name, value=dumped)
    tx.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": dumped}))


def put_if_absent(tx: Transaction, name: str, value: object) -> None:
    insert = tx.storage.upsert(properties).values(name=name, value=values.dump_json(value))
    tx.execute(insert.on_conflict_do_nothing())
