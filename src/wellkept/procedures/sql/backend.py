"""The backend for libraries in the store. A read takes one round trip, a search or write two."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import incidental_kinds
from wellkept.items.reader import ALL, Reader
from wellkept.items.store import Space, Store
from wellkept.policy import stored
from wellkept.procedures.protocol import Decision, PastUse, RatingDecision, SearchFilter
from wellkept.procedures.records import Rating, Record
from wellkept.procedures.runs import AuditEntry, Run, RunQuery
from wellkept.procedures.sql import kinds
from wellkept.procedures.sql.kinds import PROCEDURE, RATING, RUN, TALLY, VERSION, Tally
from wellkept.search.search import Search
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.storage.queries import items, spaces
from wellkept.storage.rows import Row, Selection
from wellkept.storage.transaction import Later

_PAGE = 1000
_LOADED_WITH_HEAD = VERSION, TALLY


class SqlLibraries:
    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self, name: str) -> "SqlBackend":
        space = Space(self._store, Owner.LIBRARY.named(name), SOLE_SPACE)
        return SqlBackend(space)

    def names(self) -> list[str]:
        with self._store.storage.administer() as tx:
            return spaces.names_in_use(tx, Owner.LIBRARY, incidental_kinds())()


@dataclass
class _Rows:
    """One procedure's head, if it has one, with its versions and tally by id."""

    head: Row | None = None
    parts: dict[str, Row] = field(default_factory=dict)

    def record(self) -> Record | None:
        heads = [self.head] if self.head else []
        return next(iter(kinds.load_records(heads, self.parts.values())), None)

    def tally(self, id: str) -> Tally:
        return Tally(id, self.parts.get(kinds.tally_id(id)))

    def put(self, batch: Batch, drafts: Sequence[Draft]) -> None:
        """Store parts. All that exist were fetched with the head, so none is looked up again."""
        batch.learn([draft.id for draft in drafts if draft.id], self.parts)
        self.parts |= {row.id: row for row in batch.put_many(drafts)}


class SqlBackend:
    def __init__(self, space: Space) -> None:
        self._space = space

    def get(self, *, id: str | None = None, key: str | None = None) -> tuple[Record | None, bool]:
        with self._space.read() as reader:
            policy = stored.watch(reader.tx)
            return _fetch(reader, id, key).record(), policy().review

    def scan(
        self, *, after: str | None = None, newest_first: bool = False, expected: int | None = None
    ) -> Iterator[Record]:
        size = min(expected or _PAGE, ALL)
        while True:
            with self._space.read() as reader:
                heads, parts = _page(reader, after, newest_first, size)
            yield from kinds.load_records(heads, parts)
            if len(heads) < size:
                return
            after = heads[-1].id

    def search(
        self, request: str, k: int, accepts: SearchFilter
    ) -> tuple[list[tuple[Record, float]], bool]:
        search = Search(
            [self._space],
            request,
            kinds=[PROCEDURE],
            accepts=lambda metadata: accepts(kinds.load_labels(metadata), policy().review),
            by_similarity=True,
        )
        reader = search.sources[0].reader
        policy = stored.watch(reader.tx)
        ranking = search.rank(k)
        scores = {placed.ranked.item_id: placed.ranked.score for placed in ranking}
        parts = _request_parts(reader, list(scores))
        heads = [found.row for found in search.read(ranking)]
        records = kinds.load_records(heads, parts() if heads else ())
        return [(record, scores[record.id]) for record in records], policy().review

    def change(
        self,
        decide: Decision,
        *,
        id: str | None = None,
        key: str | None = None,
        request: str | None = None,
        past: PastUse | None = None,
    ) -> Record:
        expected = [Draft(PROCEDURE, {"request": request}, key)] if request else []
        with self._space.write(expected) as batch:
            batch.want_edges_derived_from([id] if id else [])
            rows = _fetch(batch, id, key)
            new = decide(old := rows.record())
            draft = kinds.head_draft(new, rows.head.at if rows.head else None)
            draft.updated_at = max(batch.now, new.latest.at)
            head = batch.put(draft)
            changed = set(new.versions) - set(old.versions if old else ())
            rows.put(batch, [kinds.version_draft(head.id, version) for version in changed])
            if past:
                _add_past_use(batch, rows, head.id, past)
            return kinds.load_records([head], rows.parts.values())[0]

    def delete(self, id: str) -> bool:
        with self._space.write() as batch:
            batch.want_edges_at([id])
            head = batch.get(id, PROCEDURE)
            return head is not None and batch.remove([head]) > 0

    def delete_where(self, should_delete: Callable[[Record], bool]) -> int:
        count, after = 0, None
        with self._space.write() as batch:
            while True:
                heads, parts = _page(batch, after, False, _PAGE)
                selected = {
                    one.id for one in kinds.load_records(heads, parts) if should_delete(one)
                }
                count += batch.remove(head for head in heads if head.id in selected)
                if len(heads) < _PAGE:
                    return count
                after = heads[-1].id

    def rate(self, id: str, by: str | None, decide: RatingDecision) -> tuple[Record, Rating]:
        # Select by person only. With the procedure too, SQLite would scan all of its ratings.
        theirs = Selection(kind=RATING.name, name=by)
        with self._space.write() as batch:
            policy = stored.watch(batch.tx)
            if by:
                batch.want_scan(theirs, ALL)
            rows = _fetch(batch, id, None)
            rating, tally = decide(rows.record(), policy().review), rows.tally(id)
            earlier = (
                row
                for row in (batch.scan(theirs) if by else ())
                if (row.parent, row.body["version"]) == (id, rating.version)
            )
            batch.put(_replace_rating(next(earlier, None), id, rating, tally))
            rows.put(batch, [tally.draft()])
            return kinds.load_records(filter(None, [rows.head]), rows.parts.values())[0], rating

    def ratings(self, id: str) -> list[Rating]:
        with self._space.read() as reader:
            rows = reader.scan(Selection(kind=RATING.name, parent=id), expected=ALL)
            return [kinds.load_rating(row) for row in rows]

    def add_run(self, entry: AuditEntry) -> Run:
        drafts, id = [kinds.run_draft(entry)], entry.run.procedure_id
        with self._space.write() as batch:
            rows = batch.get_many([id, kinds.tally_id(id)])
            if id in rows:  # It may have been deleted while it ran.
                tally = Tally(id, rows.get(kinds.tally_id(id)))
                tally.runs += 1
                tally.use(entry.run.at)
                drafts.append(tally.draft())
            return kinds.load_run(batch.put_many(drafts)[0]).run

    def add_past_runs(self, entries: Sequence[AuditEntry], *, dry_run: bool = False) -> int:
        drafts = [kinds.run_draft(entry) for entry in entries]
        if dry_run:
            with self._space.read() as reader:
                known = reader.known(drafts)
                return sum(known.match(draft) is None for draft in drafts)
        with self._space.write() as batch:
            batch.put_many(drafts)
            return batch.outcomes["added"]

    def runs(self, query: RunQuery) -> Iterator[AuditEntry]:
        selection = Selection(
            kind=RUN.name,
            parent=query.procedure_id,
            name=query.by,
            since=query.since,
            until=query.until,
            after=query.after,
            newest_first=query.newest_first,
        )
        with self._space.read() as reader:
            yield from map(kinds.load_run, reader.scan(selection, expected=query.expected))


