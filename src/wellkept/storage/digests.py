"""Text of any length and content, in a form that a key or an index takes. These are stored."""

import hashlib
import re

# Not `str.isprintable`, whose answer changes with the Unicode version of each Python.
_PLAIN = re.compile(r"(?!#)[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{0,100}")


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def indexable(text: str) -> str:
    """The text itself if that will do, else a digest."""
    return text if _PLAIN.fullmatch(text) else f"#{digest(text)}"
