"""The graph type. The caller's id for a node is its key."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.batch import Batch
from wellkept.items.collection import KEEP
from wellkept.items.drafts import Draft
from wellkept.items.reader import Reader
from wellkept.memory.entities import graph, relations
from wellkept.memory.entities.entities import GRAPH_NODE, Entity, GraphNodes, entity_draft
from wellkept.nodes.base import PersistentMemoryBase, existing
from wellkept.nodes.entities import LINK_FIELDS
from wellkept.nodes.fields import METADATA, REQUIRED, Field, Fields, one_of, result_count, shown
from wellkept.recall.analysis.terms import fold
from wellkept.search.related import related
from wellkept.search.search import Found
from wellkept.storage.rows import Edge, Row, Selection

_FIELDS = {
    "label": Field("name", values.text, REQUIRED),
    "type": Field("type", values.string),
    "properties": Field("properties", values.json_object),
    "metadata": METADATA,
}
_QUERY_TYPES = one_of("search_nodes", "traverse", "get_subgraph", "find_paths")


class _Part(NamedTuple):
    """A part of the graph. Its edges join its nodes, and its paths are lists of their ids."""

    nodes: Sequence[Row] = ()
    edges: Sequence[Edge] = ()
    paths: Sequence[list[str]] = ()


class GraphMemory(PersistentMemoryBase, memory_type="GRAPH_MEMORY"):
    _kinds = (GRAPH_NODE,)
    _selectors = ("node_id",)
    _narrowing = ("id", "node_id", "label", "type", "properties", "relationship_types")

    def _store(self, data: Fields) -> JsonObject:
        """Store nodes and relationships. Existing ones are replaced, and not counted as created."""
        if "nodes" not in data and "relationships" not in data:
            raise InvalidInput("nodes or relationships is required")
        drafts = [_draft(node) for node in data.each("nodes")]
        with self._space.write(drafts) as batch:
            relationships = data.each("relationships")
            batch.want_keys(GRAPH_NODE, (key for r in relationships for key in _ends(r).values()))
            batch.put_many(drafts)
            created = _relate(batch, relationships)
            return {"nodes_created": batch.outcomes["added"], "relationships_created": created}

    def _retrieve(self, query: Fields) -> JsonObject:
        part = self._part(query)
        keys = {row.id: row.key for row in part.nodes}
        return {
            "nodes": [self._show_row(row) for row in part.nodes],
            "relationships": [
                {"source": keys[e.source], "target": keys[e.target], **shown(e, LINK_FIELDS)}
                for e in part.edges
            ],
            "paths": [[keys[id] for id in path] for path in part.paths],
        }

    def _update(self, data: Fields) -> JsonObject:
        fields = _fields(data.required("node_id", values.identifier))
        changes = data.update_arguments(fields) | {"aliases": KEEP}
        return self._revise(data, GraphNodes(self._space), changes)

    def _part(self, query: Fields) -> _Part:
        query_type = query.get("query_type", _QUERY_TYPES, "search_nodes")
        if query_type == "search_nodes":
            return self._searched(query)
        with self._space.read() as reader:
            return _paths(reader, query) if query_type == "find_paths" else _around(reader, query)

    def _searched(self, query: Fields) -> _Part:
        text, type = query.optional("query", values.text), query.optional("type", values.string)
        most = query.optional("max_results", result_count)

        def of_type(row: Row) -> bool:
            return type in (None, row.body["type"])

        found = [] if text is None else related(self._space, text, GRAPH_NODE, most or 10, of_type)
        with self._space.read() as reader:
            if text is None:
                selection = Selection(kind=GRAPH_NODE.name, mentions=type)
                rows = list(reader.scan(selection, accept=of_type, limit=most))
            else:
                rows = [one.row for one in _closest(found, text)]
            return _among(rows, reader.edges_from([row.id for row in rows]))

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        return [_node(reader, query, "node_id")]

    def _show(self, record: Entity) -> JsonObject:
        return {"id": record.key, **shown(record, _FIELDS)}

    def _lines(self, query: Fields) -> list[str]:
        part = self._part(query)
        return relations.describe(part.nodes, part.edges, {row.id: row for row in part.nodes})


def _closest(found: list[Found], query: str) -> list[Found]:
    """Prefer nodes that contain the query's words, since a model finds all names alike."""
    return [one for one in found if fold(query.strip()) in fold(one.own_text)] or found


def _fields(key: str) -> dict[str, Field]:
    """Return a node's fields, with its id as the default label."""
    return _FIELDS | {"label": Field("name", values.text, key)}


def _draft(node: Fields) -> Draft:
    key = node.required("id", values.identifier)
    return entity_draft(**node.arguments(_fields(key)), kind=GRAPH_NODE, key=key)


def _node(reader: Reader, given: Fields, field: str) -> Row | None:
    return reader.by_key(GRAPH_NODE, given.required(field, values.identifier))


def _ends(given: Fields) -> dict[str, str]:
    return {end: given.required(end, values.identifier) for end in ("source", "target")}


def _relate(batch: Batch, relationships: list[Fields]) -> int:
    ends = list(map(_ends, relationships))
    nodes = batch.by_keys(GRAPH_NODE, sorted({key for pair in ends for key in pair.values()}))
    edges = []
    for given, pair in zip(relationships, ends, strict=True):
        ids = (existing(nodes.get(key), f"{end} id", key).id for end, key in pair.items())
        edges.append(graph.relationship(*ids, **given.arguments(LINK_FIELDS)))
    stored = batch.edges_between((edge.source, edge.target) for edge in edges)
    batch.link(edges)
    return len({edge.identity for edge in edges} - {edge.identity for edge in stored})


def _around(reader: Reader, query: Fields) -> _Part:
    depth = query.get("max_depth", values.integer, 2)
    if (start := _node(reader, query, "node_id")) is None:
        return _Part()
    walk = graph.Walk(reader, start.id).spread(depth)
    reader.want_edges_from(walk.frontier)
    return _among(_rows(reader, walk.reached), walk.edges + reader.edges_from(walk.frontier))


def _paths(reader: Reader, query: Fields) -> _Part:
    depth = query.get("max_depth", values.integer, 5)
    nodes = reader.by_keys(GRAPH_NODE, keys := list(_ends(query).values()))
    source, target = map(nodes.get, keys)
    if source is None or target is None:
        return _Part()
    paths, edges = graph.paths(reader, source.id, target.id, depth)
    rows = _rows(reader, dict.fromkeys(id for path in paths for id in path))
    left = {row.id for row in rows}
    return _among(rows, edges)._replace(paths=list(filter(left.issuperset, paths)))


def _rows(reader: Reader, ids: Collection[str]) -> list[Row]:
    rows = reader.get_many(list(ids))
    return [rows[id] for id in ids if id in rows]  # One may have been deleted meanwhile.


def _among(nodes: list[Row], edges: Iterable[Edge]) -> _Part:
    ids = {row.id for row in nodes}
    within = {e.identity: e for e in edges if e.source in ids and e.target in ids}
    return _Part(nodes, list(within.values()))
