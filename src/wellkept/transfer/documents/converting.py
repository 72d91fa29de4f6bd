"""PDF, DOCX and HTML files as Markdown. The libraries for that are in the extra `documents`."""

from importlib import import_module
from typing import NamedTuple

from wellkept.common.extras import needs_extra
from wellkept.errors import InvalidInput, WellkeptError
from wellkept.transfer.parsing.sources import Source, reading

#: By suffix, the module of this package that converts it.
FORMATS = {".pdf": "pdf", ".docx": "docx", ".html": "html", ".htm": "html", ".xhtml": "html"}


class Converted(NamedTuple):
    text: str
    title: str | None = None
    #: The address that the file gives as its own.
    url: str | None = None
    remark: str | None = None


def format_of(source: Source) -> str | None:
    """Go by the file's suffix or, for one that was named, by its first bytes too."""
    if source.suffix in FORMATS or source.found:
        return FORMATS.get(source.suffix)
    with reading(), source.open_bytes() as stream:
        start = stream.read(5)
    # Any other ZIP has been opened as an archive.
    return "pdf" if start == b"%PDF-" else "docx" if start.startswith(b"PK\3\4") else None


def convert(source: Source, format: str) -> Converted:
    with needs_extra("documents"):
        converter = import_module(f"{__package__}.{format}")
    try:
        converted: Converted = converter.convert(source)
    except WellkeptError:
        raise
    except Exception as error:  # A parser may raise anything at a damaged file.
        cause = str(error)[:200] or type(error).__name__
        raise InvalidInput(f"it is damaged, or is no {format.upper()} file ({cause})") from error
    return converted
