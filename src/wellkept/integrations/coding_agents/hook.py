"""Handles one event in a worker thread, which is abandoned if the store takes too long."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from wellkept import limits
from wellkept.api.database import Database, connect, default_store
from wellkept.common import settings
from wellkept.common.sizes import too_large
from wellkept.errors import InvalidInput
from wellkept.integrations.coding_agents.events import STOP, Event, answer_to, read_event
from wellkept.integrations.coding_agents.session import Session
from wellkept.integrations.coding_agents.unsaved import Unsaved
from wellkept.storage.urls import location_of

_POLL_SECONDS = 0.1


@dataclass(kw_only=True)
class Hook:
    db: str | None = None
    user: str = "default"
    space: str | None = None
    also: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._url = self.db or settings.setting("WELLKEPT_URL")
        self._pending: Event | None = None
        self._answer = ""
        self._problem: str | None = "Gave up waiting for the event or the store."

    def run(self, stdin: BinaryIO) -> tuple[str, str | None]:
        """Handle the event on stdin. Returns the answer, which may be empty, and any error."""
        worker = threading.Thread(target=self._work, args=[stdin], daemon=True)
        self._set_deadline(limits.HOOK_WAIT_SECONDS)
        worker.start()
        while worker.is_alive() and time.monotonic() < self._deadline:
            worker.join(_POLL_SECONDS)
        if event := self._pending:
            self._unsaved().keep(event)
        return self._answer, self._problem

    def _unsaved(self) -> Unsaved:
        return Unsaved(location_of(self._url or settings.default_store_path()), self.user)

    def _set_deadline(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def _work(self, stdin: BinaryIO) -> None:
        try:
            if len(data := stdin.read(limits.BODY_BYTES + 1)) > limits.BODY_BYTES:
                raise too_large("The event", limits.BODY_BYTES)
            if event := read_event(data, self.space):
                self._pending = event if event.message else None
                with connect(self._url or default_store()) as db:
                    self._handle(db, event)
            self._problem = None
        except InvalidInput as error:  # Trying again would not help.
            self._pending, self._problem = None, str(error)
        except Exception as error:  # noqa: BLE001 - No error may block the prompt.
            self._problem = str(error) or repr(error)

    def _handle(self, db: Database, event: Event) -> None:
        if event.name == STOP:
            self._set_deadline(limits.HOOK_WAIT_SECONDS)
            self._save_backlog(db)
            self._save(db, event)
        else:
            self._set_deadline(limits.HOOK_RECALL_SECONDS)
            project, person = db.memory(self.user, event.space), db.memory(self.user)
            session = Session(event.session, project, person, list(map(db.shared, self.also)))
            said = event.message and event.message["content"]
            # Answer before writing, since a read doesn't wait for another process's lock.
            recalled = session.recall(said) if said else session.start(event.source)
            self._answer = answer_to(event, recalled)
            self._set_deadline(limits.HOOK_WAIT_SECONDS)
            self._save_backlog(db)
            session.save(event.message)
        self._pending = None

    def _save_backlog(self, db: Database) -> None:
        for event in self._unsaved().take():
            with suppress(InvalidInput):  # Drop it, or it would block those after it.
                self._save(db, event)

    def _save(self, db: Database, event: Event) -> None:
        db.memory(self.user, event.space).conversation(event.session).add(event.message or ())
