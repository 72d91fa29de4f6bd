"""Entities that were merged from a stated one and a learned one.

Such an entity keeps the learned one's sources, so filters test them. Its body's "learned" field
says which parts came from there: when the sources are forgotten, those go and the rest stays.
"""

from collections.abc import Sequence, Set
from dataclasses import replace

from wellkept.common.values import JsonObject
from wellkept.items.batch import Batch
from wellkept.items.drafts import Draft
from wellkept.memory.wording import plain
from wellkept.storage.rows import Edge, Row


def mark_learned(batch: Batch, merged: Draft, rows: Sequence[Row], derived: Set[str]) -> Draft:
    """Record which names and type of a merged entity came only from its learned parts."""
    stated = [stated_part(r.body) for r in rows if r.id not in derived or r.body.get("learned")]
    if not stated:
        return merged
    stated_names = {plain(name) for body in stated for name in _names(body)}
    names = [name for name in _names(merged.body) if plain(name) not in stated_names]
    type = merged.body["type"] if all(b["type"] != merged.body["type"] for b in stated) else None
    if not (names or type):  # All of it was stated, so it needs no sources.
        batch.unlink(edge for edge in batch.edges_from([str(merged.id)]) if edge.derived)
        return replace(merged, body=merged.body | {"learned": None})
    learned = {"names": names, "type": type, "stated_name": stated[0]["name"]}
    return replace(merged, body=merged.body | {"learned": learned})


def stated_part(body: JsonObject) -> JsonObject:
    """Return an entity's body without the names and the type that it learned."""
    if not (learned := body.get("learned")):
        return body
    lost, fallback = set(map(plain, learned["names"])), learned["stated_name"]
    name, *aliases = [name for name in _names(body) if plain(name) not in lost] or [fallback]
    type = None if body["type"] == learned["type"] else body["type"]
    return body | {"name": name, "aliases": aliases, "type": type, "learned": None}


def keep_through_edits(batch: Batch, changes: list[tuple[Row, Row]]) -> None:
    """Put the "learned" field back after an edit, which keeps only the public fields."""
    batch.put_many(
        [
            Draft.of(new, learned=old.body["learned"])
            for old, new in changes
            if old.body.get("learned") and "learned" not in new.body
        ]
    )


def on_source_lost(batch: Batch, rows: list[Row], lost: list[Edge]) -> None:
    """Remove what was learned if its last source is gone, or one that it borrowed words from."""
    supported = {e.source for e in batch.edges_from([row.id for row in rows]) if e.derived}
    supported -= {edge.source for edge in lost if edge.properties.get("borrowed")}
    orphans = [row for row in rows if row.id not in supported]
    batch.unlink(edge for edge in batch.edges_from([row.id for row in orphans]) if edge.derived)
    batch.put_many([Draft.of(r, **stated_part(r.body)) for r in orphans if r.body.get("learned")])
    batch.remove(row for row in orphans if not row.body.get("learned"))


def _names(body: JsonObject) -> list[str]:
    return [body["name"], *body["aliases"]]
