"""This process's connections to one SQLite database."""

import os
import sqlite3
import threading
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from wellkept.common import forks
from wellkept.common.slots import Slots
from wellkept.errors import Unavailable
from wellkept.storage.sqlite import descriptors, opening
from wellkept.storage.sqlite.replacement import Watch

_MOST_IDLE = 8


class Connections(forks.ProcessLocal):
    _idle: list[opening.Connection]
    #: By holder. None stands for one that is being opened.
    _lent: dict[object, opening.Connection | None]
    _watch: Watch | None

    def __init__(self, path: Path | None) -> None:
        """With no path, the store lives in one connection, which threads take turns to use."""
        self.path = path
        self.identity = path or object()
        self._memory = None if path else opening.connect(None)
        super().__init__()

    def take(self, holder: object) -> opening.Connection:
        """Lend a connection to whichever file is at the path now."""
        if self.path is None:
            assert self._memory
            return self._memory
        with self._lock:
            if self._watch and (self._watch.is_replaced() or self._watch.is_in_doubt):
                self._close_all()
                if self._watch and self._watch.is_replaced():
                    raise Unavailable(
                        f"{self.path} was replaced while in use. Nothing was changed; try again."
                    )
            if self._idle:
                # No calls here, after which Ctrl+C could strike and leave it open but untracked.
                self._lent[holder] = connection = self._idle[-1]
                del self._idle[-1]
                return connection
            self._lent[holder] = None
            if is_writable := opening.is_writable(self.path):
                self._watch = self._watch or Watch(self.path)
        connect = opening.connect if is_writable else opening.connect_read_only
        self._lent[holder] = connection = connect(self.path)
        return connection

    def give_back(self, holder: object) -> None:
        """Take back what the holder has, if anything, and undo what it has not committed."""
        if self._memory and self.turn.is_held_by(holder):
            self._memory.rollback()
        if connection := self._lent.get(holder):
            try:
                connection.rollback()
                is_reusable = not isinstance(connection, opening.ReadOnly)
            except sqlite3.Error:
                is_reusable = False
            if not is_reusable or len(self._idle) >= _MOST_IDLE:
                connection.close()
                connection = None
        with self._lock:
            if connection:
                self._idle += [connection]
            self._lent.pop(holder, None)

    def is_replaced(self) -> bool:
        """Whether the connections that are lent belong to a file that is no longer at the path."""
        with self._lock:
            return bool(self._watch and self._watch.is_replaced())

    def close(self) -> None:
        """Close every connection, unless one is in use. More can be opened later."""
        with self._lock:
            self._close_all()

    def __del__(self) -> None:
        self.close()
        if self._memory:
            self._memory.close()

    def _close_all(self) -> None:
        if self._lent:
            return
        if self._watch:
            with suppress(OSError, sqlite3.Error):
                if self._watch.is_replaced():
                    self._watch.disown_log(next(iter(self._idle), None))
            self._watch.close()
        while self._idle:
            connection = self._idle[-1]
            del self._idle[-1]
            connection.close()
        self._watch = None
        descriptors.close_unneeded()

    def _before_fork(self) -> None:
        # A child that inherits a connection believes that it holds the parent's file locks.
        self.close()

    def _start_afresh(self) -> None:
        #: SQLite's own waiting polls, so writers queue here.
        self.turn = Slots(1)
        self._lock = threading.Lock()
        self._idle, self._lent = [], {}
        self._watch = None


_shared: WeakValueDictionary[Path, Connections] = WeakValueDictionary()
_sharing = forks.Lock()


def connections_to(path: Path | None) -> Connections:
    """All who open one file share its connections, since a replaced file needs them all closed."""
    if path is None:
        return Connections(None)
    path = Path(os.path.realpath(path))
    opening.create_private(path)
    with _sharing:
        return _shared.get(path) or _shared.setdefault(path, Connections(path))
