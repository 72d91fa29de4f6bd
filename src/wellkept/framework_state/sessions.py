"""An agent framework's sessions: a log of opaque events, and state in three scopes.

They lie in the user's space that is named after the app. Only the app's own state lies elsewhere.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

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
    """A session's own values, those of its user, and those of its app. Or changes to them."""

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
    """Its body has an `id` and a `timestamp`."""

    body: JsonObject
    changes: State
    #: Given if the event undoes earlier ones.
    rewind: Step | None = None


def _remove_events(batch: Batch, sessions: list[Row]) -> None:
    for session in sessions:
        batch.remove_all(batch.scan(Selection(kind=EVENT.name, parent=str(session.key))))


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
        with self._space.write() as batch:
            if batch.by_key(SESSION, id):
                raise SessionExists(f"Session with id {id} already exists.")
            self._share(batch, [state])
            body = {"state": state.session, "updated": now, "events": 0}
            return self._snapshots(batch, [batch.put(Draft(SESSION, body, key=id))])[0]

    def get(self, id: str, *, last: int | None, since: float | None) -> Snapshot | None:
        """With all its events in the order of their arrival, or the last few since a time."""
        id, last = values.identifier(id, "session_id"), values.optional_integer(last, "last")
        with self._space.read() as reader:
            if (row := reader.by_key(SESSION, id)) is None:
                return None
            at_most = last if since is None else None
            events = items.bodies(reader.tx, reader.space, EVENT.name, id, reader.now, at_most)()
            if since is not None:
                events = list(deque((e for e in events if e["timestamp"] >= since), maxlen=last))
            return self._snapshots(reader, [row], events)[0]

    def all(self) -> list[Snapshot]:
        """Without their events."""
        with self._space.read() as reader:
            return self._snapshots(reader, list(reader.scan(Selection(kind=SESSION.name))))

    def user_state(self) -> JsonObject:
        with self._space.read() as reader:
            return _shared_state(reader)

    def delete(self, id: str) -> None:
        with self._space.write() as batch:
            batch.remove(batch.by_keys(SESSION, [values.identifier(id, "session_id")]).values())

    def append(
        self, id: str, events: Sequence[NewEvent], *, revision: str | None, updated: float
    ) -> tuple[list[NewEvent], str]:
        """Store all or none. Returns those that were not repeats, and the new revision.

        The caller shows what it has read by its `revision` or, lacking one, its `updated`.
        """
        id = values.identifier(id, "session_id")
        drafts = [Draft(EVENT, e.body, key=indexable(e.body["id"]), parent=id) for e in events]
        with self._space.write() as batch:
            if (row := batch.by_key(SESSION, id)) is None:
                raise NotFound(f"Session {id} not found.")
            is_current = revision == _revision(row) if revision else updated >= row.body["updated"]
            if not is_current:
                raise SessionStale(
                    f"Session {id} is stale: it has been changed since it was read. Get it again."
                )
            if not (places := _unrepeated(batch, id, drafts)):
                return [], _revision(row)
            new = [events[place] for place in places]
            self._share(batch, [event.changes for event in new])
            Transcript(self._space, id).follow_rewinds(batch, [e.rewind for e in new if e.rewind])
            session = Draft.of(
                row,
                state=_merged(row.body["state"], *(event.changes.session for event in new)),
                updated=new[-1].body["timestamp"],
                events=row.body["events"] + len(new),
            )
            return new, _revision(batch.put_many([session, *(drafts[p] for p in places)])[0])

    def _share(self, batch: Batch, changes: Sequence[State]) -> None:
        if user := _merged(*(change.user for change in changes)):
            _change_shared_state(batch, user)
        if app := _merged(*(change.app for change in changes)):
            # Always after the user's lock, and only if need be, since all users wait for this one.
            with Batch(batch.tx.as_owner(self._app), SOLE_SPACE) as of_app:
                _change_shared_state(of_app, app)

    def _snapshots(
        self, reader: Reader, rows: Sequence[Row], events: Sequence[JsonObject] = ()
    ) -> list[Snapshot]:
        user = _shared_state(reader)
        app = _shared_state(Reader(reader.tx.as_owner(self._app), SOLE_SPACE))
        return [
            Snapshot(
                id=str(row.key),
                user=name_of(self._space.owner),
                state=State(session=row.body["state"], user=user, app=app),
                updated=row.body["updated"],
                revision=_revision(row),
                events=events,
            )
            for row in rows
        ]


def users_of(store: Store, app: str) -> list[str]:
    """Everyone who may have a session with the app."""
    app = values.identifier(app, "app")
    with store.storage.administer() as tx:
        found = spaces.every_space(tx)
    return [name_of(owner) for owner, space in found if space == app and Owner.USER.tags(owner)]


def _revision(session: Row) -> str:
    return f"{session.id}:{session.body['events']}"


def _merged(*states: JsonObject) -> JsonObject:
    return {key: value for state in states for key, value in state.items()}


def _unrepeated(batch: Batch, session: str, drafts: Sequence[Draft]) -> list[int]:
    """The places of the events that aren't stored yet. An event is never overwritten."""
    stored = batch.by_keys(EVENT, [str(draft.key) for draft in drafts], session)
    known, places = {key: row.body_json for key, row in stored.items()}, []
    for place, draft in enumerate(drafts):
        if (key := str(draft.key)) not in known:
            known[key] = draft.body_json
            places.append(place)
        elif known[key] != draft.body_json:
            raise Conflict(f"Session {session} already has another event with the id {key!r}")
    return places


def _shared_state(reader: Reader) -> JsonObject:
    row = reader.by_key(SHARED_STATE, _STATE_KEY)
    return row.body if row else {}


def _change_shared_state(batch: Batch, changes: JsonObject) -> None:
    batch.put(Draft(SHARED_STATE, _shared_state(batch) | changes, key=_STATE_KEY))
