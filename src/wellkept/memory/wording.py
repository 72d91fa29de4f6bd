"""Small text helpers for searching, comparing and prompts."""

from typing import Any

from wellkept.common import unicode, values


def in_words(value: Any) -> str:
    """Render a JSON value without brackets or quotes: `role: engineer, likes: tea, chess`."""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {in_words(member)}" for name, member in value.items())
    if isinstance(value, list):
        return ", ".join(map(in_words, value))
    if value is None:
        return ""
    return value if isinstance(value, str) else values.dump_json(value)


def joined(separator: str, *parts: Any) -> str:
    """Render the parts with `in_words`, and join those that aren't empty."""
    return separator.join(filter(None, map(in_words, parts)))


def plain(text: str) -> str:
    """Normalise case, width and spacing. Stored names are indexed by this form."""
    return " ".join(unicode.normalize("NFKC", text).casefold().split())


def asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))
