"""Telling a file's encoding from its bytes, or refusing to guess."""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from wellkept import limits
from wellkept.errors import InvalidInput
from wellkept.storage.sqlite import sqlite_files

WINDOWS = "cp1252"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x19]")
_SIGNATURES = (
    b"%PDF-",
    b"{\\rtf",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"\xd0\xcf\x11\xe0",
)
_UTF8_CHARACTER = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2}|[\xc6-\xdb][\x80-\xbf][\xc6-\xdb]"
)
_UNASSIGNED = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
_RUN = re.compile(rb"[\x80-\xff]{5,}")
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding (in Python, encoding=)"


class NotText(InvalidInput):
    """The file is a picture, a PDF, a database or the like."""


def detect(stream: IO[bytes], given: str | None) -> str:
    """The encoding of a stream, all of which is checked. It may end in mid-character."""
    head = stream.read(4096)
    if head.startswith(sqlite_files.SIGNATURE):
        raise NotText("this is a database. To copy a store or a backup, export it and import that")
    encoding = next((name for mark, name in _MARKS if head.startswith(mark)), None)
    encoding = encoding or given or _wide(head)
    if head.startswith(_SIGNATURES) or (encoding is None and _is_binary(head)):
        raise NotText("this is not a text file")
    if (line := _first_bad_line(stream, encoding or "utf-8")) is None:
        return encoding or "utf-8"
    if encoding or any(_UTF8_CHARACTER.search(block) for block in _blocks(stream)):
        if line == 0:
            return encoding or "utf-8"
        raise InvalidInput(f"line {line:,} is not valid {encoding or 'UTF-8'}. {_REMEDY}")
    if not all(map(_is_western, _blocks(stream))):
        raise InvalidInput(f"the text is neither UTF-8 nor Windows-1252. {_REMEDY}")
    return WINDOWS


def checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(f"{name!r} is not an encoding. Try utf-8, cp1251 or shift_jis") from None
    return name


def _wide(head: bytes) -> str | None:
    """UTF-16 without its mark: in Latin text and in JSON's punctuation, every other byte is 0."""
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) <= len(head) // 8 or min(even, odd) * 16 > max(even, odd):
        return None
    return "utf-16-be" if even > odd else "utf-16-le"


def _is_binary(head: bytes) -> bool:
    return len(_CONTROL.findall(head)) > max(2, len(head) // 50)


def _is_western(block: bytes) -> bool:
    """Western text has accents here and there. Other scripts, read as Western, are runs of them."""
    return not _UNASSIGNED.search(block) and all(len(set(run)) < 4 for run in _RUN.findall(block))


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    stream.seek(0)
    return iter(lambda: stream.read(limits.MIB), b"")


def _first_bad_line(stream: IO[bytes], encoding: str) -> int | None:
    """None if all is well, and 0 if only the last character is unfinished."""
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    try:
        for block in _blocks(stream):
            line += decoder.decode(block).count("\n")
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return 0 if decoder.getstate()[0] else None
