"""Which file a document came from. Its metadata has digests of paths, which give nothing away."""

from pathlib import Path, PurePath

from wellkept.common.values import JsonObject
from wellkept.items.reader import Reader
from wellkept.memory.documents import DOCUMENT
from wellkept.storage.digests import digest
from wellkept.storage.rows import Row
from wellkept.transfer.parsing.fields import as_identifier
from wellkept.transfer.parsing.sources import Source

#: Its path within the folder that was imported, and a digest of its full path.
FILE, ORIGIN = "file", "origin"
#: Digests of that folder's path and of its place on the disk, which a move doesn't change.
FOLDER = "folder"


def folder_mark(folder: Path) -> str:
    status = folder.stat()
    return f"{digest(str(folder))[:16]}-{digest(f'{status.st_dev} {status.st_ino}')[:16]}"


def metadata_of(source: Source, old: Row | None) -> JsonObject:
    """A file that was imported with a folder stays that folder's, however it is named later."""
    metadata = {FILE: source.name.as_posix()}
    if source.address:
        metadata[ORIGIN] = digest(source.address)
    if source.folder:
        metadata[FOLDER] = folder_mark(source.folder)
    before = old.metadata if old else {}
    is_same_file = FOLDER in before and before.get(ORIGIN) == metadata.get(ORIGIN)
    if is_same_file and len(str(before.get(FILE, ""))) >= len(metadata[FILE]):
        return {name: before[name] for name in (FILE, ORIGIN, FOLDER)}
    return metadata


def own_keys(source: Source) -> list[str]:
    """The file's name, and its key if a namesake from elsewhere has that."""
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


def _as_key(path: str) -> str:
    return str(as_identifier(path, "path"))
