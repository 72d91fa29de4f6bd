"""Making a space's documents from one folder match what is in that folder now."""

from collections import defaultdict
from collections.abc import Sequence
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
from wellkept.transfer.documents.origins import FILE, FOLDER, ORIGIN
from wellkept.transfer.parsing.sources import Source


class _Stored(NamedTuple):
    """A document that came from a file."""

    id: str
    key: str
    file: str
    origin: str
    folder: str
    text_digest: str


class Sync:
    """Making it gives each file the key of its document. `finish` removes those with no file."""

    def __init__(self, space: Space, folder: Path, sources: Sequence[Source]) -> None:
        if not folder.is_dir():
            raise InvalidInput(f"{folder} is not a folder, and only a folder can be synced")
        self._space, self._folder = space, folder.resolve()
        self._path_mark, _, self._disk_mark = origins.folder_mark(self._folder).partition("-")
        self._files = {one.name.as_posix(): one for one in sources if _holds_document(one)}
        taken, stored = self._read_stored()
        own = [one for one in stored if self._is_from_here(one)]
        if own and not self._files:
            raise InvalidInput(
                f"{folder} has no documents, and {len(own):,} came from it. Nothing was removed. "
                "If they should all go, forget them"
            )
        moved, is_sure = self._from_before_a_move(set(stored).difference(own), len(own))
        by_origin, by_name = {one.origin: one for one in own}, {one.file: one for one in moved}
        for name, source in self._files.items():
            old = by_origin.get(digest(str(source.address))) or by_name.get(name)
            plain, qualified = origins.own_keys(source)
            source.key = old.key if old else qualified if plain in taken else plain
        kept = {source.key for source in self._files.values()}
        self._gone = [one.id for one in (*own, *(moved if is_sure else ())) if one.key not in kept]

    def finish(self, dry_run: bool) -> int:
        """Remove the documents whose files are gone, and count them."""
        for ids in () if dry_run else chunks(self._gone):
            with self._space.write() as batch:
                batch.remove(batch.get_many(ids).values())
        return len(self._gone)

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
        """It may have been imported with a folder above this one, or below it, or by its name."""
        return (
            one.folder.startswith(self._path_mark)
            or one.origin in self._origins
            or any(digest(str(self._folder / t)) == one.origin for t in origins.tails(one.file))
        )

    @cached_property
    def _origins(self) -> set[str]:
        return {digest(str(source.address)) for source in self._files.values()}

    def _from_before_a_move(self, others: set[_Stored], own: int) -> tuple[list[_Stored], bool]:
        """The documents of the folder that this one was, and whether that is sure.

        It is if the disk says so. If it only has mostly the same texts, it may be a copy.
        """
        by_folder = defaultdict(list)
        for one in sorted(others):
            by_folder[one.folder].append(one)
        for mark, group in by_folder.items():
            namesakes = [one for one in group if one.file in self._files]
            # A disk gives the place of a deleted folder to a new one, so the names must agree too.
            if mark.endswith(self._disk_mark) and 2 * (len(namesakes) + own) >= len(group) + own:
                return group, True
        for group in by_folder.values():
            if 2 * sum(map(self._has_same_text, group)) > len(group):
                return group, False
        return [], False

    def _has_same_text(self, one: _Stored) -> bool:
        with suppress(KeyError, WellkeptError):
            return digest(reading.content_of(self._files[one.file]).text) == one.text_digest
        return False


def _stored(row: Row) -> _Stored:
    marks = (str(row.metadata.get(name, "")) for name in (FILE, ORIGIN, FOLDER))
    file, origin, folder = marks
    return _Stored(row.id, str(row.key), file, origin, folder, digest(row.body["text"]))


def _holds_document(source: Source) -> bool:
    """A file that can't be read now still counts, so its document stays as it was."""
    if source.suffix not in (*reading.SUFFIXES, *FORMATS) or source.address is None:
        return False
    with suppress(InvalidInput):
        return source.suffix in FORMATS or not source.is_blank()
    return True
