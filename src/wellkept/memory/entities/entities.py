"""Entities: people, places and things, and the links between them."""

import builtins
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput, NotFound
from wellkept.items.batch import Batch
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.kinds import Item, Kind
from wellkept.items.reader import Reader
from wellkept.memory.entities import graph, learned, names
from wellkept.memory.entities.graph import Link
from wellkept.memory.wording import joined, plain
from wellkept.storage.rows import Edge, Row, Selection


@dataclass(frozen=True, kw_only=True)
class Entity(Item):
    name: str
    type: str | None
    properties: JsonObject
    aliases: list[str]


def _description(body: JsonObject) -> str:
    name = f"{body['name']} ({body['type']})" if body["type"] else body["name"]
    aliases = body["aliases"] and {"Also known as": body["aliases"]}
    return joined(". ", name, aliases, body["properties"])


def _on_changed(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    names.index_aliases(batch, (new for _, new in changes))
    learned.keep_through_edits(batch, changes)


ENTITY, GRAPH_NODE = (
    Kind(
        name,
        Entity,
        text=_description,
        title=itemgetter("name"),
        indexed_name=lambda draft: plain(draft.body["name"]),
        on_added=names.index_aliases,
        on_changed=_on_changed,
        on_source_lost=learned.on_source_lost,
        recalled=True,
        has_sources=True,
        linked=True,
    )
    for name in ("entity", "graph_node")
)


def entity_draft(
    name: object,
    type: object = None,
    properties: object = None,
    aliases: object = None,
    *,
    kind: Kind[Entity] = ENTITY,
    **common: Any,
) -> Draft:
    """Check an entity. If it is given sources with `batch.derive`, it is removed with the last."""
    body = {
        "name": values.text(name, "name"),
        "type": values.optional_string(type, "type"),
        "properties": values.json_object(properties, "properties"),
        "aliases": values.texts(aliases, "aliases"),
    }
    return Draft(kind, body, **common)


def want_entities_named(reader: Reader, wanted: Set[str]) -> None:
    for name in wanted:
        names.want_named(reader, Selection(kind=ENTITY.name, name=name))
    names.want_aliased(reader, wanted)


def entities_named(reader: Reader, name: str) -> list[Row]:
    """Return the entities that have this name or alias, ignoring case, oldest first."""
    return list(names.named(reader, Selection(kind=ENTITY.name, name=name)))


def link_entities(batch: Batch, edges: Sequence[Edge], kind: Kind[Entity] = ENTITY) -> None:
    """Store edges from `graph.relationship`, if all their ends are entities of this space."""
    ends = list(dict.fromkeys(id for edge in edges for id in (edge.source, edge.target)))
    found = batch.get_many(ends)
    for id in ends:
        if id not in found or found[id].kind != kind.name:
            raise NotFound(f"There is no {kind.name} with the id {id!r} here")
    batch.link(edges)


class Entities(Collection[Entity]):
    _kind = ENTITY

    def add(
        self,
        name: str,
        *,
        type: str | None = None,
        properties: JsonObject | None = None,
        aliases: Sequence[str] | None = None,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Entity:
        """Add an entity. Names need not be unique, so give a key to keep one up to date."""
        return self._add(self._draft(name, type, properties, aliases, key=key, metadata=metadata))

    def list(
        self,
        *,
        name: str | None = None,
        type: str | None = None,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Entity]:
        """List entities in order of creation. `name` ignores case, and matches aliases too."""
        values.optional_string(type, "type")
        values.optional_string(name, "name")

        def matches(row: Row) -> bool:
            return type in (None, row.body["type"])

        scan = None if name is None else names.named
        return self._list(
            where, limit, after, newest_first, matches, scan, name=name, mentions=type
        )

    def update(
        self,
        id: str,
        *,
        name: str = KEEP,
        type: str | None = KEEP,
        properties: JsonObject | None = KEEP,
        aliases: Sequence[str] | None = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> Entity:
        return self._update(
            id, name=name, type=type, properties=properties, aliases=aliases, metadata=metadata
        )

    def link(
        self,
        source: str,
        target: str,
        type: str,
        weight: float = 1.0,
        properties: JsonObject | None = None,
    ) -> Link:
        """Relate two entities. Linking them again by the same type replaces that link."""
        edge = graph.relationship(source, target, type, weight, properties)
        with self._space.write() as batch:
            batch.want_edges_between([(edge.source, edge.target)])
            link_entities(batch, [edge], self._kind)
            # Read back, since one that replaces another keeps its time of creation.
            stored = batch.edges_between([(edge.source, edge.target)])
        return graph.to_link(next(one for one in stored if one.type == edge.type))

    def unlink(self, source: str, target: str, type: str | None = None) -> bool:
        """Remove the link of this type, or of every type, and return whether any existed."""
        ends = values.identifier(source, "source"), values.identifier(target, "target")
        values.optional_identifier(type, "type")
        with self._space.write() as batch:
            batch.want_edges_between([ends])
            found = batch.edges_between([ends]) if self._find(batch, source) else []
            edges = [edge for edge in found if type in (None, edge.type)]
            batch.unlink(edges)
        return bool(edges)

    def links(self, id: str) -> builtins.list[Link]:
        """List the links from and to an entity, oldest first."""
        values.identifier(id, "id")
        with self._space.read() as reader:
            reader.want_edges_at([id])
            edges = graph.relationships_at(reader, [id]) if self._find(reader, id) else []
        return list(map(graph.to_link, edges))

    def neighbours(self, id: str, depth: int = 1) -> builtins.list[Entity]:
        """List the entities within `depth` links of this one in either direction, nearest first."""
        depth = values.integer(depth, "depth")
        with self._space.read() as reader:
            walk = graph.Walk(reader, values.identifier(id, "id")).spread(depth)
            return self._load(reader, [*walk.reached][1:])

    def path(self, a: str, b: str) -> builtins.list[Entity]:
        """Return the entities on a shortest path from a to b inclusive, or [] if there is none."""
        with self._space.read() as reader:
            ids = graph.shortest_path(reader, values.identifier(a, "a"), values.identifier(b, "b"))
            return self._load(reader, ids)

    def merge(self, keep: str, drop: str) -> Entity:
        """Make two entities one. The kept one gains the other's names, links and properties."""
        if values.identifier(keep, "keep") == values.identifier(drop, "drop"):
            raise InvalidInput("keep and drop must be two different entities")
        with self._space.read() as reader:  # So that the text is embedded before the lock is taken.
            reader.want_ids([keep, drop])
            expected = _merged(self._require(reader, keep), self._require(reader, drop))
        with self._space.write([expected]) as batch:
            batch.want_ids([keep, drop])
            batch.want_edges_at([keep, drop])
            kept, dropped = self._require(batch, keep), self._require(batch, drop)
            derived = {edge.source for edge in batch.edges_from([keep, drop]) if edge.derived}
            _move_edges(batch, drop, keep)
            draft = _merged(kept, dropped)
            if derived:
                draft = learned.mark_learned(batch, draft, [kept, dropped], derived)
            batch.remove([dropped])
            return self._kind.load(batch.put(draft))

    aadd = twin(add)
    alist = twin(list)
    aupdate = twin(update)
    alink = twin(link)
    aunlink = twin(unlink)
    alinks = twin(links)
    aneighbours = twin(neighbours)
    apath = twin(path)
    amerge = twin(merge)

    def _draft(self, *fields: Any, **named: Any) -> Draft:
        return entity_draft(*fields, kind=self._kind, **named)

    def _load(self, reader: Reader, ids: Sequence[str]) -> builtins.list[Entity]:
        rows = reader.get_many(ids)
        found = (rows[id] for id in ids if id in rows)
        return [self._kind.load(row) for row in found if row.kind == self._kind.name]


class GraphNodes(Entities):
    """A second graph in the same space, apart from its entities."""

    _kind = GRAPH_NODE


def _move_edges(batch: Batch, drop: str, keep: str) -> None:
    """Move `drop`'s links to `keep`, except duplicates and those between the two."""
    edges = batch.edges_at([keep, drop])
    own = {edge.identity for edge in edges}
    moved = []
    for edge in edges:
        source, target = (keep if id == drop else id for id in (edge.source, edge.target))
        between = source == target and edge.source != edge.target
        if not between and (source, edge.type, target) not in own:
            moved.append(replace(edge, source=source, target=target))
    batch.link(moved)


def _merged(kept: Row, dropped: Row) -> Draft:
    spellings: dict[str, str] = {}
    for row in (kept, dropped):
        for name in (row.body["name"], *row.body["aliases"]):
            spellings.setdefault(plain(name), name)
    draft = Draft.of(
        kept,
        type=kept.body["type"] or dropped.body["type"],
        properties=dropped.body["properties"] | kept.body["properties"],
        aliases=list(spellings.values())[1:],
    )
    return replace(draft, key=kept.key or dropped.key, metadata=dropped.metadata | kept.metadata)