def _fetch(reader: Reader, id: str | None, key: str | None) -> _Rows:
    """Read a head with its versions and tally, in one flight."""
    if id is not None:
        parts = _request_parts(reader, [id])
        head = reader.get(id, PROCEDURE)
    elif key is not None:
        parts = _concatenated(
            [
                items.children_of_key(reader.tx, reader.space, kind.name, PROCEDURE.name, key)
                for kind in _LOADED_WITH_HEAD
            ]
        )
        head = reader.by_key(PROCEDURE, key)
    else:
        return _Rows()
    return _Rows(head, {row.id: row for row in parts()})


def _page(
    reader: Reader, after: str | None, newest_first: bool, size: int
) -> tuple[list[Row], list[Row]]:
    """Read a page of heads, and their versions and tallies, in one flight."""
    tx, space = reader.tx, reader.space
    selection = Selection(kind=PROCEDURE.name, newest_first=newest_first)
    heads = items.page(tx, space, selection, reader.now, (after,) if after else None, size)
    parts = [
        items.children_of_page(
            tx, space, kind.name, PROCEDURE.name, after=after, newest_first=newest_first, size=size
        )
        for kind in _LOADED_WITH_HEAD
    ]
    return heads(), _concatenated(parts)()


def _request_parts(reader: Reader, ids: list[str]) -> Later[list[Row]]:
    return _concatenated(
        [items.by_parents(reader.tx, reader.space, kind.name, ids) for kind in _LOADED_WITH_HEAD]
    )


def _concatenated(replies: list[Later[list[Row]]]) -> Later[list[Row]]:
    return lambda: [row for reply in replies for row in reply()]


def _replace_rating(
    old: Row | None, id: str, rating: Rating, tally: Tally, key: str | None = None
) -> Draft:
    """Draft a rating that replaces `old`, if there is one, and update the tally."""
    if old:
        tally.count_stars(kinds.load_rating(old), -1)
    tally.count_stars(rating, 1)
    return kinds.rating_draft(id, rating, key, old.id if old else None)


def _add_past_use(batch: Batch, rows: _Rows, id: str, past: PastUse) -> None:
    tally, known = rows.tally(id), batch.by_keys(RATING, list(past.ratings), id)
    batch.put_many(
        [
            _replace_rating(known.get(key), id, rating, tally, key)
            for key, rating in past.ratings.items()
        ]
    )
    tally.runs += past.run_count - tally.imported_runs
    tally.imported_runs = past.run_count
    tally.use(past.last_used)
    rows.put(batch, [tally.draft()])
