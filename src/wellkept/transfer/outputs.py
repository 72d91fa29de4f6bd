"""Writing a file for a user, so that it is whole or not there at all."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from wellkept.errors import InvalidInput, Unavailable
from wellkept.storage import sqlite_files
from wellkept.storage.base import Storage
from wellkept.transfer.paths import STANDARD_STREAM


@contextmanager
def open_output(storage: Storage, path: Path) -> Iterator[IO[bytes]]:
    """Standard output, a pipe or a file, but never the database's own."""
    with _writing(path):
        if str(path) == STANDARD_STREAM:
            yield sys.stdout.buffer
        elif path.is_fifo() or path.is_char_device():
            with path.open("wb") as file:
                yield file
        else:
            with replacing(storage, path, by_backup=False) as partial, partial.open("wb") as file:
                yield file


@contextmanager
def replacing(storage: Storage, path: Path, *, by_backup: bool) -> Iterator[Path]:
    """An empty, private file that takes the path's place once it is whole and on the disk."""
    with _writing(path):
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a file. Name the file to write.")
        sqlite_files.check_replaceable(storage, path, by_backup=by_backup)
        path = path.resolve()
        descriptor, name = tempfile.mkstemp(".partial", ".wellkept-", path.parent)
        try:
            yield Path(name)
            os.fsync(descriptor)
        except BaseException:
            Path(name).unlink()
            raise
        finally:
            os.close(descriptor)
        Path(name).replace(path)
        _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    """Make the new name durable too, where the system has a way to."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InvalidInput(f"Can't write {path}: there is no folder {path.parent}.") from None
    except OSError as error:
        raise Unavailable(f"Can't write {path} ({error.strerror}).") from error
