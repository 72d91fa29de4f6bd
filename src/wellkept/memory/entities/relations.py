"""Finding entities, and reading, replacing and describing their links in bulk."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from wellkept.items.batch import Batch
from wellkept.items.reader import Reader
from wellkept.memory.entities.entities import ENTITY, entities_named, link_entities
from wellkept.memory.entities.graph import relationships_at
from wellkept.memory.wording import joined
from wellkept.storage.rows import Edge, Row, Selection


def find_entities(
    reader: Reader, *, id: str | None, name: str | None, type: str | None, limit: int | None
) -> list[Row]:
    """Return the entities that match all that is given, oldest first. A name may be an alias."""
    rows: Iterable[Row]
    if name is not None:
        rows = (row for row in entities_named(reader, name) if id in (None, row.id))
    elif id is not None:
        reader.want_edges_at([id])
        rows = filter(None, [reader.get(id, ENTITY)])
    else:
        rows = reader.scan(Selection(kind=ENTITY.name, mentions=type), expected=limit)
    return list(islice((row for row in rows if type in (None, row.body["type"])), limit))


def links_by_entity(reader: Reader, rows: Sequence[Row]) -> Mapping[str, list[Edge]]:
    """Return the links that start or end at each entity, by its id."""
    links = defaultdict(list)
    for edge in relationships_at(reader, [row.id for row in rows]):
        for id in {edge.source, edge.target}:
            links[id].append(edge)
    return links


def replace_links(batch: Batch, source: str, edges: Sequence[Edge]) -> None:
    """Make these the only links that start at an entity. Those that end at it stay."""
    batch.unlink([edge for edge in batch.edges_from([source]) if not edge.derived])
    link_entities(batch, edges)


def describe(rows: Sequence[Row], edges: Sequence[Edge], ends: Mapping[str, Row]) -> list[str]:
    """Return a line of text for each entity and its links. Each link appears once."""
    told = defaultdict(list)
    listed = {row.id for row in rows}
    for edge in edges:
        if edge.source in ends and edge.target in ends:  # One may have been deleted meanwhile.
            source, target = (ends[id].body["name"] for id in (edge.source, edge.target))
            teller = edge.source if edge.source in listed else edge.target
            told[teller].append(f"{source} {edge.type} {target}")
    return [joined(". ", ENTITY.text(row.body), *told[row.id]) for row in rows]
