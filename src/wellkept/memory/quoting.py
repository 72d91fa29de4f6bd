"""The tags around recalled memory in a prompt, which identify it if it is stored again."""

import re


class Marks:
    """An opening and a closing tag."""

    def __init__(self, tag: str) -> None:
        self.opening, self.closing = f"<{tag}>", f"</{tag}>"
        self._start = re.compile(rf"<(?=\s*+/?\s*+{tag})", re.IGNORECASE)

    def defused(self, text: str) -> str:
        """Escape the tags in a text, so that it can't open or close a quotation."""
        return self._start.sub("‹", text)

    def outside(self, text: str) -> list[str]:
        """Return the parts of a text that are outside quotations."""
        *closed, rest = text.split(self.closing)
        return [*(part.partition(self.opening)[0] for part in closed), rest]


_OURS = Marks("recalled-memory")


def quote(text: str) -> str:
    return f"{_OURS.opening}\n{_OURS.defused(text)}\n{_OURS.closing}"


def without_quotations(text: str) -> str:
    return "".join(_OURS.outside(text)).strip() if _OURS.opening in text else text


def indented(line: str) -> str:
    """Indent continuation lines, so that stored text can't pose as a line of the prompt."""
    return "\n  ".join(line.splitlines())
