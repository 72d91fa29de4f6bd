"""Finding the sources at a path, which may be a file, a folder, an archive or a pipe."""

import gzip
import io
import os
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from wellkept import limits
from wellkept.common import values
from wellkept.errors import InvalidInput, LimitExceeded
from wellkept.storage.files import is_in_use
from wellkept.transfer.parsing import chat_exports
from wellkept.transfer.parsing.sources import Source, reading
from wellkept.transfer.paths import STANDARD_STREAM

_NO_FILE = "link to a folder, broken link or special file"
_OFFICE_PARTS = {"[Content_Types].xml", "mimetype"}


@contextmanager
def open_sources(path: Path, encoding: str | None) -> Iterator[list[Source]]:
    with ExitStack() as stack:
        with reading(f"{path}: "):
            found = _in_folder(path, stack) if path.is_dir() else _in_file(path, stack)
        for source in found:
            source.given_encoding = encoding
        yield found


def _on_disk(path: Path, label: str, name: str, address: str | None) -> Source:
    opener = cast(Callable[[], IO[bytes]], partial(path.open, "rb"))
    return Source(
        label, PurePosixPath(values.printable(name)), path.stat().st_size, address, opener
    )


def _in_file(path: Path, stack: ExitStack) -> list[Source]:
    label, name = str(path), path.name
    if is_in_use(path):
        raise InvalidInput(f"{path} is a database that is in use. Export it, and import that.")
    address = str(path.resolve()) if path.is_file() else None
    if label == STANDARD_STREAM:
        label = name = "stdin"
        path = _spooled(sys.stdin.buffer, stack)
    elif not path.is_file():
        path = _spooled(stack.enter_context(path.open("rb")), stack)
    with path.open("rb") as stream:
        signature = stream.read(4)
    if signature in (b"PK\3\4", b"PK\5\6") and not _is_word_document(path):
        return _Archives(label, stack).open(_on_disk(path, label, "", address))
    if signature.startswith(b"\x1f\x8b"):
        check = partial(_check_expansion, label, path.stat().st_size)
        with gzip.open(path) as unpacked:
            path = _spooled(cast(IO[bytes], unpacked), stack, check)
        name = name.removesuffix(".gz") or name
    return [_on_disk(path, label, name, address)]


def _is_word_document(path: Path) -> bool:
    with suppress(ValueError), zipfile.ZipFile(path) as package:
        return any(name.startswith("word/document") for name in package.namelist())
    return False


def _spooled(
    stream: IO[bytes], stack: ExitStack, check_size: Callable[[int], None] | None = None
) -> Path:
    path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "input"
    with path.open("wb") as copy:
        while block := stream.read(limits.MIB):
            copy.write(block)
            if check_size:
                check_size(copy.tell())
    return path


def _in_folder(folder: Path, stack: ExitStack) -> list[Source]:
    def fail(error: OSError) -> None:
        raise error

    found, root = [], folder.resolve()
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not _is_hidden(name))
        linked = [name for name in folders if Path(parent, name).is_symlink()]
        for path in (Path(parent, name) for name in sorted(names + linked) if not _is_hidden(name)):
            name = path.relative_to(folder).as_posix()
            if path.is_file() and not is_in_use(path):
                found.append(_on_disk(path, str(path), name, str(root / name)))
                found[-1].folder = root
            else:
                reason = "database in use" if path.is_file() else _NO_FILE
                found.append(
                    Source(str(path), PurePosixPath(name), 0, None, io.BytesIO, left_out=reason)
                )
    chat_exports.mark_portal_files(found)
    chat_exports.mark_files(found, is_an_archive=False)
    opened = []
    for source in found:
        is_wanted = chat_exports.packs_chats(source) and not source.left_out
        opened += _Archives(source.label, stack).open_found(source) if is_wanted else [source]
    return opened


class _Archives:
    """Opens a ZIP and the ZIPs within it, which all count against the limit of the outermost."""

    def __init__(self, label: str, stack: ExitStack) -> None:
        self._label, self._stack = label, stack
        self._packed = self._expanded = 0

    def open(self, archive: Source, depth: int = 1) -> list[Source]:
        if depth > limits.ARCHIVE_DEPTH:
            raise LimitExceeded(
                f"{self._label} has archives nested past the limit of {limits.ARCHIVE_DEPTH}"
            )
        found, packed = self._members(archive, is_on_disk=depth == 1)
        chat_exports.mark_portal_files(found)
        chat_exports.mark_files(found, is_an_archive=True)
        if depth == 1:
            self._packed = min(packed, archive.size)
        # zipfile never yields more than the size that a member declares.
        self._expanded += sum(source.size for source in found if not source.left_out)
        _check_expansion(self._label, self._packed, self._expanded)
        opened, packs_an_export = [], False
        for source in found:
            if source.suffix == ".zip" and not source.left_out:
                opened += (within := self.open_found(source, depth + 1))
                packs_an_export |= chat_exports.holds_chats(within)
            else:
                opened.append(source)
        if packs_an_export:
            chat_exports.keep_only_exports(opened)
        return opened

    def open_found(self, archive: Source, depth: int = 1) -> list[Source]:
        """Open an archive within a folder or another archive, and skip it if it is unreadable."""
        try:
            with reading():
                return self.open(archive, depth)
        except LimitExceeded:
            raise
        except InvalidInput:
            archive.left_out = "archive that can't be read"
            return [archive]

    def _members(self, source: Source, is_on_disk: bool) -> tuple[list[Source], int]:
        """The files in an archive, and their packed size."""
        stream = self._stack.enter_context(source.open_bytes())
        if not is_on_disk:  # Every seek within a packed member would unpack it from its start.
            stream = self._stack.enter_context(_spooled(stream, self._stack).open("rb"))
        try:
            archive = self._stack.enter_context(zipfile.ZipFile(stream))
        except ValueError as error:
            raise zipfile.BadZipFile(error) from error
        if _OFFICE_PARTS.intersection(archive.namelist()):
            raise InvalidInput(
                f"{source.label} is an office document. Save it as CSV, PDF, DOCX or text."
            )
        found, packed = [], 0
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = PurePosixPath(member.filename)
            if name.name and not member.is_dir() and not any(map(_is_hidden, name.parts)):
                opener = partial(_open_member, archive, member)
                label, within = (
                    f"{source.label}/{name}",
                    source.address and f"{source.address}/{name}",
                )
                found.append(Source(label, source.name / name, member.file_size, within, opener))
                packed += member.compress_size
        return found, packed


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # Python expands the other methods without a bound on what one read takes in memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInput("this kind of compression is not read. Unpack the archive first")
    try:
        return archive.open(member)
    except ValueError as error:
        raise zipfile.BadZipFile(error) from error


def _check_expansion(label: str, packed: int, expanded: int) -> None:
    limit = min(limits.ARCHIVE_BYTES, max(limits.ARCHIVE_FREE_BYTES, packed * limits.ARCHIVE_RATIO))
    if expanded > limit:
        raise LimitExceeded(
            f"{label} expands past the limit of {limit:,} bytes for an archive of its size. "
            "If you trust it, unpack it and import its files."
        )


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"
