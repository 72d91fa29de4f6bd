"""Opening a store, and the operations that span all its users."""

import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeAlias, TypeVar

from wellkept.api import erasure, governing
from wellkept.api.kinds import ALL_KINDS
from wellkept.api.memory import Memory
from wellkept.auth.keys import Keys
from wellkept.common import settings, values
from wellkept.common.cancellation import in_thread
from wellkept.common.closing import Closing
from wellkept.common.interrupts import interruptible
from wellkept.common.telemetry import observed
from wellkept.common.twins import twin
from wellkept.errors import Unavailable, warn
from wellkept.items.collection import KEEP
from wellkept.items.kinds import KINDS, incidental_kinds
from wellkept.items.reindex import reindex
from wellkept.items.store import Space, Store
from wellkept.items.vectors import EmbedderSpec, Vectors
from wellkept.memory.format_1 import CONTENT_STEPS
from wellkept.policy import stored
from wellkept.policy.stored import Policy
from wellkept.procedures.protocol import Libraries
from wellkept.procedures.sandbox import Sandbox
from wellkept.procedures.sql.backend import SqlLibraries
from wellkept.providers.calls import release
from wellkept.providers.embedders import make_embedder
from wellkept.providers.llm import Llm, make_llm
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.storage.queries import spaces, users
from wellkept.storage.urls import open_storage
from wellkept.threads.threads import Threads

# Import, export and libraries load when they are used, so that other processes start sooner.
if TYPE_CHECKING:
    from wellkept.procedures.firestore.libraries import FirestoreLibraries
    from wellkept.procedures.library import Procedures
    from wellkept.storage.firestore.client import Firestore
    from wellkept.transfer.importing import Progress
    from wellkept.transfer.parsing.times import DateOrder
    from wellkept.transfer.reports import ImportReport

KINDS.update((kind.name, kind) for kind in ALL_KINDS)


