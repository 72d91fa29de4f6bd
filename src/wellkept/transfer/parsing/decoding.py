"""Telling a file's encoding from its bytes."""

from wellkept.errors import InvalidInput


class NotText(InvalidInput):
    """The file is a picture, a database or the like."""


def detect(data: bytes) -> str:
    import chardet

    encoding = chardet.detect(
        data,
        max_bytes=len(data) or 1,
        # A few Western accents are otherwise taken for DOS's code page, or the Baltic one.
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257", "iso8859-13"],
    )["encoding"]
    if encoding is None:
        raise NotText("this is not a text file. To copy a database, export it and import that")
    return encoding
