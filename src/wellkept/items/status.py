"""What a store holds, and whether it is well."""

from dataclasses import dataclass

from wellkept.items.kinds import KINDS
from wellkept.items.store import Store
from wellkept.storage import items, migrations, passages


@dataclass(frozen=True, kw_only=True)
class Status:
    database: str
    format: int
    model: str | None
    items: dict[str, int]
    #: Passages that have no vector from the store's model.
    backlog: int


def store_status(store: Store) -> Status:
    model = store.vectors.model
    with store.storage.administer() as tx:
        counts = items.count_by_kind(tx)
        return Status(
            database=store.storage.location,
            format=migrations.stored_format(tx),
            model=model.name if model else None,
            items={kind: count for kind, count in counts.items() if not KINDS[kind].internal},
            backlog=passages.count_lacking_vectors(tx, model.label if model else None),
        )
