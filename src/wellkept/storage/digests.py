"""Text of any length and content, in a form that a key or an index takes. These are stored."""

import hashlib

_PLAIN_CHARACTERS = 100


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def indexable(text: str) -> str:
    """The text itself if that will do, else a digest."""
    plain = len(text) <= _PLAIN_CHARACTERS and text.isprintable() and text[:1] != "#"
    return text if plain else f"#{digest(text)}"
