"""Which file a document came from. Readers see its metadata, so full paths are kept as digests."""

from pathlib import Path, PurePath
from typing import NamedTuple, Self

from wellkept.common.values import JsonObject
from wellkept.items.reader import Reader
from wellkept.memory.documents import DOCUMENT
from wellkept.storage.digests import digest
from wellkept.storage.rows import Row
from wellkept.transfer.parsing.fields import as_identifier
from wellkept.transfer.parsing.sources import Source

#: Its path within the folder that was imported, and a digest of its full path.
FILE, ORIGIN = "file", "origin"
#: That folder's `FolderMark`.
FOLDER = "folder"

_DIGITS = 12


class FolderMark(NamedTuple):
    """Identifies a folder without spelling out its path."""

    anchor: str
    #: A digest of each folder on the way down to it.
    steps: str
    #: A digest of its inode, which a move within one disk doesn't change.
    inode: str

    @classmethod
    def of(cls, folder: Path) -> Self:
        status, way = folder.stat(), [*reversed(folder.parents), folder]
        inode = _short_digest(f"{status.st_dev} {status.st_ino}")
        return cls(folder.anchor, " ".join(map(_short_digest, way[1:])), inode)

    @classmethod
    def parse(cls, text: object) -> Self | None:
        parts = str(text).split("|")
        return cls(*parts) if len(parts) == len(cls._fields) else None

    def __str__(self) -> str:
        return "|".join(self)

    def locate(self) -> Path | None:
        """Returns what is at the folder's path now, if anything. May raise OSError."""
        path = Path(self.anchor)
        for step in self.steps.split():
            found = [child for child in path.iterdir() if _short_digest(child) == step]
            if not found:
                return None
            path = found[0]
        return path


def metadata_of(source: Source, old: Row | None) -> JsonObject:
    """Returns a document's origin. A file keeps the outermost folder that it was imported with."""
    metadata = {FILE: source.name.as_posix()}
    if source.address:
        metadata[ORIGIN] = digest(source.address)
    if source.folder:
        metadata[FOLDER] = str(FolderMark.of(source.folder))
    before = old.metadata if old else {}
    is_same_file = FOLDER in before and before.get(ORIGIN) == metadata.get(ORIGIN)
    if is_same_file and len(str(before.get(FILE, ""))) >= len(metadata[FILE]):
        return {name: before[name] for name in (FILE, ORIGIN, FOLDER)}
    return metadata


def own_keys(source: Source) -> list[str]:
    """Returns the file's name, and the key to use if a file from elsewhere has that name."""
    name = source.name.as_posix()
    return [_as_key(name), _as_key(f"{name}#{digest(str(source.address))}")]


def find(reader: Reader, source: Source, text: str) -> tuple[str, Row | None]:
    """Returns the key for a file's document, and what is stored under it."""
    if source.key or source.address is None:
        key = source.key or digest(text)
        return key, reader.by_key(DOCUMENT, key)
    name, qualified = own_keys(source)
    # An earlier import may have named the file itself, or any folder above it.
    earlier = map(_as_key, tails(source.address)[1:])
    stored = reader.by_keys(DOCUMENT, [name, qualified, *earlier])
    for key, row in stored.items():
        if row.metadata.get(ORIGIN) == digest(source.address):
            return key, row
    namesake = stored.get(name)
    has_moved = namesake and ORIGIN in namesake.metadata and namesake.body["text"] == text
    return (name, namesake) if namesake is None or has_moved else (qualified, None)


def tails(path: str) -> list[str]:
    """For a/b/c, that and b/c and c."""
    parts = PurePath(path).parts
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _short_digest(value: object) -> str:
    return digest(str(value))[:_DIGITS]


def _as_key(path: str) -> str:
    return str(as_identifier(path, "path"))
