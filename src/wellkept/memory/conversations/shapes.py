"""Reading the shapes in which providers and frameworks write a message.

Whatever has a role and content is kept as it is: OpenAI's chat, Responses and Assistants messages,
and Anthropic's. The other shapes become OpenAI chat messages, except that an item of the Responses
API which is no message is carried whole.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.memory.conversations.withholding import as_given

#: The field that carries a framework's item which couldn't be stored as a message itself.
CARRIED = "carried_item"
TOOL_ROLES = ("tool", "function")
#: The fields that hold what a message says. It needs at least one.
SAYING = ("content", "tool_calls", "function_call")

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "chat": None} | {
    role: role for role in ("system", *TOOL_ROLES)
}
_LANGCHAIN_BOOKKEEPING = (
    *("type", "example", "status", "response_metadata", "usage_metadata", "artifact"),
    *("invalid_tool_calls", "tool_call_chunks", "chunk_position"),
)
_RESPONSES_ENDINGS = ("_call", "_call_output", "reasoning", "item_reference", "compaction")
# The Agents SDK gives this id to every item of a model that has no ids.
_NO_ID = "__fake_id__"


def is_object(given: object) -> bool:
    """Whether it is an SDK's or a framework's own class, all of which are Pydantic models."""
    return hasattr(given, "model_dump")


def as_messages(given: object) -> list[Any]:
    """Convert a message of any shape. One of Gemini's may become several tool results."""
    if is_object(given):
        given = given.model_dump(mode="json", exclude_none=True, fallback=str)  # type: ignore[attr-defined]
    if isinstance(given, Mapping) and (shape := shape_of(given)):
        return _READERS[shape](dict(given))
    return [given]


def shape_of(given: Mapping[str, Any]) -> str | None:
    """Name a message's shape, or return None if it needs no conversion."""
    if "role" in given:
        if not given.keys().isdisjoint(SAYING):
            return None
        return "Gemini" if "parts" in given else "text" if "text" in given else None
    if _langchain_fields(given):
        return "LangChain"
    type = str(given.get("type"))
    is_an_item = type.endswith(_RESPONSES_ENDINGS) or type.startswith("mcp_")
    return "OpenAI Responses" if is_an_item else None


def carrying(item: Mapping[str, Any]) -> JsonObject:
    """Wrap a framework's item in a message. Its role is "tool", so it is never recalled."""
    return {"role": "tool", "content": None, CARRIED: item}


def as_item(message: JsonObject) -> JsonObject:
    """Return the item that a message carries, or else the message as it was given."""
    return item if isinstance(item := message.get(CARRIED), dict) else as_given(message)


def id_of(message: JsonObject) -> str | None:
    """Return the id that the message's provider or framework gave it, if any."""
    id = as_item(message).get("id")
    return str(id) if type(id) in (str, int) and id not in ("", _NO_ID) else None


def calls_in(message: JsonObject) -> set[str]:
    """Return the ids of a message's tool calls. The old `function_call` has the id ""."""
    item = as_item(message)
    calls = [*_objects(item.get("tool_calls")), *_parts(item, "tool_use")]
    ids = {str(call.get("id") or "") for call in calls}
    if "call_id" in item and not _is_output(item):
        ids.add(str(item["call_id"]))
    return ids | {""} if item.get("function_call") else ids


def results_in(message: JsonObject) -> set[str]:
    """Return the ids of the tool calls that a message answers, with "" for an unnamed one."""
    item = as_item(message)
    if str(item.get("role")).lower() in TOOL_ROLES:
        return {str(item.get("tool_call_id") or "")}
    if _is_output(item):
        return {str(item.get("call_id") or "")}
    return {str(part.get("tool_use_id") or "") for part in _parts(item, "tool_result")}


def _is_output(item: JsonObject) -> bool:
    return str(item.get("type")).endswith("_output")


def _objects(members: object) -> list[JsonObject]:
    return [one for one in members if isinstance(one, dict)] if isinstance(members, list) else []


def _parts(message: JsonObject, type: str) -> list[JsonObject]:
    return [part for part in _objects(message.get("content")) if part.get("type") == type]


