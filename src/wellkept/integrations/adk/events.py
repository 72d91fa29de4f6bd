"""Converts ADK's events to plain JSON and back."""

import json
from collections.abc import Callable, Iterator
from typing import TypeVar

from google.adk.events import Event
from google.adk.sessions import State
from google.genai import types
from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from wellkept import limits
from wellkept.common import values
from wellkept.common.sizes import Allowance
from wellkept.common.values import JsonObject

Model = TypeVar("Model", bound=BaseModel)


def _fast_constructor(model: type[Model]) -> Callable[[JsonObject], Model]:
    """Return a constructor that skips validation, far faster than `model_construct`."""
    blank = model().__getstate__()

    def make(fields: JsonObject) -> Model:
        made = model.__new__(model)
        given = {"__dict__": blank["__dict__"] | fields, "__pydantic_fields_set__": set(fields)}
        made.__setstate__(blank | given)
        return made

    return make


# Validating content is most of the cost of loading a session, and stored content was validated
# already. So its common shapes, whose fields are plain JSON, are not validated again.
_content = _fast_constructor(types.Content)
_part = _fast_constructor(types.Part)
_CALLS = {
    "function_call": (_fast_constructor(types.FunctionCall), {"id", "name", "args"}),
    "function_response": (_fast_constructor(types.FunctionResponse), {"id", "name", "response"}),
}


def without_temporary(state: JsonObject) -> JsonObject:
    return {key: value for key, value in state.items() if not key.startswith(State.TEMP_PREFIX)}


def dump_event(event: Event) -> JsonObject:
    """Convert an event to JSON, without its `temp:` state, which is never stored."""
    delta = event.actions.state_delta
    persistent = without_temporary(delta)
    if len(persistent) < len(delta):
        actions = event.actions.model_copy(update={"state_delta": persistent})
        event = event.model_copy(update={"actions": actions})
    Allowance("the event", limits.ITEM_BYTES).spend([persistent, *_payloads(event)])
    try:
        body: JsonObject = json.loads(event.model_dump_json(exclude_none=True))
    except PydanticSerializationError:  # Lone surrogates, which our own JSON can hold.
        body = values.json_object(event.model_dump(mode="json", exclude_none=True), "event")
    return body


def _payloads(event: Event) -> Iterator[object]:
    """Yield an event's large parts, to be measured before Pydantic serialises them."""
    for part in (event.content and event.content.parts) or ():
        yield part.text
        yield part.inline_data and part.inline_data.data
        yield part.function_call and part.function_call.args
        yield part.function_response and part.function_response.response


def load_event(body: JsonObject) -> Event:
    content = body.get("content", {})
    if content.keys() == {"role", "parts"}:
        parts = [_load_part(part) for part in content["parts"]]
        body = body | {"content": _content(content | {"parts": parts})}
    return Event.model_validate(body)


def _load_part(part: JsonObject) -> types.Part:
    if len(part) == 1:
        [(name, value)] = part.items()
        if name == "text":
            return _part(part)
        if name in _CALLS and value.keys() <= _CALLS[name][1]:
            return _part({name: _CALLS[name][0](value)})
    return types.Part.model_validate(part)
