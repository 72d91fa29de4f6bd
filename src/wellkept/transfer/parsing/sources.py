"""One file to import, from a disk, an archive or a pipe."""

import codecs
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from wellkept import limits
from wellkept.errors import InvalidInput, LimitExceeded
from wellkept.transfer.parsing import decoding

_HEAD_CHARACTERS = 64 * limits.KIB
# zipfile raises RuntimeError for a password, and its subclass for an unknown compression.
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)
_JSON_START = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*[\[{]")
_ALLOW_CUT = "wellkept.allow_cut"
_CUT = ("unexpected end of data", "truncated data", "incomplete multibyte sequence")


def _allow_cut(error: UnicodeError) -> tuple[str, int]:
    """A file may end within a character. Any other bad byte is an error."""
    if isinstance(error, UnicodeDecodeError) and error.reason in _CUT:
        return "\ufffd", error.end
    raise error


codecs.register_error(_ALLOW_CUT, _allow_cut)


@dataclass
class Source:
    """A file that can be read any number of times."""

    #: Its name in errors and reports.
    label: str
    #: Its path within the folder or archive that was named, or else its own name.
    name: PurePosixPath
    size: int
    #: Its full path, which identifies it from one import to the next. A pipe has none.
    address: str | None
    open_bytes: Callable[[], IO[bytes]]
    given_encoding: str | None = None
    #: Whether it was found in a folder or an archive, rather than named by the caller.
    found: bool = False
    #: The reason for skipping it, if there is one.
    left_out: str | None = None
    #: If it is part of a chat export, all of that export's chats and memories.
    export: list["Source"] = field(default_factory=list, repr=False, compare=False)
    #: The folder that was named, if it was found in one.
    folder: Path | None = None
    #: The key of its document, if a sync has settled that.
    key: str | None = None
    _open: list[IO[bytes]] = field(default_factory=list)

    @property
    def suffix(self) -> str:
        return self.name.suffix.lower()

    @property
    def position(self) -> int:
        """How many bytes the outermost reader has got through."""
        return self._open[0].tell() if self._open else 0

    @cached_property
    def encoding(self) -> str:
        name = codecs.lookup(self.given_encoding or self._detected_encoding()).name
        # A large file may be ASCII only at its start.
        return "utf-8-sig" if name in ("ascii", "utf-8") else name

    @cached_property
    def head(self) -> str:
        with self.text() as text:
            return text.read(_HEAD_CHARACTERS)

    def is_blank(self) -> bool:
        return not self.head.strip() and len(self.head) < _HEAD_CHARACTERS

    def whole_text(self) -> str:
        with self.text() as file:
            text = file.read(limits.ITEM_BYTES + 1)
        if len(text) > limits.ITEM_BYTES:
            raise LimitExceeded(f"a document may be at most {limits.ITEM_BYTES:,} bytes. Split it")
        return text

    @contextmanager
    def text(self) -> Iterator[TextIO]:
        """The text without a byte-order mark, and with every line ending as \\n."""
        errors = "strict" if self.given_encoding else _ALLOW_CUT
        with reading(), self.open_bytes() as stream:
            self._open.append(stream)
            try:
                with io.TextIOWrapper(stream, self.encoding, errors) as text:
                    yield text
            except UnicodeError:
                raise InvalidInput(
                    f"the text is not valid {self.encoding.removesuffix('-sig')} throughout. Save "
                    "it as UTF-8, or name its encoding with --encoding (in Python, encoding=)"
                ) from None
            finally:
                self._open.remove(stream)

    def _detected_encoding(self) -> str:
        with reading(), self.open_bytes() as stream:
            start = stream.read(limits.KIB)
            # JSON is Unicode by its standard, which spares a large export chardet's 26 MB.
            if self.size > limits.DETECTED_BYTES and _JSON_START.match(start):
                return json.detect_encoding(start)
            return decoding.detect(start + stream.read(limits.DETECTED_BYTES))


@contextmanager
def reading(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InvalidInput(f"{prefix}can't be read ({error.strerror})") from error
        raise InvalidInput(
            f"{prefix}the archive is truncated, damaged or encrypted ({error})"
        ) from error
