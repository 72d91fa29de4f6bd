"""An agent framework's sessions: a log of opaque events, and state in three scopes.

They are stored in the user's space that is named after the app. App-wide state has its own owner.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from operator import attrgetter

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import Conflict, NotFound
from wellkept.framework_state.transcripts import Step, Transcript
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space, Store
from wellkept.storage.digests import indexable
from wellkept.storage.owners import SOLE_SPACE, Owner, name_of
from wellkept.storage.queries import items, spaces
from wellkept.storage.rows import Row, Selection

_STATE_KEY = "state"


class SessionExists(Conflict):
    """A session with that id is there already."""


class SessionStale(Conflict):
    """Someone else has written to the session since the caller read it."""


@dataclass(frozen=True, kw_only=True)
class State:
    """The values of a session, of its user and of its app, or changes to those values."""

    session: JsonObject = field(default_factory=dict)
    user: JsonObject = field(default_factory=dict)
    app: JsonObject = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    id: str
    user: str
    state: State
    #: Seconds since 1970, exactly as the framework gave them.
    updated: float
    #: Changes with every event, whatever the clocks say.
    revision: str
    events: Sequence[JsonObject] = ()


@dataclass(frozen=True, kw_only=True)
class NewEvent:
    """An event to append. Its body has an `id` and a `timestamp`."""

    body: JsonObject
    changes: State
    #: Given if the event undoes earlier ones.
    rewind: Step | None = None


def _events_of(session: str) -> Selection:
    return Selection(kind=EVENT.name, parent=session)


def _remove_events(batch: Batch, sessions: list[Row]) -> None:
    for session in sessions:
        batch.remove_all(batch.scan(_events_of(str(session.key))))


SESSION = Kind("session", Item, on_removed=_remove_events)
EVENT = Kind("session_event", Item)
SHARED_STATE = Kind("session_state", Item)


class Sessions:
    """One user's sessions with one app."""

    def __init__(self, store: Store, app: str, user: str) -> None:
        self._app = Owner.APP.named(app)
        self._space = Space(store, Owner.USER.named(user), app)

    def create(self, id: str, state: State, now: float) -> Snapshot:
        id = values.identifier(id, "session_id")
        with self._write(id, [state]) as (batch, of_app):
            if batch.by_key(SESSION, id):
                raise SessionExists(f"Session with id {id} already exists.")
            _update_shared_state(batch, of_app, [state])
            body = {"state": state.session, "updated": now, "events": 0}
            return _snapshot(batch.put(Draft(SESSION, body, key=id)), batch, of_app)

    def get(self, id: str, *, last: int | None, since: float | None) -> Snapshot | None:
        """Return a session with all its events, or the last few since a time, oldest first."""
        id, last = values.identifier(id, "session_id"), values.optional_integer(last, "last")
        with self._space.read() as reader:
            of_app = Reader(reader.tx.as_owner(self._app), SOLE_SPACE)
            _want_shared_state(reader, of_app)
            at_most = last if since is None else None
            asked = items.bodies(reader.tx, reader.space, EVENT.name, id, reader.now, at_most)
            if (row := reader.by_key(SESSION, id)) is None:
                return None
            events = asked()
            if since is not None:
                events = list(deque((e for e in events if e["timestamp"] >= since), maxlen=last))
            return _snapshot(row, reader, of_app, events)

    def user_state(self) -> JsonObject:
        with self._space.read() as reader:
            return _shared_state(reader)

    def delete(self, id: str) -> None:
        id = values.identifier(id, "session_id")
        with self._space.write() as batch:
            batch.want_scan(_events_of(id))
            if row := batch.by_key(SESSION, id):
                batch.remove_all(chain(batch.scan(_events_of(id)), [row]))

    def append(
        self, id: str, events: Sequence[NewEvent], *, revision: str | None, updated: float
    ) -> tuple[list[NewEvent], str]:
        """Store events, all or none. Returns those that were not repeats, and the new revision.

        Raises SessionStale unless `revision` or, lacking one, `updated` is the session's latest.
        """
        id = values.identifier(id, "session_id")
        transcript = Transcript(self._space, id)
        drafts = [Draft(EVENT, e.body, key=indexable(e.body["id"]), parent=id) for e in events]
        with self._write(id, [event.changes for event in events]) as (batch, of_app):
            batch.want_to_put(drafts)
            if any(event.rewind for event in events):
                transcript.want_for_rewinds(batch)
            if (row := batch.by_key(SESSION, id)) is None:
                raise NotFound(f"Session {id} not found.")
            is_current = revision == _revision(row) if revision else updated >= row.body["updated"]
            if not is_current:
                raise SessionStale(
                    f"Session {id} is stale: it has been changed since it was read. Get it again."
                )
            if not (indexes := _new_event_indexes(batch, id, drafts)):
                return [], _revision(row)
            new = [events[index] for index in indexes]
            _update_shared_state(batch, of_app, [event.changes for event in new])
            transcript.follow_rewinds(batch, [e.rewind for e in new if e.rewind])
            session = Draft.of(
                row,
                state=_merged(row.body["state"], *(event.changes.session for event in new)),
                updated=new[-1].body["timestamp"],
                events=row.body["events"] + len(new),
            )
            return new, _revision(batch.put_many([session, *(drafts[p] for p in indexes)])[0])

    @contextmanager
    def _write(self, id: str, changes: Sequence[State]) -> Iterator[tuple[Batch, Reader]]:
        """Open a batch for a session, with a reader of its app's state.

        That reader is a batch too if the app's state is to change.
        """
        with self._space.write() as batch, ExitStack() as stack:
            tx = batch.tx.as_owner(self._app)
            of_app = Reader(tx, SOLE_SPACE)
            # Every user shares the app's lock, so take it last, and only when it is needed.
            if any(change.app for change in changes):
                of_app = stack.enter_context(Batch(tx, SOLE_SPACE))
            batch.want_keys(SESSION, [id])
            _want_shared_state(batch, of_app)
            yield batch, of_app


