"""Checking the path of an import or an export."""

import os
import re
from pathlib import Path

from wellkept.common import values
from wellkept.errors import InvalidInput

STANDARD_STREAM = "-"

_SCHEME = re.compile(r"\s*[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def checked_path(path: object) -> Path:
    text = values.text(os.fspath(path) if isinstance(path, os.PathLike) else path, "path")
    if "\0" in text:
        raise InvalidInput("path must not contain NUL")
    if scheme := _SCHEME.match(text):
        # Only the scheme is quoted, since the rest may hold a password.
        raise InvalidInput(f"A URL that starts with {scheme[0]} can't be used here. Name a file.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises at an unknown ~name)
