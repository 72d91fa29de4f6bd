"""Exporting and restoring libraries that are kept outside the store, as the store's own items."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wellkept.common import values
from wellkept.errors import Conflict, InvalidInput
from wellkept.items.drafts import Draft
from wellkept.procedures.firestore.layout import time_in
from wellkept.procedures.history import with_versions
from wellkept.procedures.protocol import Backend, Libraries, PastUse
from wellkept.procedures.records import Rating, Record, Version
from wellkept.procedures.runs import AuditEntry, RunQuery
from wellkept.procedures.sql import kinds
from wellkept.procedures.sql.kinds import PROCEDURE, RATING, RUN, Tally
from wellkept.storage.digests import digest
from wellkept.storage.owners import SOLE_SPACE, Owner, name_of
from wellkept.storage.rows import Row
from wellkept.transfer.entries import Broken, Done, Entry, Restore, Skip
from wellkept.transfer.options import Place

_RUNS_HELD = 200


def rows_in(libraries: Libraries, user: str | None) -> Iterator[tuple[Place, Row]]:
    """Yield every library's items, or only what a user wrote, ran and rated."""
    for name in libraries.names():
        place, backend = Place(Owner.LIBRARY.named(name), SOLE_SPACE), libraries.open(name)
        for record in backend.scan():
            yield from ((place, row) for row in _rows_of(record, backend.ratings(record.id), user))
        yield from ((place, _run_row(entry)) for entry in backend.runs(RunQuery(by=user)))


def _rows_of(record: Record, ratings: list[Rating], user: str | None) -> Iterator[Row]:
    tally = Tally(record.id, None)
    tally.runs, tally.last_used = record.run_count, record.last_used
    for rating in ratings:
        tally.count_stars(rating, 1)
    if user is None or user in record.labels.authors:
        shown = replace(record, versions=tuple(_naming_only(user, v) for v in record.versions))
        head = kinds.head_draft(shown, record.versions[0].at)
        yield replace(_row(head), updated_at=record.updated_at)
        yield from (_row(kinds.version_draft(record.id, version)) for version in shown.versions)
        yield _row(tally.draft())
    for number, rating in enumerate(ratings):
        if user in (None, rating.by):
            id = digest(repr((record.id, rating.version, rating.by or number)))
            yield _row(kinds.rating_draft(record.id, rating, None, id))


def _naming_only(user: str | None, version: Version) -> Version:
    author, approver = (
        name if user in (None, name) else None for name in (version.author, version.approved_by)
    )
    return replace(version, author=author, approved_by=approver)


def _run_row(entry: AuditEntry) -> Row:
    """Returns a run as a row. A foreign id becomes its key, since ids must sort by time."""
    run = entry.run
    if time_in(run.id) is None:
        id = f"{values.to_microseconds(run.at):013x}{digest(run.id)[:11]}"
        entry = replace(entry, run=replace(run, id=id), key=run.id)
    return _row(kinds.run_draft(entry))


def _row(draft: Draft) -> Row:
    return Row(
        id=str(draft.id),
        kind=draft.kind.name,
        key=draft.key,
        parent=draft.parent,
        position=None,
        name=draft.name,
        at=draft.when,
        expires_at=None,
        created_at=draft.created_at or draft.when,
        updated_at=draft.updated_at or draft.when,
        metadata_json=draft.metadata_json,
        body_json=draft.body_json,
    )


def restoring(entries: Iterator[Entry], libraries: Libraries, dry_run: bool) -> Iterator[Entry]:
    """Store the entries that belong to libraries, and pass on the others."""
    restorers: dict[str, _Restorer] = {}
    for entry in entries:
        if isinstance(entry, Restore) and Owner.LIBRARY.tags(owner := entry.place.owner):
            if owner not in restorers:
                restorers[owner] = _Restorer(libraries.open(name_of(owner)), dry_run)
            yield from restorers[owner].take(_row(entry.draft))
        else:
            yield entry
    for restorer in restorers.values():
        yield from restorer.finish()


class _Restorer:
    """One library. Runs are stored as they come, and procedures once all their parts have."""

    def __init__(self, backend: Backend, dry_run: bool) -> None:
        self._backend, self._dry_run = backend, dry_run
        self._heads: dict[str, Row] = {}
        self._parts: defaultdict[str, list[Row]] = defaultdict(list)
        self._runs: list[AuditEntry] = []
        #: A procedure whose key is here already goes on under the id that it has here.
        self._ids_here: dict[str, str] = {}

    def take(self, row: Row) -> Iterator[Entry]:
        if row.kind == PROCEDURE.name:
            self._heads[row.id] = row
            if row.key and (here := self._backend.get(key=row.key)[0]):
                self._ids_here[row.id] = here.id
        elif row.kind == RUN.name:
            parent = self._ids_here.get(row.parent, row.parent)
            self._runs.append(kinds.load_run(replace(row, parent=parent)))
        else:
            self._parts[row.parent].append(row)
        if len(self._runs) == _RUNS_HELD:
            runs, self._runs = self._runs, []
            yield from self._add_runs(runs)

    def finish(self) -> Iterator[Entry]:
        for head in self._heads.values():
            try:
                yield self._add_procedure(head, self._parts[head.id])
            except Conflict:
                yield Skip(f"procedure {head.key or head.id!r}, which has other code here")
            except InvalidInput as error:
                yield Broken(f"procedure {head.id}", error)
        yield from self._add_runs(self._runs)

    def _add_runs(self, runs: Sequence[AuditEntry]) -> Iterator[Entry]:
        try:
            added = self._backend.add_past_runs(runs, dry_run=self._dry_run)
        except InvalidInput as error:
            if len(runs) == 1:
                yield Broken(f"run {runs[0].run.id}", error)
            else:  # One that is too large must not keep the others out.
                yield from (entry for run in runs for entry in self._add_runs([run]))
        else:
            yield Done(added, len(runs) - added)

    def _add_procedure(self, head: Row, parts: list[Row]) -> Entry:
        if not (loaded := kinds.load_records([head], parts)):
            return Skip("procedure whose latest version is missing")
        [imported], id = loaded, self._ids_here.get(head.id, head.id)

        def decide(old: Record | None) -> Record:
            if old is None:
                return replace(imported, run_count=0, last_used=None)
            if imported.updated_at > old.updated_at:
                old = replace(old, request=imported.request, metadata=imported.metadata)
            return with_versions(old, imported.versions)

        old, _ = self._backend.get(id=id)
        is_new = decide(old) != old
        if not self._dry_run:
            given = {row.id: kinds.load_rating(row) for row in parts if row.kind == RATING.name}
            past = PastUse(
                ratings=given, run_count=imported.run_count, last_used=imported.last_used
            )
            self._backend.change(decide, id=id, key=head.key, request=imported.request, past=past)
        return Done(int(is_new), int(not is_new))
