"""Opening a connection to a SQLite file, also where it can only be read."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from wellkept import limits
from wellkept.common import forks

Opened = TypeVar("Opened", bound=sqlite3.Connection)

MEMORY = ":memory:"

_creating = forks.Lock()


class Fingerprint(NamedTuple):
    inode: int
    size: int
    written_ns: int


class Connection(sqlite3.Connection):
    _busy_timeout: float | None = None

    def set_busy_timeout(self, seconds: float) -> None:
        """Set how long a statement waits for a lock. SQLite compiles this pragma every time."""
        if seconds != self._busy_timeout:
            self._busy_timeout = None  # In case Ctrl+C strikes before the new one is noted.
            self.execute(f"PRAGMA busy_timeout = {int(seconds * 1000)}")
            self._busy_timeout = seconds


class ReadOnly(Connection):
    """It may hold no lock, so it serves one transaction, whose reader must check `is_outdated`."""

    #: The file and its fingerprint, where no lock protects the read.
    unlocked: tuple[Path, object] | None = None

    def is_outdated(self) -> bool:
        return bool(self.unlocked and fingerprint(self.unlocked[0]) != self.unlocked[1])


def companion(path: Path, name: str) -> Path:
    return Path(f"{path}-{name}")


def fingerprint(path: Path | str) -> Fingerprint | None:
    """Returns a value that changes whenever the file is written, or None if it is missing."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return Fingerprint(status.st_ino, status.st_size, status.st_mtime_ns)


def create_private(path: Path) -> None:
    """Create the file with mode 0600 if it is missing. SQLite gives -wal and -shm the same mode."""
    # Closing a file drops this process's locks on it, so no other thread may connect meanwhile.
    # SQLite will report whatever keeps the file from being made.
    with _creating, suppress(OSError):
        path.touch(0o600, exist_ok=False)


def is_writable(path: Path) -> bool:
    has_log = fingerprint(companion(path, "wal")) is not None
    return os.access(path, os.W_OK) and (has_log or os.access(path.parent, os.W_OK))


def connect(path: Path | None) -> Connection:
    """Open a file that exists, or a new database in memory."""
    connection = _open(f"{path.as_uri()}?mode=rw" if path else MEMORY, Connection)
    try:
        # macOS only reaches the disk with fullfsync; other systems ignore it.
        for pragma in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
    except BaseException:
        connection.close()
        raise
    return connection


def connect_read_only(path: Path) -> ReadOnly:
    """Open a file without making a -wal or a -shm, which could be neither used nor removed."""
    before = fingerprint(path)
    if fingerprint(companion(path, "wal")) is None:
        connection = connect_without_log(path)
    elif fingerprint(companion(path, "shm")) is not None:
        return _open(f"{path.as_uri()}?mode=ro", ReadOnly)
    else:  # This keeps the log's index in memory.
        vfs = "win32-none" if os.name == "nt" else "unix-none"
        connection = _open(f"{path.as_uri()}?mode=ro&vfs={vfs}", ReadOnly)
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    connection.unlocked = path, before
    return connection


def connect_without_log(path: Path) -> ReadOnly:
    return _open(f"{path.as_uri()}?mode=ro&immutable=1", ReadOnly)


def _open(uri: str, factory: type[Opened]) -> Opened:
    with _creating:
        return sqlite3.connect(
            uri,
            timeout=limits.LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=factory,
            uri=True,
        )
