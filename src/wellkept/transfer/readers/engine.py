"""A workflow engine's memory tables. Each node's rows go where our node of its type reads them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.drafts import Draft
from wellkept.memory.conversations.messages import message_draft
from wellkept.memory.entities.entities import ENTITY, entity_draft
from wellkept.memory.entities.graph import relationship
from wellkept.memory.notes import NOTE
from wellkept.memory.working import WORKING
from wellkept.storage.engine_tables import EngineTables
from wellkept.transfer.entries import Add, Entry, Relate, Skip, attempt
from wellkept.transfer.options import DEFAULT, Options, Place
from wellkept.transfer.parsing.fields import an_object, as_identifier

_NODE = "memory_node_id"


def read(tables: EngineTables, options: Options) -> Iterator[Entry]:
    options.refuse_merging(
        users=tables.users(),
        spaces=(_node(row) for name in tables.names for row in tables.rows(name)),
    )
    for name in tables.names:
        for row in tables.rows(name):
            yield from attempt(f"{name}, id {row.get('id')}", _row, name, row, options)


def _row(table: str, row: JsonObject, options: Options) -> Iterator[Entry]:
    user = values.identifier(
        as_identifier(row.get("user_id"), "user_id") or options.user, "user_id"
    )
    place = options.place(user, as_identifier(_node(row), _NODE))
    created_at = values.optional_moment(row.get("created_at"), "created_at")
    if table == "entity_relationships":
        link = _relationship(place, row)
        yield replace(link, edge=replace(link.edge, created_at=created_at or link.edge.created_at))
        return
    draft = _DRAFTS[table](row, as_identifier(row.get("id"), "id"))
    if draft.expires_at and draft.expires_at <= values.now():
        yield Skip("working value that has expired")
    else:
        yield Add(place, replace(draft, at=created_at, created_at=created_at))


def _node(row: JsonObject) -> object:
    """Returns a row's node id, which may be in a JSON column or in a relationship's source."""
    if isinstance(source := row.get("source_entity"), dict):
        return _node(source)
    holders = (row, row.get("properties"), row.get("metadata"))
    return next((one[_NODE] for one in holders if isinstance(one, dict) and one.get(_NODE)), None)


def _own(row: JsonObject, column: str) -> JsonObject:
    """Returns a JSON column without the node id."""
    return {k: value for k, value in an_object(row.get(column), column).items() if k != _NODE}


def _message(row: JsonObject, key: str | None) -> Draft:
    order = values.optional_integer(row.get("message_order"), "message_order")
    message = {
        "role": row.get("role"),
        "content": row.get("content"),
        "metadata": row.get("metadata"),
    }
    draft = message_draft(DEFAULT, message | {"key": key or str(order)})
    return replace(draft, position=order)


def _embedding(row: JsonObject, key: str | None) -> Draft:
    """The vector stays behind: it came from another model than the store's."""
    text = values.text(row.get("content"), "content")
    return Draft(NOTE, {"text": text}, key=key, metadata=_own(row, "metadata"))


def _entity(row: JsonObject, key: str | None) -> Draft:
    key = values.identifier(key, "id")
    return entity_draft(row.get("name"), row.get("entity_type"), _own(row, "properties"), key=key)


def _working_value(row: JsonObject, _: str | None) -> Draft:
    expires_at = None if row.get("expires_at") == "infinity" else row.get("expires_at")
    return Draft(
        WORKING,
        {"value": values.json_value(row.get("value"), "value")},
        key=values.identifier(row.get("key"), "key"),
        metadata=row.get("metadata"),
        expires_at=values.optional_moment(expires_at, "expires_at"),
    )


def _relationship(place: Place, row: JsonObject) -> Relate:
    ends = (as_identifier(row.get(end), end) for end in ("source_entity_id", "target_entity_id"))
    type = row.get("relationship_type") or "related_to"
    edge = relationship(next(ends), next(ends), type, properties=_own(row, "properties"))
    return Relate(place, edge, keys_of=ENTITY)


_DRAFTS: dict[str, Callable[[JsonObject, str | None], Draft]] = {
    "conversation_buffers": _message,
    "embeddings": _embedding,
    "entities": _entity,
    "memory_data": _working_value,
}
