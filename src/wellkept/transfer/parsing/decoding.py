"""Telling a file's encoding from its bytes."""

import codecs
from typing import IO

from wellkept import limits
from wellkept.errors import InvalidInput

UTF_8 = "utf-8-sig"


class NotText(InvalidInput):
    """The file is a picture, a PDF, a database or the like."""


def detect(data: bytes) -> str:
    import chardet  # Slow to load.

    found = chardet.detect(
        data,
        max_bytes=len(data) or 1,
        # A few Western accents are otherwise taken for DOS's code page, or the Baltic one.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "iso8859-13"],
    )
    if found["mime_type"] == "application/x-sqlite3":
        raise NotText("this is a database. To copy a store or a backup, export it and import that")
    if found["encoding"] is None:
        raise NotText("this is not a text file")
    name = found["encoding"].lower()
    return UTF_8 if name in ("ascii", "utf-8") or _is_mostly_utf_8(data) else name


def _is_mostly_utf_8(data: bytes) -> bool:
    """One stray byte makes chardet name a code page, which would garble all the rest."""
    valid = data.decode("utf-8", "ignore")
    accented = len(valid) - len(valid.encode("ascii", "ignore"))
    return b"\0" not in data and accented > len(data) - len(valid.encode())


def detect_large(stream: IO[bytes]) -> str:
    """For a file too large to hold. UTF-8 is spared chardet's 25 MB of models."""
    utf_8, is_ascii = codecs.getincrementaldecoder("utf-8")(), True
    while block := stream.read(limits.MIB):
        try:
            utf_8.decode(block)
        except UnicodeDecodeError:
            return detect(block) if is_ascii else UTF_8
        is_ascii &= block.isascii()
    return UTF_8


def checked_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise InvalidInput(f"{name!r} is not an encoding. Try utf-8, cp1251 or shift_jis") from None
    return name
