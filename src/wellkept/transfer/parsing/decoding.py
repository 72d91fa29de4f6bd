"""Telling a file's encoding from its bytes, which is left to chardet."""

import codecs
from functools import partial
from itertools import islice
from typing import IO

from wellkept import limits
from wellkept.errors import InvalidInput

UTF_8 = "utf-8-sig"

# Enough for a signature or a page's charset. More English would drown a few foreign words.
_START_BYTES = 128
_LINES, _LINE_BYTES = 256, 4 * limits.KIB


class NotText(InvalidInput):
    """The file is a picture, a database or the like."""


def detect(stream: IO[bytes]) -> str:
    sample = _sample(stream)
    if _is_utf_8(sample):  # chardet loads 30 MB of models, even for ASCII.
        return UTF_8

    import chardet

    found = chardet.detect(
        sample,
        max_bytes=len(sample),
        prefer_superset=True,
        # A few Western accents are otherwise taken for DOS's code page, or the Baltic one.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "iso8859-13"],
    )
    if found["encoding"] is None:
        raise NotText("this is not a text file. To copy a database, export it and import that")
    return found["encoding"].lower()


def _sample(stream: IO[bytes]) -> bytes:
    """Returns the start of the file, and then only lines that aren't plain ASCII."""
    start, lines = stream.read(_START_BYTES), iter(partial(stream.readline, _LINE_BYTES), b"")
    start += next(lines, b"")
    telling = (line for line in lines if not line.isascii() or b"\0" in line)
    sample = b"".join([start, *islice(telling, _LINES)])
    return sample + stream.read(-len(sample) % 4)  # UTF-32 is not recognised if it is cut.


def _is_utf_8(sample: bytes) -> bool:
    """A stray byte doesn't make it a code page, which would garble all the rest."""
    valid, length = codecs.utf_8_decode(sample, "ignore")
    accented = len(valid) - len(valid.encode("ascii", "ignore"))
    return b"\0" not in sample and length - len(valid.encode()) < max(accented, 1)
