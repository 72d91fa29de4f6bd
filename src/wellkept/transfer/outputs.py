"""Writing a file for a user, so that it is whole or not there at all."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from wellkept import limits
from wellkept.common.cancellation import committing
from wellkept.errors import InvalidInput, Unavailable
from wellkept.storage import files
from wellkept.storage.base import Storage
from wellkept.transfer.paths import STANDARD_STREAM


class FileType(NamedTuple):
    """What is being written. It may only replace an earlier file of the same type."""

    name: str
    recognises: Callable[[Path], bool]


def starts_with(pattern: bytes) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(limits.KIB), re.DOTALL) is not None

    return recognises


@contextmanager
def open_output(storage: Storage, path: Path, type: FileType) -> Iterator[IO[bytes]]:
    """Open standard output, a pipe, or a file that is written whole or not at all."""
    with _writing(path):
        if str(path) == STANDARD_STREAM:
            yield sys.stdout.buffer
        elif path.is_fifo() or path.is_char_device():
            with path.open("wb") as file:
                yield file
        else:
            with replacing(storage, path, type) as partial, partial.open("wb") as file:
                yield file


@contextmanager
def replacing(storage: Storage, path: Path, type: FileType) -> Iterator[Path]:
    """Yield a private temporary file, and move it to the path once it is written and synced."""
    with _writing(path):
        path = Path(os.path.realpath(path))
        _check_replaceable(storage, path, type)
        descriptor, name = tempfile.mkstemp(".partial", ".wellkept-", path.parent)
        try:
            with os.fdopen(descriptor, "wb"):
                yield Path(name)
                os.fsync(descriptor)
            _check_replaceable(storage, path, type)  # Again, since writing may have taken long.
            with committing():
                Path(name).replace(path)
        except BaseException:
            Path(name).unlink(missing_ok=True)
            raise
        _sync_folder(path.parent)


def _check_replaceable(storage: Storage, path: Path, type: FileType) -> None:
    files.check_not_in_use(storage, path)
    if not path.exists():
        return
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file. Name the file to write.")
    if path.stat().st_size and not type.recognises(path):
        raise InvalidInput(
            f"{path} exists, and is not {type.name}. It was left untouched. "
            "Name another file, or remove this one first."
        )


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
