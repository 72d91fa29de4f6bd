"""The records of an export, written and read. docs/reference/export-format.md describes them."""

import dataclasses
import functools
import json
import reprlib
import typing
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.memory.entities.entities import ENTITY
from wellkept.memory.entities.graph import relationship
from wellkept.memory.entities.learned import stated_part
from wellkept.memory.facts.records import Fact, fact_draft
from wellkept.storage.digests import digest
from wellkept.storage.owners import Owner
from wellkept.storage.rows import Edge, Row
from wellkept.transfer.options import Place
from wellkept.transfer.parsing.fields import an_object

VERSION = 1
START, ITEM, LINK, END = "wellkept_export", "item", "link", "end"

_OWNERS = (Owner.USER, Owner.SHARED, Owner.LIBRARY, Owner.APP, Owner.NAMESPACE)
_COLUMNS = ("id", "kind", "key", "parent", "position")
_TIMES = ("at", "expires_at", "created_at", "updated_at")
# Left out of the seal: whatever their values, these are checked in full and can break no read.
_UNSEALED = ("owner", "space", "user", "at", "created_at", "updated_at", "seal")
# The kinds whose public record shows all that a read needs, so that an edit can be checked.
_EDITABLE = ("note", "message", "document", "episode", "entity", "graph_node", "fact", "working")


def sealed(record: JsonObject) -> JsonObject:
    return record | {"seal": _seal(record)}


def is_intact(record: JsonObject) -> bool:
    return bool(record.get("seal") == _seal(record))


def _seal(record: JsonObject) -> str:
    """A checksum, against damage and edits. It is no signature: anyone can compute it."""
    covered = {name: value for name, value in record.items() if name not in _UNSEALED}
    tag = str(record.get("owner")).partition(":")[0]
    return digest(json.dumps([tag, covered], sort_keys=True))[:16]


def item_record(place: Place, row: Row) -> JsonObject:
    columns = {name: values.json_ready(getattr(row, name)) for name in (*_COLUMNS, *_TIMES)}
    return sealed(_start(ITEM, place) | columns | {"metadata": row.metadata, "body": row.body})


def link_record(place: Place, edge: Edge) -> JsonObject:
    fields: JsonObject = values.json_ready(edge)
    return _start(LINK, place) | {"relation": fields.pop("type")} | fields


def _start(type: str, place: Place) -> JsonObject:
    assigned = {} if place.user is None else {"user": place.user}
    return {"type": type, "owner": place.owner, "space": place.space} | assigned


def read_place(record: JsonObject) -> Place:
    tag, _, name = values.string(record.get("owner"), "owner").partition(":")
    if tag not in _OWNERS:
        raise InvalidInput(f"owner must start with one of {', '.join(f'{o}:' for o in _OWNERS)}")
    user = values.optional_identifier(record.get("user"), "user")
    return Place(
        Owner(tag).named(name),
        values.identifier(record.get("space"), "space"),
        None if tag in (Owner.USER, Owner.SHARED, Owner.LIBRARY) else user,
    )


def read_link(record: JsonObject) -> Edge:
    derived = values.flag(record.get("derived", False), "derived")
    type = "derived" if derived else record.get("relation")
    ends = record.get("source"), record.get("target")
    edge = relationship(*ends, type, record.get("weight", 1.0), record.get("properties"))
    created_at = values.optional_moment(record.get("created_at"), "created_at") or edge.created_at
    return replace(edge, type="" if derived else edge.type, derived=derived, created_at=created_at)


def read_item(record: JsonObject, place: Place, *, edited: bool) -> Draft:
    """Turn an item's record into a draft. An edited record is checked field by field."""
    name = values.string(record.get("kind"), "kind")
    if (kind := KINDS.get(name)) is None:
        raise InvalidInput(f"this version knows no kind {reprlib.repr(name)}")
    if edited and (name not in _EDITABLE or not (place.is_a_users or place.is_shared)):
        raise InvalidInput(f"this {name} was edited or damaged, and its kind can't be edited")
    if kind.counted_by and record.get("expires_at") is not None:  # It would go on being counted.
        raise InvalidInput(f"a {name} can't expire")
    body, parent = an_object(record.get("body"), "body"), record.get("parent") or ""
    try:
        if edited:
            _check_body(kind, body)
        draft = Draft(
            kind,
            body,
            id=values.identifier(record.get("id"), "id"),
            key=record.get("key"),
            parent=values.identifier(parent, "parent") if parent or kind.counted_by else "",
            position=values.optional_integer(record.get("position"), "position"),
            metadata=record.get("metadata"),
            at=None if (at := record.get("at")) is None else values.local_moment(at, "at"),
            **{time: values.optional_moment(record.get(time), time) for time in _TIMES[1:]},
        )
        # What the write will work out is asked for now, while one record can still be refused.
        values.optional_integer(draft.position, "position")
        values.optional_string(draft.name, "name")
        if not isinstance(draft.text, str):
            raise values.wrong_type(f"the {name}'s text", "text", draft.text)
    except InvalidInput:
        raise
    except KeyError as error:
        raise InvalidInput(f"the {name}'s body lacks {error}") from None
    except (ArithmeticError, AttributeError, IndexError, TypeError, ValueError):
        raise InvalidInput(f"a field in the {name}'s body has a wrong value") from None
    return draft


def _check_body(kind: Kind[Item], body: JsonObject) -> None:
    """Read it as a caller would, and hold each field to the type that its record declares."""
    now = values.now()
    checked = {field: values.json_value(value, field) for field, value in body.items()}
    row = Row(
        id="id",
        kind=kind.name,
        key=None,
        parent="",
        position=0,
        name=None,
        at=now,
        expires_at=None,
        created_at=now,
        updated_at=now,
        metadata_json="{}",
        body_json=values.dump_json(checked),
    )
    item = kind.load(row)
    for field, check in _field_checks(kind).items():
        try:
            check(getattr(item, field))
        except ValueError:
            raise InvalidInput(f"the {kind.name}'s {field} has the wrong type") from None
    if isinstance(item, Fact):  # Inference makes new facts of its parts.
        fact_draft(item.subject, item.predicate, item.object, item.confidence)
    if kind is ENTITY:  # What it becomes when its sources are forgotten.
        values.text(stated_part(body)["name"], "name")


@functools.cache
def _field_checks(kind: Kind[Item]) -> dict[str, Callable[[Any], object]]:
    from pydantic import TypeAdapter  # Slow to load, and few exports are edited.

    hints = typing.get_type_hints(kind.record)
    fields = (field.name for field in dataclasses.fields(kind.record))
    return {
        name: functools.partial(TypeAdapter(hints[name]).validate_python, strict=True)
        for name in fields
    }
