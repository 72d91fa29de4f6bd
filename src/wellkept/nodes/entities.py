"""The entity type."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice

from wellkept.api.internals import revised
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.batch import Batch
from wellkept.items.reader import Reader
from wellkept.memory.entities import graph
from wellkept.memory.entities.entities import (
    ENTITY,
    Entity,
    entities_named,
    entity_draft,
    link_entities,
)
from wellkept.memory.wording import joined
from wellkept.nodes.base import PersistentMemoryBase, naming
from wellkept.nodes.fields import (
    METADATA,
    REQUIRED,
    Field,
    Fields,
    count,
    kept,
    result_count,
    shown,
)
from wellkept.search.related import related
from wellkept.storage.rows import Edge, Row, Selection

_FIELDS = {
    "name": Field("name", values.text, REQUIRED),
    "entity_type": Field("type", values.text, "unknown"),
    "properties": Field("properties", values.json_object),
    "aliases": Field("aliases", values.texts),
    "metadata": METADATA,
}
LINK_FIELDS = {
    "type": Field("type", values.identifier, "related_to"),
    "weight": Field("weight", values.number, 1.0),
    "properties": Field("properties", values.json_object),
}


class EntityMemory(PersistentMemoryBase, memory_type="ENTITY_MEMORY"):
    _kinds = (ENTITY,)
    _selectors = ("entity_id",)
    _narrowing = ("id", "entity_id", "name", "type", "aliases", "properties")

    def _store(self, data: Fields) -> JsonObject:
        draft = entity_draft(**data.arguments(_FIELDS))
        with self._space.write([draft]) as batch:
            row = batch.put(draft)
            return {"entity_id": row.id, "relationships_created": _relate(batch, row.id, data)}

    def _retrieve(self, query: Fields) -> JsonObject:
        hits = self._searched(query)
        with self._space.read() as reader:
            rows = _found(reader, query) if hits is None else hits
            entities = self._with_relationships(reader, rows)
        return {"entities": entities, "total_count": len(entities)}

    def _update(self, data: Fields) -> JsonObject:
        """`relationships`, if named, replaces those that start at the entity."""
        id = data.required("entity_id", values.identifier)
        changes = kept(_FIELDS) | data.changes(_FIELDS, others=("relationships",))
        with self._revising(data, lambda row: revised(self.memory.entities, row, changes)) as (
            batch,
            draft,
        ):
            row = batch.put(draft)
            if "relationships" in data.given:
                batch.unlink([edge for edge in batch.edges_from([id]) if not edge.derived])
                _relate(batch, id, data)
            return {"updated": 1, "data": self._with_relationships(batch, [row])}

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        return [reader.get(query.required("entity_id", values.identifier), ENTITY)]

    def _show(self, record: Entity) -> JsonObject:
        return {"id": record.id, **shown(record, _FIELDS)}

    def _with_relationships(self, reader: Reader, rows: Sequence[Row]) -> list[JsonObject]:
        at = defaultdict(list)
        for edge in graph.relationships_at(reader, [row.id for row in rows]):
            for id in {edge.source, edge.target}:
                at[id].append(_show_relationship(edge))
        return [{**self._show_row(row), "relationships": at[row.id]} for row in rows]

    def _searched(self, query: Fields) -> list[Row] | None:
        """The entities related to `query`, or None if they are to be listed instead."""
        if "query" not in query or "name" in query or "entity_id" in query:
            return None
        text, most = query.required("query", values.text), query.get("limit", result_count, 10)
        return [hit.row for hit in related(self._space, text, ENTITY, most, _of_type(query))]

    def _lines(self, query: Fields) -> list[str]:
        hits = self._searched(query)
        with self._space.read() as reader:
            rows = _found(reader, query) if hits is None else hits
            edges = graph.relationships_at(reader, [row.id for row in rows])
            ends = {id for edge in edges for id in (edge.source, edge.target)}
            return described(rows, edges, reader.get_many(sorted(ends)))


def described(rows: Sequence[Row], edges: Sequence[Edge], ends: Mapping[str, Row]) -> list[str]:
    """A line for each entity, with its relationships."""
    told = defaultdict(list)
    listed = {row.id for row in rows}
    for edge in edges:
        source, target = (ends[id].body["name"] for id in (edge.source, edge.target))
        told[edge.source if edge.source in listed else edge.target].append(
            f"{source} {edge.type} {target}"
        )
    return [joined(". ", ENTITY.text(row.body), *told[row.id]) for row in rows]


def _found(reader: Reader, query: Fields) -> list[Row]:
    name, type = query.optional("name", values.text), query.optional("entity_type", values.text)
    limit = query.optional("limit", count)
    rows: Iterable[Row | None]
    if (id := query.optional("entity_id", values.identifier)) is not None:
        rows = [reader.get(id, ENTITY)]
        if name is not None:
            rows = [row for row in entities_named(reader, name) if row.id == id]
    elif name is not None:
        rows = entities_named(reader, name)
    else:
        rows = reader.scan(Selection(kind=ENTITY.name, mentions=type), expected=limit)
    return list(islice(filter(_of_type(query), filter(None, rows)), limit))


def _of_type(query: Fields) -> Callable[[Row], bool]:
    type = query.optional("entity_type", values.text)
    return lambda row: type in (None, row.body["type"])


def _relate(batch: Batch, source: str, data: Fields) -> int:
    """Also takes relationships as `retrieve` shows them, and leaves those that point here alone."""
    edges = []
    for given in data.each("relationships"):
        target = given.required("target_entity_id", values.identifier)
        if target == source and given.get("source_entity_id", values.identifier, source) != source:
            continue
        fields = given.arguments(LINK_FIELDS)
        if "type" not in given:
            fields["type"] = given.get("relationship_type", values.identifier, fields["type"])
        edges.append(graph.relationship(source, target, **fields))
    with naming("target_entity_id"):
        link_entities(batch, edges)
    return len({(edge.type, edge.target) for edge in edges})


def _show_relationship(edge: Edge) -> JsonObject:
    return {
        "source_entity_id": edge.source,
        "target_entity_id": edge.target,
        "relationship_type": edge.type,
        "properties": edge.properties,
    }
