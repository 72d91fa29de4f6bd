"""Keeping OpenAI Agents items in a conversation, although only some are messages."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, takewhile

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.store import Space
from wellkept.memory.conversations.conversation import Conversation
from wellkept.memory.conversations.messages import is_tool_result, message_draft
from wellkept.memory.conversations.removal import prepare_to_remove
from wellkept.memory.conversations.shapes import CARRIED, as_item, carrying
from wellkept.memory.conversations.turns import turns_of

_OUR_FIELDS = frozenset(("at", "key", "metadata", CARRIED))
# Extra items to fetch, in case the requested ones start in the middle of a step.
_LOOK_BACK = 20


class SessionItems:
    """The items of an OpenAI Agents session. Each comes back exactly as it was added."""

    def __init__(self, space: Space, conversation: str) -> None:
        self._space = space
        self._conversation = Conversation(space, conversation)
        self._newest = turns_of(conversation, newest_first=True)

    def add(self, items: Iterable[Mapping[str, object]]) -> None:
        """Append every item, even one whose id is already here."""
        messages = map(_as_message, values.sequence(items, "items"))
        self._space.add([message_draft(self._conversation.name, one) for one in messages])

    def latest(self, count: int | None) -> list[JsonObject]:
        """Return the last `count` items or all, oldest first, extended back to a step's start.

        Dropping the partial step instead would lose data: the SDK takes a short answer for the
        whole history, and checks whether a write landed by reading the last items back.
        """
        expected = count and count + _LOOK_BACK
        with self._space.read() as reader:
            older: Iterator[JsonObject] = (
                as_item(row.body) for row in reader.scan(self._newest, expected=expected)
            )
            items = list(islice(older, count))
            if items and _is_result(items[-1]):
                for item in older:
                    if not (_is_result(items[-1]) or _is_call(item)):
                        older = chain([item], older)
                        break
                    items.append(item)
            if items and _may_need_reasoning(items[-1]):
                items += _back_to_reasoning(older)
        return items[::-1]

    def pop(self) -> JsonObject | None:
        with self._space.write() as batch:
            batch.want_scan(self._newest, 1)
            prepare_to_remove(batch, self._conversation.name)
            newest = list(batch.scan(self._newest, limit=1))
            batch.remove(newest)
        return as_item(newest[0].body) if newest else None

    def clear(self) -> None:
        self._conversation.clear()


def _as_message(item: object) -> Mapping[str, object]:
    if not isinstance(item, Mapping):
        raise values.wrong_type("an item", "a dict", item)
    role, content = item.get("role"), item.get("content")
    if not (isinstance(role, str) and role.strip() and isinstance(content, str | list)):
        return carrying(item)
    if _OUR_FIELDS.isdisjoint(item) and isinstance(item.get("name"), str | None):
        return item
    return {"role": role, "content": content, CARRIED: item}


def _is_result(item: JsonObject) -> bool:
    if isinstance(item.get("role"), str):
        return is_tool_result(item)
    return str(item.get("type")).endswith("_output")


def _is_call(item: JsonObject) -> bool:
    return "call_id" in item and not _is_result(item)


def _is_reasoning(item: JsonObject) -> bool:
    return item.get("type") == "reasoning"


def _is_from_model(item: JsonObject) -> bool:
    return item.get("role") in (None, "assistant") and not _is_result(item)


def _may_need_reasoning(item: JsonObject) -> bool:
    """Whether OpenAI's API may refuse this item without the reasoning item that led to it."""
    is_known = "id" in item or "call_id" in item
    return is_known and _is_from_model(item) and not _is_reasoning(item)


def _back_to_reasoning(older: Iterator[JsonObject]) -> list[JsonObject]:
    """Return the model's items back to this step's reasoning, or none if it has none."""
    passed = []
    for item in takewhile(_is_from_model, older):
        passed.append(item)
        if _is_reasoning(item):
            return [*passed, *takewhile(_is_reasoning, older)]
    return []
