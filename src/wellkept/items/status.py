"""A store's contents and health."""

from dataclasses import dataclass

from wellkept.items.kinds import counts_for_users
from wellkept.items.reindex import count_backlog
from wellkept.items.store import Store
from wellkept.storage import migrations
from wellkept.storage.queries import items


@dataclass(frozen=True, kw_only=True)
class Status:
    database: str
    format: int
    model: str | None
    items: dict[str, int]
    #: Passages that have no vector from the store's model, unless it refused them.
    without_vectors: int
    engine: str
    #: None on SQLite.
    isolated: bool | None
    #: What is wrong, each with its remedy.
    problems: list[str]
    #: What may be intended, but is worth knowing.
    notes: list[str]


def store_status(store: Store) -> Status:
    """Count the items, try the model, and run the database's own checks."""
    storage, vectors = store.storage, store.vectors
    engine, isolated, problems, notes = storage.examine(vectors.label)
    if fault := vectors.fault():
        problems.append(fault)
    if (backlog := count_backlog(store)) and vectors.model:
        problems.append("Some passages are found by keyword alone. Run `wellkept reindex`.")
    elif backlog and vectors.embedder:
        notes.append("Nothing has been embedded yet. To recall by meaning, run `wellkept reindex`.")
    with storage.administer() as tx:
        return Status(
            database=storage.location,
            format=migrations.stored_format(tx),
            model=vectors.model.name if vectors.model else None,
            items=counts_for_users(items.count_by_kind(tx)),
            without_vectors=backlog,
            engine=engine,
            isolated=isolated,
            problems=problems,
            notes=notes,
        )
