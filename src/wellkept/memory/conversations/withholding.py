"""The parts of a stored reply that are no longer recalled, since they repeat forgotten words.

The reply stays as it was given. Its body notes where those parts are, and nothing of the words.
"""

from collections.abc import Iterable

from wellkept.common.values import JsonObject

#: The field of a body that has the start and end of each such part of its spoken text.
SPANS = "wellkept:withheld"


def as_given(message: JsonObject) -> JsonObject:
    return {k: v for k, v in message.items() if k != SPANS} if SPANS in message else message


def without(text: str, spans: Iterable[list[int]]) -> str:
    """What is left of the text, with a mark at each gap."""
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start].strip())
        position = end
    if not kept:
        return text
    return " … ".join(filter(None, [*kept, text[position:].strip()]))
