"""The entity type."""

from collections.abc import Sequence

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.reader import Reader
from wellkept.memory.entities import graph, relations
from wellkept.memory.entities.entities import ENTITY, Entity, entity_draft, link_entities
from wellkept.nodes.base import PersistentMemoryBase, naming
from wellkept.nodes.fields import METADATA, REQUIRED, Field, Fields, count, result_count, shown
from wellkept.search.related import related
from wellkept.storage.rows import Edge, Row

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
            batch.want_ids(map(_target, data.each("relationships")))
            row = batch.put(draft)
            with naming("target_entity_id"):
                link_entities(batch, edges := _links(row.id, data))
        return {"entity_id": row.id, "relationships_created": len({e.identity for e in edges})}

    def _retrieve(self, query: Fields) -> JsonObject:
        with self._space.read() as reader:
            entities = self._with_relationships(reader, self._found(reader, query))
        return {"entities": entities, "total_count": len(entities)}

    def _update(self, data: Fields) -> JsonObject:
        """Update an entity. `relationships`, if named, replaces those that start at it."""
        id = data.required("entity_id", values.identifier)
        changes = data.update_arguments(_FIELDS, others=("relationships",))
        with self._revising(data, self.memory.entities, changes) as (batch, draft):
            batch.want_edges_at([id])
            batch.want_ids(map(_target, data.each("relationships")))
            row = batch.put(draft)
            if "relationships" in data.given:
                with naming("target_entity_id"):
                    relations.replace_links(batch, id, _links(id, data))
            return {"updated": 1, "data": self._with_relationships(batch, [row])}

    def _show(self, record: Entity) -> JsonObject:
        return {"id": record.id, **shown(record, _FIELDS)}

    def _lines(self, query: Fields) -> list[str]:
        with self._space.read() as reader:
            rows = self._found(reader, query)
            edges = graph.relationships_at(reader, [row.id for row in rows])
            ends = {id for edge in edges for id in (edge.source, edge.target)}
            return relations.describe(rows, edges, reader.get_many(sorted(ends)))

    def _found(self, reader: Reader, query: Fields) -> list[Row]:
        """Search by `query`, unless a name or an id says which entities are wanted."""
        id = query.optional("entity_id", values.identifier)
        name, type = query.optional("name", values.text), query.optional("entity_type", values.text)
        if id or name or "query" not in query:
            limit = query.optional("limit", count)
            return relations.find_entities(reader, id=id, name=name, type=type, limit=limit)
        text, most = query.required("query", values.text), query.get("limit", result_count, 10)
        hits = related(self._space, text, ENTITY, most, lambda r: type in (None, r.body["type"]))
        return [hit.row for hit in hits]

    def _with_relationships(self, reader: Reader, rows: Sequence[Row]) -> list[JsonObject]:
        links = relations.links_by_entity(reader, rows)
        return [
            {**self._show_row(row), "relationships": list(map(_show_link, links[row.id]))}
            for row in rows
        ]


def _target(relationship: Fields) -> str:
    return relationship.required("target_entity_id", values.identifier)


def _links(source: str, data: Fields) -> list[Edge]:
    """Read relationships, also as `retrieve` shows them. Those that point here are skipped."""
    edges = []
    for given in data.each("relationships"):
        target = _target(given)
        if target == source and given.get("source_entity_id", values.identifier, source) != source:
            continue
        fields = given.arguments(LINK_FIELDS)
        if "type" not in given:
            fields["type"] = given.get("relationship_type", values.identifier, fields["type"])
        edges.append(graph.relationship(source, target, **fields))
    return edges


def _show_link(edge: Edge) -> JsonObject:
    return {
        "source_entity_id": edge.source,
        "target_entity_id": edge.target,
        "relationship_type": edge.type,
        "properties": edge.properties,
    }