class Database(Closing):
    """An open store, made by `connect`. One object serves any number of threads."""

    def __init__(self, store: Store, llm: Llm | None, firestore: "Firestore | None" = None) -> None:
        self._store = store
        self._llm = llm
        self._sandbox = Sandbox()
        self._threads = Threads(store.storage)
        store.sweeper.sweep_threads = self._threads.sweep
        self._keys = Keys(store)
        self._in_firestore = _libraries_in(firestore, store) if firestore else None
        self._libraries: Libraries = self._in_firestore or SqlLibraries(store)

    def __repr__(self) -> str:
        return f"Database({self._store.storage.location!r})"

    def memory(self, user: str, space: str = "default", *, by: str | None = None) -> Memory:
        """Return a user's memory. Spaces keep one user's projects or apps apart.

        `by` names who is writing, for the items' history.
        """
        owner, space = Owner.USER.named(user), values.identifier(space, "space")
        return Memory(
            Space(self._store, owner, space, values.optional_identifier(by, "by")), self._llm
        )

    def shared(self, name: str, *, by: str | None = None) -> Memory:
        """Return a memory that belongs to no user, such as a handbook. Search it with `also=`."""
        owner, by = Owner.SHARED.named(name), values.optional_identifier(by, "by")
        return Memory(Space(self._store, owner, SOLE_SPACE, by), self._llm)

    def shared_spaces(self) -> list[str]:
        """List the shared spaces that hold anything, sorted."""
        with self._store.storage.administer() as tx:
            return spaces.names_in_use(tx, Owner.SHARED, incidental_kinds())()

    def procedures(self, library: str = "default") -> "Procedures":
        """Return a library of saved code, which all its users share."""
        from wellkept.procedures.library import Procedures

        as_stored = functools.partial(stored.as_stored, self._store.storage)
        return Procedures(self._libraries.open(library), self._sandbox, library, as_stored)

    def libraries(self) -> list[str]:
        """List the libraries that hold procedures or runs, sorted."""
        return self._libraries.names()

    def users(self, *, limit: int | None = None, after: str | None = None) -> list[str]:
        """List the users who have data, sorted. `after` is the previous page's last user."""
        limit = values.optional_integer(limit, "limit")
        after = values.optional_identifier(after, "after")
        with self._store.storage.administer() as tx:
            return users.names(tx, incidental_kinds(), after=after, limit=limit)

    def spaces(self, user: str) -> list[str]:
        """List the spaces in which a user has something stored, sorted."""
        with self._store.storage.read(Owner.USER.named(user)) as tx:
            return spaces.names(tx, incidental_kinds())

    def erase(self, user: str) -> dict[str, int]:
        """Remove all of a user's data atomically, and count the items by kind."""
        if self._in_firestore:
            self._in_firestore.remove_person(values.identifier(user, "user"))
        return erasure.erase(self._store, self._threads.backend, user)

    def policy(self) -> Policy:
        """Return the store's policy, which every process obeys."""
        return stored.fetch(self._store.storage)

    def set_policy(
        self,
        *,
        history: bool = KEEP,
        keep_days: Mapping[str, float] = KEEP,
        redact: bool = KEEP,
        review: bool = KEEP,
    ) -> Policy:
        """Change the given settings. `keep_days` replaces all limits, and applies at once."""
        flags = {"history": history, "redact": redact, "review": review}
        return governing.set_policy(self._store, self._threads, keep_days, **flags)

    def sweep(self) -> dict[str, int]:
        """Delete expired items now, and count them by kind. Reads already skip them."""
        return governing.sweep(self._store, self._threads)

    def import_file(
        self,
        path: str | os.PathLike[str],
        *,
        user: str | None = None,
        space: str | None = None,
        shared: str | None = None,
        library: str = "default",
        date_order: "DateOrder | None" = None,
        encoding: str | None = None,
        columns: Mapping[str, str] | None = None,
        sync: bool = False,
        dry_run: bool = False,
        progress: "Progress | None" = None,
    ) -> "ImportReport":
        """Import a file, folder, archive or database URL, recognised by its content.

        It is safe to interrupt and to repeat. Broken records are skipped, with a warning.
        `shared` names a shared space to import into, instead of a user's.
        `sync` also removes the documents whose files have gone from a folder.
        `columns` names a log's columns where they can't be told, as in {"time": "Sent On"}.
        `progress` is called with the work done and its total, if that is known.
        """
        from wellkept.transfer import importing
        from wellkept.transfer.options import Options

        options = Options(
            user=user,
            space=space,
            shared=shared,
            date_order=date_order,
            encoding=encoding,
            columns={} if columns is None else columns,
            sync=sync,
            dry_run=dry_run,
        )
        procedures = self.procedures(library)
        return importing.run(self._store, procedures, self._in_firestore, path, options, progress)

    def export(
        self, path: str | os.PathLike[str], *, user: str | None = None, shared: str | None = None
    ) -> dict[str, int]:
        """Export the store, a user or a shared space as JSON Lines, and count items by kind."""
        from wellkept.transfer import exporting

        return exporting.export(self._store.storage, path, user, shared, self._in_firestore)

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy a SQLite store, even while it is being written. The copy opens as it is."""
        from wellkept.transfer import exporting

        exporting.backup(self._store.storage, path)

    def reindex(
        self,
        embedder: EmbedderSpec | None = None,
        *,
        progress: Callable[[int, int], None] | None = None,
    ) -> int:
        """Embed whatever lacks a vector. With an embedder, first make that the store's model.

        `progress` is called with the passages done and their total. Returns the number done.
        """
        done = reindex(self._store, embedder, progress)
        if self._in_firestore and self._store.vectors.embedder:
            done += self._in_firestore.reindex(progress)
        return done

    def close(self) -> None:
        self._store.storage.close()
        self._store.indexes.drop()
        self._threads.backend.close()
        self._sandbox.close()
        if self._in_firestore:
            self._in_firestore.close()
        release(self._store.vectors.embedder, self._llm)

    ashared_spaces = twin(shared_spaces)
    alibraries = twin(libraries)
    ausers = twin(users)
    aspaces = twin(spaces)
    apolicy = twin(policy)
    aset_policy = twin(set_policy)
    asweep = twin(sweep)
    aerase = twin(erase)
    aimport_file = twin(import_file)
    aexport = twin(export)
    abackup = twin(backup)
    areindex = twin(reindex)


class _Closable(Protocol):
    def close(self) -> None: ...


Opened = TypeVar("Opened", bound=_Closable)
Url: TypeAlias = str | os.PathLike[str]
DatabaseOrUrl: TypeAlias = Database | Url


@observed
@interruptible
def connect(
    url: Url | None = None,
    *,
    embedder: EmbedderSpec | None = None,
    llm: str | Llm | None = None,
    procedures: str | None = None,
) -> Database:
    """Open a store, creating or migrating it as needed.

    `url` is a path, ":memory:", sqlite:///... or postgresql://... `embedder` is a model's name or
    folder, "openai:MODEL", "google:MODEL", "none", or an object with `name` and `embed(texts)`.
    `procedures` is firestore://PROJECT/DATABASE, to keep them there instead of in the store.
    They default to WELLKEPT_URL, WELLKEPT_EMBEDDER, WELLKEPT_LLM and WELLKEPT_PROCEDURES.
    """
    if url is None and (url := settings.setting("WELLKEPT_URL")) is None:
        url = default_store()
        _warn_of_default(url)
    embedder = settings.setting("WELLKEPT_EMBEDDER") if embedder is None else embedder
    llm = settings.setting("WELLKEPT_LLM") if llm is None else llm
    checked_llm = None if llm is None else make_llm(llm)
    procedures = settings.setting("WELLKEPT_PROCEDURES") if procedures is None else procedures
    firestore = None if procedures is None else _firestore(procedures)
    if embedder is not None:
        make_embedder(embedder)  # Refuse a bad embedder before a store is created.
    storage = open_storage(url, CONTENT_STEPS)
    try:
        return Database(Store(storage, Vectors(storage, embedder)), checked_llm, firestore)
    except BaseException:
        storage.close()
        raise


async def aconnect(
    url: Url | None = None,
    *,
    embedder: EmbedderSpec | None = None,
    llm: str | Llm | None = None,
    procedures: str | None = None,
) -> Database:
    """Like `connect`, but without blocking the event loop."""
    return await in_thread(connect, url, embedder=embedder, llm=llm, procedures=procedures)


def own_or_borrow(
    db: DatabaseOrUrl, open: Callable[[Url], Opened]
) -> tuple[Database | Opened, Callable[[], None]]:
    """Open a URL or borrow an open database, and return it with a function that releases it.

    Releasing closes what was opened here, and leaves a borrowed database open.
    """
    if isinstance(db, Database):
        return db, lambda: None
    if not isinstance(db, str | os.PathLike):
        raise values.wrong_type("db", "a Database or its URL", db)
    opened = open(db)
    return opened, opened.close


def _firestore(url: str) -> "Firestore":
    from wellkept.storage.firestore.client import Firestore  # It needs an extra.

    return Firestore(values.string(url, "procedures"))


def _libraries_in(firestore: "Firestore", store: Store) -> "FirestoreLibraries":
    from wellkept.procedures.firestore.libraries import FirestoreLibraries

    firestore.screen = functools.partial(stored.as_stored, store.storage)
    return FirestoreLibraries(firestore, store)


def default_store() -> Path:
    """Return the default store's path, creating the user's data folder if need be."""
    path = settings.default_store_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(
            f"Can't create {path.parent} ({error.strerror}). Set WELLKEPT_URL to another place."
        ) from error
    return path


@functools.cache
def _warn_of_default(path: Path) -> None:
    message = f"No database was named, so wellkept uses {path}. Pass a URL or set WELLKEPT_URL."
    warn(message)
