"""The sentences of a stored reply that aren't recalled, because they repeat forgotten text.

The reply is kept as it was given. Its body records only where those sentences are.
"""

from collections.abc import Iterable

from wellkept.common.values import JsonObject

#: The field of a body that has the start and end of each such part of its spoken text.
SPANS = "wellkept:withheld"


def as_given(message: JsonObject) -> JsonObject:
    return {k: v for k, v in message.items() if k != SPANS} if SPANS in message else message


def without(text: str, spans: Iterable[list[int]]) -> str:
    """Remove spans from a text, putting an ellipsis in each gap."""
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start].strip())
        position = end
    if not kept:
        return text
    return " … ".join(filter(None, [*kept, text[position:].strip()]))