def list_sessions(store: Store, app: str, user: str | None) -> list[Snapshot]:
    """Return one user's sessions with an app, or everyone's, without their events."""
    app_owner, selection = Owner.APP.named(app), Selection(kind=SESSION.name)
    if user is None:
        with store.storage.administer() as tx:
            owners = [o for o, name in spaces.every_space(tx) if name == app and Owner.USER.tags(o)]
    else:
        owners = [Owner.USER.named(user)]
    of_app, *readers = store.readers([(app_owner, SOLE_SPACE), *((o, app) for o in owners)])
    _want_shared_state(of_app, *readers)
    for reader in readers:
        reader.want_scan(selection)
    found = [_snapshot(row, reader, of_app) for reader in readers for row in reader.scan(selection)]
    return sorted(found, key=attrgetter("updated", "user", "id"))


def _snapshot(
    session: Row, of_user: Reader, of_app: Reader, events: Sequence[JsonObject] = ()
) -> Snapshot:
    return Snapshot(
        id=str(session.key),
        user=name_of(str(of_user.tx.owner)),
        state=State(
            session=session.body["state"], user=_shared_state(of_user), app=_shared_state(of_app)
        ),
        updated=session.body["updated"],
        revision=_revision(session),
        events=events,
    )


def _revision(session: Row) -> str:
    return f"{session.id}:{session.body['events']}"


def _merged(*states: JsonObject) -> JsonObject:
    return {key: value for state in states for key, value in state.items()}


def _new_event_indexes(batch: Batch, session: str, drafts: Sequence[Draft]) -> list[int]:
    """Find the events that aren't stored yet. Raise if one would overwrite a different event."""
    stored = batch.by_keys(EVENT, [str(draft.key) for draft in drafts], session)
    known, indexes = {key: row.body_json for key, row in stored.items()}, []
    for index, draft in enumerate(drafts):
        if (key := str(draft.key)) not in known:
            known[key] = draft.body_json
            indexes.append(index)
        elif known[key] != draft.body_json:
            raise Conflict(f"Session {session} already has another event with the id {key!r}")
    return indexes


def _shared_state(reader: Reader) -> JsonObject:
    row = reader.by_key(SHARED_STATE, _STATE_KEY)
    return row.body if row else {}


def _want_shared_state(*readers: Reader) -> None:
    for reader in readers:
        reader.want_keys(SHARED_STATE, [_STATE_KEY])


def _update_shared_state(of_user: Batch, of_app: Reader, changes: Sequence[State]) -> None:
    for scope, batch in ("user", of_user), ("app", of_app):
        changed = _merged(*(getattr(change, scope) for change in changes))
        if changed and isinstance(batch, Batch):
            batch.put(Draft(SHARED_STATE, _shared_state(batch) | changed, key=_STATE_KEY))
