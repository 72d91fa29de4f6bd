"""The marks around recalled memory in a prompt, by which it is known when it comes back."""

import re

OPENING = "<recalled-memory>"
CLOSING = "</recalled-memory>"

_MARK = re.compile(r"<(?=\s*/?\s*recalled-memory)", re.IGNORECASE)


def quote(text: str) -> str:
    """Mark text as quoted. Marks within it are defused, so that it can't end the quotation."""
    return f"{OPENING}\n{_MARK.sub('‹', text)}\n{CLOSING}"


def without_quotations(text: str) -> str:
    if OPENING not in text:
        return text
    *closed, rest = text.split(CLOSING)
    return "".join([*(part.partition(OPENING)[0] for part in closed), rest]).strip()
