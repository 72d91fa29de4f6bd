"""Small matters of wording, for searching, comparing and prompts."""

from typing import Any

from wellkept.common import unicode, values


def in_words(value: Any) -> str:
    """A JSON value without its brackets and quotes: `role: engineer, likes: tea, chess`."""
    if isinstance(value, dict):
        return ", ".join(f"{name}: {in_words(member)}" for name, member in value.items())
    if isinstance(value, list):
        return ", ".join(map(in_words, value))
    if value is None:
        return ""
    return value if isinstance(value, str) else values.dump_json(value)


def joined(separator: str, *parts: Any) -> str:
    """Those of the parts that say anything."""
    return separator.join(filter(None, map(in_words, parts)))


def plain(text: str) -> str:
    """The text without differences of case, width or spacing. Stored names are indexed by it."""
    return " ".join(unicode.normalize("NFKC", text).casefold().split())


def asks(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "؟"))
