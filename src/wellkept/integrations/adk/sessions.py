"""ADK's session service."""

import asyncio
import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from google.adk.errors import StaleSessionError
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event
from google.adk.platform.time import get_time
from google.adk.platform.uuid import new_uuid
from google.adk.sessions import BaseSessionService, Session
from google.adk.sessions import State as Prefixes
from google.adk.sessions._session_util import extract_json_safe_state_delta
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse

from wellkept import limits
from wellkept.api.internals import store_of
from wellkept.common import values
from wellkept.common.cancellation import in_thread, uninterrupted
from wellkept.common.sizes import Allowance
from wellkept.common.telemetry import front_door
from wellkept.errors import NotFound
from wellkept.framework_state.sessions import (
    NewEvent,
    SessionExists,
    Sessions,
    SessionStale,
    Snapshot,
    State,
    list_sessions,
)
from wellkept.framework_state.transcripts import Step
from wellkept.integrations.adk.events import dump_event, load_event, without_temporary
from wellkept.integrations.adk.service import Service

# Appends through one Session object are serialized, or its own writes would make it stale.
_APPEND_LOCKS: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()


@front_door
class WellkeptSessionService(Service, BaseSessionService):
    """Keeps each user's sessions in that user's space, which is named after the app."""

    async def create_session(
        self,
        *,
        app_name: str,
        user_id: str,
        state: dict[str, Any] | None = None,
        session_id: str | None = None,
    ) -> Session:
        id = ("" if session_id is None else _trimmed(session_id)) or new_uuid()
        create = self._sessions(app_name, user_id).create
        with _adk_errors():
            created = await in_thread(create, id, _scoped(state or {}), get_time())
        return _session(app_name, created)

    async def get_session(
        self,
        *,
        app_name: str,
        user_id: str,
        session_id: str,
        config: GetSessionConfig | None = None,
    ) -> Session | None:
        sessions, id = self._sessions(app_name, user_id), _trimmed(session_id)
        wanted = config or GetSessionConfig()

        def load() -> Session | None:
            found = sessions.get(id, last=wanted.num_recent_events, since=wanted.after_timestamp)
            return _session(app_name, found) if found else None

        return await in_thread(load) if id else None

    async def list_sessions(
        self, *, app_name: str, user_id: str | None = None
    ) -> ListSessionsResponse:
        def load() -> list[Session]:
            found = list_sessions(store_of(self._memories.db), app_name, user_id)
            return [_session(app_name, one) for one in found]

        return ListSessionsResponse(sessions=await in_thread(load))

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """Delete a session. What was saved to memory stays, as with ADK's own services."""
        if id := _trimmed(session_id):
            await in_thread(self._sessions(app_name, user_id).delete, id)

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        return await in_thread(self._sessions(app_name, user_id).user_state)

    async def append_event(self, session: Session, event: Event) -> Event:
        await self.append_events(session, [event])
        return event

    async def append_events(self, session: Session, events: list[Event]) -> list[Event]:
        if complete := [event for event in events if not event.partial]:
            # The session object must be updated after the write, even if the caller is cancelled.
            await uninterrupted(self._append(session, complete))
        return list(events)

    async def _append(self, session: Session, events: list[Event]) -> None:
        new_events = [
            NewEvent(body=dump_event(e), changes=_scoped(e.actions.state_delta), rewind=_rewind(e))
            for e in events
        ]
        async with _APPEND_LOCKS.setdefault(id(session), asyncio.Lock()):
            with _adk_errors():
                stored, session._storage_update_marker = await in_thread(
                    self._sessions(session.app_name, session.user_id).append,
                    session.id,
                    new_events,
                    revision=getattr(session, "_storage_update_marker", None),
                    updated=session.last_update_time,
                )
            by_id = {event.id: event for event in events}
            for event in (by_id[new.body["id"]] for new in stored):
                await BaseSessionService.append_event(self, session, event)
                session.last_update_time = event.timestamp

    def _sessions(self, app_name: str, user_id: str) -> Sessions:
        return Sessions(store_of(self._memories.db), app_name, user_id)


@contextmanager
def _adk_errors() -> Iterator[None]:
    try:
        yield
    except SessionExists as error:
        raise AlreadyExistsError(str(error)) from None
    except SessionStale as error:
        raise StaleSessionError(str(error)) from None
    except NotFound as error:
        raise SessionNotFoundError(str(error)) from None


def _rewind(event: Event) -> Step | None:
    undone = event.actions.rewind_before_invocation_id
    return Step(id=event.id, invocation=event.invocation_id, rewinds=undone) if undone else None


def _trimmed(session_id: object) -> str:
    return values.string(session_id, "session_id").strip()


def _scoped(state: dict[str, Any]) -> State:
    """Split state into its app, user and session scopes, dropping `temp:` keys."""
    if not state:
        return State()
    persistent = without_temporary(state)
    Allowance("state", limits.ITEM_BYTES).spend(persistent)  # Before ADK serializes all of it.
    scopes = extract_json_safe_state_delta(persistent)
    return State(**{scope: values.json_object(part, "state") for scope, part in scopes.items()})


def _session(app_name: str, snapshot: Snapshot) -> Session:
    state = snapshot.state
    shared = {
        **{Prefixes.APP_PREFIX + key: value for key, value in state.app.items()},
        **{Prefixes.USER_PREFIX + key: value for key, value in state.user.items()},
    }
    session = Session(
        id=snapshot.id,
        app_name=app_name,
        user_id=snapshot.user,
        state=state.session | copy.deepcopy(shared),
        last_update_time=snapshot.updated,
    )
    session.events = [load_event(body) for body in snapshot.events]
    session._storage_update_marker = snapshot.revision
    return session
