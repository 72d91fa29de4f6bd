"""Our own descriptors of SQLite files, for writing to them directly.

On POSIX, closing one drops every lock that this process has on the file, those of the program's own
connections too. Another process would then delete the log from under them. So a descriptor stays
open until the file has no log, which SQLite removes with the last connection.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wellkept.storage.sqlite.opening import companion, fingerprint

#: By process, since a child would share its parent's offset, and by path and inode.
_idle: dict[tuple[int, Path, int], int] = {}


@contextmanager
def borrow(path: Path) -> Iterator[int]:
    """Lend a descriptor to the holder of the file's write lock."""
    descriptor = _idle.pop((os.getpid(), path, path.stat().st_ino), None)
    if descriptor is None:
        descriptor = os.open(path, os.O_RDWR | getattr(os, "O_BINARY", 0))
    try:
        yield descriptor
    finally:
        _idle[os.getpid(), path, os.fstat(descriptor).st_ino] = descriptor


def close_unneeded() -> None:
    for key in _idle.copy():
        is_harmless = os.name == "nt" or fingerprint(companion(key[1], "wal")) is None
        if is_harmless and (descriptor := _idle.pop(key, None)) is not None:
            os.close(descriptor)
