"""Making a space's documents from one folder match what is in that folder now."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wellkept.common.chunking import chunks
from wellkept.errors import InvalidInput, WellkeptError
from wellkept.items.store import Space
from wellkept.memory.documents import DOCUMENT
from wellkept.storage.digests import digest
from wellkept.storage.rows import Row, Selection
from wellkept.transfer.documents import origins, reading
from wellkept.transfer.documents.converting import FORMATS
from wellkept.transfer.documents.origins import FILE, FOLDER, ORIGIN, FolderMark
from wellkept.transfer.parsing.sources import Source


class _Stored(NamedTuple):
    """A document that came from a file."""

    id: str
    key: str
    file: str
    origin: str
    folder: FolderMark | None
    text_digest: str


class Sync:
    """Create it before the import, to key each file's document. Call `finish` afterwards."""

    def __init__(self, space: Space, folder: Path, sources: Sequence[Source]) -> None:
        if not folder.is_dir():
            raise InvalidInput(f"{folder} is not a folder, and only a folder can be synced")
        self._space, self._folder = space, folder.resolve()
        self._mark = FolderMark.of(self._folder)
        self._namesakes = 0
        candidates = [one for one in sources if _is_document(one)]
        self._files = {one.name.as_posix(): one for one in candidates if not _is_blank(one)}
        taken, stored = self._read_stored()
        own = [one for one in stored if self._is_from_here(one)]
        moved = self._from_before_a_move(
            [one for one in stored if not self._is_from_here(one)], len(own)
        )
        by_origin, by_name = {one.origin: one for one in own}, {one.file: one for one in moved}
        for name, source in self._files.items():
            old = by_origin.get(digest(str(source.address))) or by_name.get(name)
            plain, qualified = origins.own_keys(source)
            source.key = old.key if old else qualified if plain in taken else plain
            self._namesakes += old is None and plain in taken
        kept = {source.key for source in self._files.values()}
        listed = {digest(str(one.address)) for one in candidates}
        self._gone = [
            one.id
            for one in (*own, *moved)
            # A file that the folder's import passes over may have been imported by its name.
            if one.key not in kept and (one.origin in listed or not self._has_file(one))
        ]
        if self._gone and not any(map(_text_of, self._files.values())):
            raise InvalidInput(
                f"{folder} has no documents that can be read, and {len(own):,} came from it. "
                "Nothing was removed. If they should all go, forget them"
            )

    def finish(self, dry_run: bool) -> int:
        """Remove the documents whose files are gone, and count them."""
        for ids in () if dry_run else chunks(self._gone):
            with self._space.write() as batch:
                batch.remove(batch.get_many(ids).values())
        return len(self._gone)

    def remarks(self) -> Iterator[str]:
        if self._namesakes:
            yield (
                f"{self._namesakes:,} of its files have the names of documents from elsewhere, "
                "and were stored beside them"
            )

    def _read_stored(self) -> tuple[set[str | None], list[_Stored]]:
        """The keys of all the space's documents, and those documents that came from files."""
        keys, stored = set(), []
        with self._space.read() as reader:
            for row in reader.scan(Selection(kind=DOCUMENT.name)):
                keys.add(row.key)
                if row.key and ORIGIN in row.metadata:
                    stored.append(_stored(row))
        return keys, stored

    def _is_from_here(self, one: _Stored) -> bool:
        """Whether it came from this folder, even if one above or below it was imported."""
        return (
            (one.folder is not None and one.folder.steps == self._mark.steps)
            or one.origin in self._origins
            or self._path_of(one) is not None
        )

    def _path_of(self, one: _Stored) -> Path | None:
        paths = (self._folder / tail for tail in origins.tails(one.file))
        return next((path for path in paths if digest(str(path)) == one.origin), None)

    def _has_file(self, one: _Stored) -> bool:
        return (path := self._path_of(one)) is not None and path.is_file()

    @cached_property
    def _origins(self) -> set[str]:
        return {digest(str(source.address)) for source in self._files.values()}

    def _from_before_a_move(self, others: list[_Stored], own: int) -> list[_Stored]:
        """Returns the documents that came from this folder when it had another path."""
        by_folder = defaultdict(list)
        for one in others:
            if one.folder:
                by_folder[one.folder].append(one)
        for mark, group in by_folder.items():
            namesakes = [one for one in group if one.file in self._files]
            if 2 * (len(namesakes) + own) <= len(group) + own:
                continue
            unchanged = map(self._has_same_text, namesakes)
            # A disk gives a deleted folder's inode to a new one, so that alone proves nothing.
            if mark.inode == self._mark.inode and (own or any(unchanged)):
                return group
            # On another disk, or in a new checkout. While the original is there, this is a copy.
            if not own and self._has_left(mark, group) and 2 * sum(unchanged) >= len(group):
                return group
        return []

    def _has_left(self, mark: FolderMark, documents: list[_Stored]) -> bool:
        """Whether the files are gone from their old path, or that is now a link to this folder."""
        with suppress(OSError):
            if (old := mark.locate()) is None or old.resolve() == self._folder:
                return True
            return not any((old / one.file).exists() for one in documents)
        return False

    def _has_same_text(self, one: _Stored) -> bool:
        return digest(_text_of(self._files[one.file])) == one.text_digest


def _stored(row: Row) -> _Stored:
    file, origin = (str(row.metadata.get(name, "")) for name in (FILE, ORIGIN))
    folder = FolderMark.parse(row.metadata.get(FOLDER))
    return _Stored(row.id, str(row.key), file, origin, folder, digest(row.body["text"]))


def _is_document(source: Source) -> bool:
    return source.suffix in (*reading.SUFFIXES, *FORMATS) and source.address is not None


def _is_blank(source: Source) -> bool:
    """Whether a text file is blank. An unreadable one is not, so that its document stays."""
    with suppress(InvalidInput):
        return source.suffix not in FORMATS and source.is_blank()
    return False


def _text_of(source: Source) -> str:
    """Empty if the file can't be read."""
    with suppress(WellkeptError):
        return reading.content_of(source).text
    return ""
