"""What a store holds, and whether it is well."""

from dataclasses import asdict, dataclass

from wellkept.items.kinds import KINDS
from wellkept.items.store import Store
from wellkept.storage import items, large_spaces, migrations, passages


@dataclass(frozen=True, kw_only=True)
class Status:
    database: str
    format: int
    model: str | None
    items: dict[str, int]
    #: Passages that have no vector from the store's model.
    backlog: int


@dataclass(frozen=True, kw_only=True)
class Health(Status):
    engine: str
    #: None on SQLite.
    isolated: bool | None
    #: What is wrong, each with its remedy.
    problems: list[str]
    #: What may be meant, but is worth knowing.
    notes: list[str]


def store_status(store: Store) -> Status:
    model = store.vectors.model
    with store.storage.administer() as tx:
        counts = items.count_by_kind(tx)
        return Status(
            database=store.storage.location,
            format=migrations.stored_format(tx),
            model=model.name if model else None,
            items={kind: count for kind, count in counts.items() if is_counted(kind)},
            backlog=passages.count_backlog(tx, model.label if model else None),
        )


def is_counted(kind: str) -> bool:
    return kind not in KINDS or not KINDS[kind].internal


def health(store: Store) -> Health:
    """Also runs the model, and has the database examine itself."""
    storage, vectors = store.storage, store.vectors
    engine, isolated, problems, notes = storage.examine()
    status = store_status(store)
    if fault := vectors.fault():
        problems.append(fault)
    if status.backlog and vectors.model:
        problems.append("Some passages are found by keyword alone. Run `wellkept reindex`.")
    elif status.backlog and vectors.embedder:
        notes.append("Nothing has been embedded yet. To recall by meaning, run `wellkept reindex`.")
    label = vectors.model.label if vectors.model else None
    if storage.large_spaces and (slow := len(large_spaces.audit(storage, label)[0])):
        notes.append(
            f"Large spaces that lack an index: {slow}. Their next recall starts building it, "
            "and `wellkept reindex` waits for it."
        )
    return Health(
        **asdict(status), engine=engine, isolated=isolated, problems=problems, notes=notes
    )
