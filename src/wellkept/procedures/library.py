"""A library of procedures, shared by all who use its name."""

import builtins
import functools
from dataclasses import dataclass
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject, When
from wellkept.errors import InvalidInput
from wellkept.items import filters
from wellkept.items.filters import Predicate, Where
from wellkept.items.store import Space, Store
from wellkept.procedures import records
from wellkept.procedures.ratings import Rating, checked_stars, load_rating, put_rating
from wellkept.procedures.records import PROCEDURE, RATING, RUN, VERSION, Procedure, Tally
from wellkept.procedures.reports import Report, report_on
from wellkept.procedures.runs import Run, checked_status, load_run, run_draft
from wellkept.procedures.sameness import same_request
from wellkept.procedures.sandbox import Outcome, Sandbox
from wellkept.search.search import search
from wellkept.storage.owners import SOLE_SPACE, Owner
from wellkept.storage.rows import Row, Selection

_SECONDS_A_DAY = 24 * 60 * 60


@dataclass(frozen=True, kw_only=True)
class Match:
    procedure: Procedure
    #: From 0 to 1.
    score: float
    #: The wording very probably asks the same thing. This says nothing about the code.
    same_request: bool


class Procedures:
    """Made by `Database.procedures`. Saving and running need the extra `sandbox`."""

    def __init__(self, store: Store, sandbox: Sandbox, name: str) -> None:
        self._space = Space(store, Owner.LIBRARY.named(name), SOLE_SPACE)
        self._sandbox = sandbox
        self.name = name

    def __repr__(self) -> str:
        return f"Procedures({self.name!r})"

    def save(
        self,
        request: str,
        code: str,
        *,
        entry: str | None = None,
        key: str | None = None,
        author: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Procedure:
        """Keep code that answers a request. With a key in use, other code is its next version."""
        draft = records.head_draft(request, key, metadata)
        author = values.optional_identifier(author, "author")
        entry = values.optional_identifier(entry, "entry")
        code = records.checked_code(code)
        entry = self._sandbox.check(code, entry)
        with self._space.write([draft]) as batch:
            head = records.put_head(batch, draft)
            latest = records.find_version(batch, head, None)
            if latest is None or (latest.body["code"], latest.body["entry"]) != (code, entry):
                head = records.add_version(batch, head, code=code, entry=entry, author=author)
            return records.load_latest(batch, [head])[0]

    def revise(self, id: str, code: str, *, author: str | None = None) -> Procedure:
        """Add the next version, which has the same entry. Earlier ones never change."""
        author = values.optional_identifier(author, "author")
        _, latest = self._version(id, None)
        entry = None if latest.body["problem"] else latest.body["entry"]
        code = records.checked_code(code)
        entry = self._sandbox.check(code, entry)
        with self._space.write() as batch:
            head = records.require_head(batch, id)
            head = records.add_version(batch, head, code=code, entry=entry, author=author)
            return records.load_latest(batch, [head])[0]

    def update(
        self, id: str, *, request: str | None = None, metadata: JsonObject | None = None
    ) -> Procedure:
        """Reword the request or replace the metadata, for all versions."""
        body = {} if request is None else {"request": records.checked_request(request)}
        labels = {} if metadata is None else {"given": values.metadata(metadata)}
        with self._space.write() as batch:
            head = records.change_head(
                batch, records.require_head(batch, id), labels=labels, **body
            )
            return records.load_latest(batch, [head])[0]

    def get(
        self, id: str | None = None, *, version: int | None = None, key: str | None = None
    ) -> Procedure | None:
        """The latest version, or the given one, of the procedure with this id or key. Or None."""
        if (id is None) == (key is None):
            raise InvalidInput("give either an id or a key")
        with self._space.read() as reader:
            if id is None:
                head = reader.by_key(PROCEDURE, values.identifier(key, "key"))
            else:
                head = records.find_head(reader, id)
            if head is None or (found := records.find_version(reader, head, version)) is None:
                return None
            return records.load_versions(reader, head, [found])[0]

    def versions(self, id: str) -> builtins.list[Procedure]:
        """Every version, oldest first. Empty if there is no such procedure."""
        with self._space.read() as reader:
            if (head := records.find_head(reader, id)) is None:
                return []
            rows = reader.scan(Selection(kind=VERSION.name, parent=id))
            ordered = sorted(rows, key=lambda row: row.body["version"])
            return records.load_versions(reader, head, ordered)

    def list(
        self,
        *,
        author: str | None = None,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Procedure]:
        """The latest version of each. `after` is the last id of the page before."""
        selection = _page(PROCEDURE.name, after, newest_first)
        accepts, limit = _selecting(author, where), values.optional_integer(limit, "limit")
        with self._space.read() as reader:
            heads = reader.scan(selection, accept=lambda head: accepts(head.metadata), limit=limit)
            return records.load_latest(reader, builtins.list(heads))

    def search(
        self, request: str, *, k: int = 5, author: str | None = None, where: Where | None = None
    ) -> builtins.list[Match]:
        """The k procedures whose requests mean most nearly the same, best first.

        `author` admits those of which that person wrote any version.
        """
        found = search(
            self._space,
            records.checked_request(request),
            kinds=[PROCEDURE],
            k=k,
            accepts=None if author is None and where is None else _selecting(author, where),
            by_similarity=True,
        )
        with self._space.read() as reader:
            heads = reader.get_many([one.row.id for one in found])
            rankings = [one.ranked for one in found if one.row.id in heads]
            procedures = records.load_latest(reader, [heads[one.item_id] for one in rankings])
        return [
            Match(
                procedure=procedure,
                score=ranked.score,
                same_request=same_request(request, procedure.request),
            )
            for procedure, ranked in zip(procedures, rankings, strict=True)
        ]

    def delete(self, id: str) -> bool:
        """Remove a procedure with its versions and ratings, if there is one. Its runs stay."""
        with self._space.write() as batch:
            head = records.find_head(batch, id)
            return head is not None and batch.remove([head]) > 0

    def prune(self, *, unused_days: float) -> int:
        """Delete the procedures that nobody has run or revised for so long, and count them."""
        idle = values.number(unused_days, "unused_days", 0) * _SECONDS_A_DAY
        with self._space.write() as batch:
            heads = builtins.list(batch.scan(Selection(kind=PROCEDURE.name)))
            return batch.remove_all(
                head
                for head, procedure in zip(heads, records.load_latest(batch, heads), strict=True)
                if all(
                    (batch.now - at).total_seconds() >= idle
                    for at in (procedure.created_at, procedure.last_used)
                    if at
                )
            )

    def run(
        self,
        id: str,
        *args: object,
        version: int | None = None,
        by: str | None = None,
        source: str | None = None,
    ) -> Run:
        """Call the entry in the sandbox and record the run. A failure is returned, not raised."""
        by, source = values.optional_identifier(by, "by"), values.optional_string(source, "source")
        (head, chosen), at = self._version(id, version), values.now()
        if problem := chosen.body["problem"]:
            outcome = Outcome(error=problem)
        else:
            outcome = self._sandbox.run(chosen.body["code"], chosen.body["entry"], args)
        number, metadata = chosen.body["version"], head.metadata["given"]
        drafts = [run_draft(id, number, outcome, by=by, source=source, at=at, metadata=metadata)]
        with self._space.write() as batch:
            if records.find_head(batch, id):  # It may have been deleted while it ran.
                [tally] = Tally.read(batch, [id])
                tally.runs += 1
                tally.use(at)
                drafts.append(tally.draft())
            return load_run(batch.put_many(drafts)[0])

    def runs(
        self,
        id: str | None = None,
        *,
        status: str | None = None,
        by: str | None = None,
        since: When | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Run]:
        """The runs of one procedure or of all, in the order in which they were recorded."""
        parent, since = values.optional_identifier(id, "id"), values.optional_moment(since, "since")
        by = values.optional_identifier(by, "by")
        selection = _page(RUN.name, after, newest_first, parent=parent, name=by, since=since)
        wanted = None if status is None else checked_status(status)
        with self._space.read() as reader:
            rows = reader.scan(
                selection,
                accept=lambda row: wanted in (None, row.body["status"]),
                limit=values.optional_integer(limit, "limit"),
            )
            return [load_run(row) for row in rows]

    def rate(
        self,
        id: str,
        stars: int,
        *,
        version: int | None = None,
        feedback: str | None = None,
        by: str | None = None,
    ) -> Procedure:
        """Give a version 1 to 5 stars, and return it. This replaces `by`'s earlier rating of it."""
        stars = checked_stars(stars)
        with self._space.write() as batch:
            head = records.require_head(batch, id)
            rated = records.require_version(batch, head, version)
            number = rated.body["version"]
            rating = Rating(version=number, stars=stars, feedback=feedback, by=by, at=batch.now)
            put_rating(batch, id, rating)
            return records.load_versions(batch, head, [rated])[0]

    def ratings(self, id: str) -> builtins.list[Rating]:
        """The stars and feedback given to any of its versions, oldest first."""
        selection = Selection(kind=RATING.name, parent=values.identifier(id, "id"))
        with self._space.read() as reader:
            return sorted(map(load_rating, reader.scan(selection)), key=lambda rating: rating.at)

    def report(
        self, *, since: When | None = None, until: When | None = None, where: Where | None = None
    ) -> Report:
        """Sum up the runs of all procedures, or of those whose metadata `where` selects."""
        selection = Selection(
            kind=RUN.name,
            since=values.optional_moment(since, "since"),
            until=values.optional_end(until, "until"),
        )
        matches = filters.predicate(where)
        with self._space.read() as reader:
            head_of = functools.cache(lambda id: reader.get(id, PROCEDURE))

            def is_selected(run: Row) -> bool:
                head = matches and head_of(run.parent)
                return not matches or matches(head.metadata["given"] if head else run.metadata)

            return report_on(map(load_run, reader.scan(selection, accept=is_selected)))

    asave = twin(save)
    arevise = twin(revise)
    aupdate = twin(update)
    aget = twin(get)
    aversions = twin(versions)
    alist = twin(list)
    asearch = twin(search)
    adelete = twin(delete)
    aprune = twin(prune)
    arun = twin(run)
    aruns = twin(runs)
    arate = twin(rate)
    aratings = twin(ratings)
    areport = twin(report)

    def _version(self, id: str, number: int | None) -> tuple[Row, Row]:
        with self._space.read() as reader:
            head = records.require_head(reader, id)
            return head, records.require_version(reader, head, number)


def _page(kind: str, after: str | None, newest_first: bool, **selected: Any) -> Selection:
    return Selection(
        kind=kind,
        after=values.optional_identifier(after, "after"),
        newest_first=values.flag(newest_first, "newest_first"),
        **selected,
    )


def _selecting(author: str | None, where: Where | None) -> Predicate:
    """A test of a head's metadata."""
    author, matches = values.optional_identifier(author, "author"), filters.predicate(where)
    return lambda labels: (
        (author is None or author in labels["authors"])
        and (matches is None or matches(labels["given"]))
    )
