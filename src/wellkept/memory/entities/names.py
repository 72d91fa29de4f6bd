"""Finding entities by name or alias, ignoring case.

An item has only one indexed name, so each alias is stored as a derived edge from the alias's digest
to the entity. That way it is indexed, is removed with the entity, and is rebuilt on import.
"""

from collections.abc import Iterable
from dataclasses import replace
from heapq import merge
from operator import attrgetter

from wellkept.items.batch import Batch
from wellkept.items.reader import Reader
from wellkept.memory.wording import plain
from wellkept.storage.digests import digest
from wellkept.storage.rows import Edge, Row, Selection


def index_aliases(batch: Batch, rows: Iterable[Row]) -> None:
    """Link entities to their aliases. Changing an entity's text has removed its old links."""
    batch.link(
        [
            Edge(source=source, target=row.id, type="", derived=True, created_at=row.created_at)
            for row in rows
            for source in set(map(_source, row.body["aliases"]))
        ]
    )


def want_named(reader: Reader, selection: Selection, expected: int | None = None) -> Selection:
    """Ask for what `named` reads first, and return the selection by the entities' own name."""
    own = replace(selection, name=plain(str(selection.name)))
    reader.want_scan(own, expected)
    reader.want_edges_from([_source(str(own.name))])
    return own


def named(reader: Reader, selection: Selection, expected: int | None = None) -> Iterable[Row]:
    """Yield the entities that have the selection's name or alias, in the selection's order."""
    own = want_named(reader, selection, expected)
    name = str(own.name)
    aliased = reader.get_many([edge.target for edge in reader.edges_from([_source(name)])])
    others = selection.arrange(
        row
        for row in aliased.values()
        if row.kind == selection.kind and _is_only_an_alias(name, row)
    )
    return merge(reader.scan(own), others, key=attrgetter("id"), reverse=selection.newest_first)


def want_aliased(reader: Reader, names: Iterable[str]) -> None:
    """Ask for the entities that have any of these aliases."""
    reader.want_ids(edge.target for edge in reader.edges_from(list(map(_source, names))))


def _source(alias: str) -> str:
    return f"alias:{digest(plain(alias))}"


def _is_only_an_alias(name: str, row: Row) -> bool:
    return name != plain(row.body["name"]) and name in map(plain, row.body["aliases"])
