"""The marks around recalled memory in a prompt, by which it is known when it comes back."""

import re


class Marks:
    """An opening and a closing tag."""

    def __init__(self, tag: str) -> None:
        self.opening, self.closing = f"<{tag}>", f"</{tag}>"
        self._start = re.compile(rf"<(?=\s*+/?\s*+{tag})", re.IGNORECASE)

    def defused(self, text: str) -> str:
        """The text in a form that can't end a quotation."""
        return self._start.sub("‹", text)

    def outside(self, text: str) -> list[str]:
        """The text before each quotation, and after the last."""
        *closed, rest = text.split(self.closing)
        return [*(part.partition(self.opening)[0] for part in closed), rest]


_OURS = Marks("recalled-memory")


def quote(text: str) -> str:
    return f"{_OURS.opening}\n{_OURS.defused(text)}\n{_OURS.closing}"


def without_quotations(text: str) -> str:
    return "".join(_OURS.outside(text)).strip() if _OURS.opening in text else text


def indented(line: str) -> str:
    """So that stored text can't pass for a line of its own."""
    return "\n  ".join(line.splitlines())
