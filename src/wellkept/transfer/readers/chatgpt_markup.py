"""The markers in ChatGPT's text, which its page shows as citations, links and widgets."""

import re

# U+E200 opens one and U+E201 closes it. U+E202 parts its type and its arguments.
_MARKER = re.compile("\ue200([^\ue200\ue201\n]*(?:\n[^\ue200\ue201]*(?=\ue201))?)\ue201?")
_STRAY = re.compile("\ue202turn\\d+[a-z]+\\d+|[\ue200-\ue206]|【\\d+(:\\d+)?†[^【】\n]*】")
_SECOND_STRING = re.compile(r'\s*\[\s*"[^"]*",\s*"((?:[^"\\]|\\.)*)"')
_TITLED = ("url", "link", "link_title", "video")


def without_markers(text: str) -> str:
    """The words that the page showed. Highlighted text, from U+E203 to U+E204, is among them."""
    return _STRAY.sub("", _MARKER.sub(_shown, text))


def _shown(marker: re.Match[str]) -> str:
    type, *arguments = marker[1].split("\ue202")
    if arguments and type.endswith("entity") and (name := _SECOND_STRING.match(arguments[0])):
        return name[1].replace('\\"', '"')
    return arguments[0] if len(arguments) > 1 and type in _TITLED else ""
