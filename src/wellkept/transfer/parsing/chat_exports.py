"""Telling a chat export's chats and memories from the other files that come with it."""

import re
from pathlib import PurePosixPath

from wellkept.transfer.parsing.sources import Source

_BESIDE = "file beside a chat export"

_CHATS = re.compile(r"conversations[-_ \d()]*\.json", re.IGNORECASE)
_MEMORY = re.compile(r"(.*/)?memories(/[^/]+)?\.json")
_PACKED_CHATS = re.compile(r"(conversations|memories)([-_].*)?\.zip", re.IGNORECASE)
_PORTAL = "User Online Activity"
_OF_AN_EXPORT = ("chat.html", "user.json", "users.json", "export_manifest.json")
_UPLOAD = re.compile(r"file[-_](\w{20,}|.*\d.*|[^-]+-.+)")
_DOCUMENTS = (".md", ".txt")
_LOGS = (".csv", ".jsonl")


def packs_chats(source: Source) -> bool:
    """Whether it has the name of one of the ZIPs that a large export is split into."""
    return bool(_PACKED_CHATS.fullmatch(source.name.name))


def mark_portal_files(found: list[Source]) -> None:
    """Leave out the uploads and invoices that OpenAI's privacy portal puts beside the chats."""
    names = [source.name for source in found if packs_chats(source)]
    roots = {name.parent.parent for name in names if name.parent.name == _PORTAL}
    roots |= {name.parent for name in names if "__" in name.name}
    for source in found:
        if not roots.isdisjoint(source.name.parents) and not packs_chats(source):
            source.left_out = _BESIDE


def mark_files(found: list[Source], *, is_an_archive: bool) -> None:
    """Mark an export's chats, and leave out its uploads, account details and HTML copy."""
    folders = {source.name.parent for source in found if _CHATS.fullmatch(source.name.name)}
    whole = {source.name.parent for source in found if source.name.name in _OF_AN_EXPORT}
    export = [source for source in found if _is_exported(source.name)]
    for source in found:
        source.found = True
        folder = next((one for one in source.name.parents if one in folders), None)
        if _is_exported(source.name):
            source.export = export
        elif folder and not _is_the_persons_own(source, folder, is_an_archive or folder in whole):
            source.left_out = source.left_out or _BESIDE


def keep_only_exports(found: list[Source]) -> None:
    """Leave out everything else in an archive that holds an export as another archive."""
    export = [source for source in found if source.export]
    for source in found:
        if source.export:
            source.export = export
        else:
            source.left_out = _BESIDE


def holds_chats(found: list[Source]) -> bool:
    return any(_CHATS.fullmatch(source.name.name) for source in found)


def _is_exported(name: PurePosixPath) -> bool:
    return bool(_CHATS.fullmatch(name.name) or _MEMORY.fullmatch(name.as_posix()))


def _is_the_persons_own(source: Source, folder: PurePosixPath, is_whole: bool) -> bool:
    """Whether the person put the file beside conversations.json, and the export did not."""
    if any(map(_UPLOAD.fullmatch, source.name.relative_to(folder).parts)):
        return False
    if is_whole:
        return source.suffix in _DOCUMENTS and source.name.parent == folder
    return source.suffix in _DOCUMENTS + _LOGS or packs_chats(source)
