"""The file of the MCP memory server: entities with observations, and relations between them."""

from collections.abc import Iterator
from contextlib import closing

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.memory.entities.entities import ENTITY, entity_draft
from wellkept.memory.entities.graph import relationship
from wellkept.storage.digests import digest
from wellkept.storage.scratch import Scratch
from wellkept.transfer.entries import Add, Entry, Relate, attempt
from wellkept.transfer.options import Options, Place
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import a_list, an_object, as_identifier, keyword, present
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.readers.users import user_of, users_of_records

FORMAT = "the MCP memory server's file"


def recognises(record: JsonObject) -> bool:
    return _type(record) in ("entity", "relation") or _is_whole_graph(record)


users = users_of_records


def read(source: Source, options: Options) -> Iterator[Entry]:
    observed = _observed_of_namesakes(source, options)

    def entities(record: Record) -> Iterator[Entry]:
        place = options.place(user_of(record.value))
        for entity in _members(record.value, "entity", "entities"):
            yield from attempt(record.where, _entity, place, entity, observed)

    yield from json_records.read_each(source, entities)
    # A second pass, since a relation may come before the entities that it joins.
    for record in json_records.records(source):
        if (
            isinstance(record, Record)
            and isinstance(record.value, dict)
            and recognises(record.value)
        ):
            place = options.place(user_of(record.value))
            for relation in _members(record.value, "relation", "relations"):
                yield from attempt(record.where, _relation, place, relation)


def _observed_of_namesakes(source: Source, options: Options) -> dict[str, list[object]]:
    """Files that were joined may give an entity twice. It gets all of its observations."""

    def entities() -> Iterator[tuple[str, list[object]]]:
        for record in filter(recognises, json_records.objects(source)):
            place = options.place(user_of(record))
            for one in _members(record, "entity", "entities"):
                if isinstance(one, dict) and isinstance(one.get("observations") or [], list):
                    yield repr((place, one.get("name"))), one.get("observations") or []

    with closing(Scratch()) as scratch:
        repeated = {name for name, _ in entities() if scratch.count(digest(name))}
    observed: dict[str, dict[str, object]] = {name: {} for name in repeated}
    for name, observations in entities() if repeated else ():
        if name in repeated:
            observed[name] |= {repr(one): one for one in observations}
    return {name: list(distinct.values()) for name, distinct in observed.items()}


def _type(record: JsonObject) -> str:
    """Some versions of the server leave it out."""
    if record.get("type"):
        return keyword(record["type"])
    if "name" in record and ("entityType" in record or "observations" in record):
        return "entity"
    return "relation" if record.keys() >= {"from", "to", "relationType"} else ""


def _is_whole_graph(record: JsonObject) -> bool:
    """What the server's `read_graph` tool returns."""
    return all(isinstance(record.get(name), list) for name in ("entities", "relations"))


def _members(given: object, type: str, plural: str) -> list[object]:
    if not recognises(record := an_object(given, "a record")):
        raise InvalidInput('type must be "entity" or "relation"')
    if _is_whole_graph(record):
        return a_list(record[plural], plural)
    return [record] if _type(record) == type else []


def _entity(place: Place, given: object, observed: dict[str, list[object]]) -> Iterator[Entry]:
    entity = an_object(given, "an entity")
    observations = a_list(entity.get("observations"), "observations")
    name = values.text(entity.get("name"), "name")
    properties = present({"observations": observed.get(repr((place, name)), observations)})
    key = as_identifier(name, "name")
    yield Add(place, entity_draft(name, entity.get("entityType"), properties, key=key))


def _relation(place: Place, given: object) -> Iterator[Entry]:
    relation = an_object(given, "a relation")
    parts = (
        as_identifier(values.text(relation.get(name), name), name)
        for name in ("from", "to", "relationType")
    )
    yield Relate(place, relationship(*parts), keys_of=ENTITY)