def _tool_call(id: object, name: object, arguments: object) -> JsonObject:
    function = {"name": name, "arguments": _as_text(arguments or {})}
    return {"id": id, "type": "function", "function": function}


def _as_text(value: object) -> str:
    checked = values.json_value(value, "a tool's arguments or result")
    return checked if isinstance(checked, str) else json.dumps(checked, ensure_ascii=False)


def _from_text(given: JsonObject) -> list[JsonObject]:
    role = "assistant" if (named := given.pop("role")) == "model" else named
    return [{"role": role, "content": given.pop("text")} | given]


def _langchain_fields(given: Mapping[str, Any]) -> JsonObject | None:
    """Read the output of `messages_to_dict`, `dumpd` or `model_dump`, normalising its type."""
    type, fields = given.get("type"), given
    if type == "constructor" and isinstance(path := given.get("id"), list) and path:
        type, fields = path[-1], given.get("kwargs", {})
    elif isinstance(data := given.get("data"), Mapping):
        fields = {name: value for name, value in given.items() if name != "data"} | dict(data)
    type = str(type).lower().removesuffix("chunk").removesuffix("message")
    is_message = type in _LANGCHAIN_ROLES and isinstance(fields, Mapping) and "content" in fields
    return {**fields, "type": type} if is_message else None


def _from_langchain(given: JsonObject) -> list[JsonObject]:
    fields = _langchain_fields(given) or {}
    message = {"role": _LANGCHAIN_ROLES[fields["type"]], "content": fields["content"]}
    own = values.json_object(fields.pop("additional_kwargs", None), "additional_kwargs")
    raw = {name: own.pop(name) for name in ("tool_calls", "function_call") if name in own}
    calls = [
        _tool_call(call.get("id"), call.get("name"), call.get("args"))
        for call in _objects(fields.pop("tool_calls", None))
    ]
    rest = raw | fields | ({"tool_calls": calls} if calls else {})
    if own:
        rest["metadata"] = own | values.metadata(rest.get("metadata"))
    kept = {k: v for k, v in rest.items() if v is not None and k not in _LANGCHAIN_BOOKKEEPING}
    return [message | kept]


def _from_gemini(given: JsonObject) -> list[JsonObject]:
    parts = given.pop("parts")
    content: list[Any] = []
    calls, results = [], []
    seen: Counter[str] = Counter()

    def call_id(function: JsonObject) -> object:
        """Gemini matches results to calls by their name and order."""
        seen[name := str(function.get("name"))] += 1
        return function.get("id") or f"{name}-{seen[name]}"

    for one in [parts] if isinstance(parts, str | Mapping) else values.sequence(parts, "parts"):
        part = {"text": one} if isinstance(one, str) else values.json_object(one, "a part")
        if call := part.get("functionCall") or part.get("function_call"):
            call = values.json_object(call, "a function call")
            calls.append(_tool_call(call_id(call), call.get("name"), call.get("args")))
        elif result := part.get("functionResponse") or part.get("function_response"):
            result = values.json_object(result, "a function response")
            answer = _as_text(result.get("response"))
            results.append({"role": "tool", "tool_call_id": call_id(result), "content": answer})
        elif isinstance(text := part.get("text"), str):
            content += [] if part.get("thought") else [{"type": "text", "text": text}]
        else:
            content.append(part)
    if results and not (content or calls):
        first, *others = results
        return [given | first, *(_without_identity(given) | other for other in others)]
    is_plain = all(part.get("type") == "text" for part in content)
    text = "\n".join(part["text"] for part in content) or None if is_plain else content
    [message] = _from_text(given | {"text": text} | ({"tool_calls": calls} if calls else {}))
    return [*(_without_identity(given) | result for result in results), message]


def _without_identity(given: JsonObject) -> JsonObject:
    return {name: value for name, value in given.items() if name not in ("id", "key")}


def _from_responses(given: JsonObject) -> list[JsonObject]:
    ours = {name: given.pop(name) for name in ("at", "key", "metadata") if name in given}
    return [carrying(given) | ours]


_READERS: dict[str, Callable[[JsonObject], list[JsonObject]]] = {
    "text": _from_text,
    "LangChain": _from_langchain,
    "Gemini": _from_gemini,
    "OpenAI Responses": _from_responses,
}
