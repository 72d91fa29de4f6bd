"""Counting what several owners have, in an administrative transaction."""

from collections import Counter

from sqlalchemy import func, select

from wellkept.storage.schema import items
from wellkept.storage.statements import among
from wellkept.storage.transaction import Transaction

_BY_KIND = select(items.c.kind, func.count()).where(among(items.c.owner)).group_by(items.c.kind)


def count_by_kind(tx: Transaction, owners: list[str]) -> Counter[str]:
    return Counter(dict(tx.ask(_BY_KIND, members=owners).rows))
