"""The document type. A `document_id` is the document's key, or else its id."""

from collections.abc import Callable, Iterable
from uuid import uuid4

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items import filters
from wellkept.items.reader import Reader
from wellkept.memory.documents import DOCUMENT, Document
from wellkept.memory.wording import joined
from wellkept.nodes.base import PersistentMemoryBase
from wellkept.nodes.fields import METADATA, REQUIRED, Field, Fields, result_count, shown
from wellkept.search.related import related
from wellkept.storage.rows import Row, Selection

_FIELDS = {
    "content": Field("text", values.text, REQUIRED),
    "title": Field("title", values.string),
    "description": Field("description", values.string),
    "category": Field("category", values.string),
    "tags": Field("tags", values.texts),
    "metadata": METADATA,
}


class DocumentStoreMemory(PersistentMemoryBase, memory_type="DOCUMENT_STORE"):
    _kinds = (DOCUMENT,)
    _selectors = ("document_id",)
    _filter_field = "filters"
    _narrowing = ("title", "description", "category", "tags")

    def _store(self, data: Fields) -> JsonObject:
        key = data.get("document_id", values.identifier, str(uuid4()))
        self.memory.documents.add(**data.arguments(_FIELDS), key=key)
        return {"document_id": key}

    def _retrieve(self, query: Fields) -> JsonObject:
        if "query" in query and "document_id" not in query:
            found = related(
                self._space, query.required("query", values.text), DOCUMENT, *_bounds(query)
            )
            documents = [
                {**self._show_row(one.row), "passage": one.text, "score": one.ranked.score}
                for one in found
            ]
        else:
            with self._space.read() as reader:
                documents = [self._show_row(row) for row in self._listed(reader, query) if row]
        return {"documents": documents, "total_count": len(documents)}

    def _update(self, data: Fields) -> JsonObject:
        return self._revise(data, self.memory.documents, data.update_arguments(_FIELDS))

    def _listed(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        most, accept = _bounds(query)
        if "document_id" in query:
            return (row for row in self._selected(reader, query) if row and accept(row))
        newest = Selection(kind=DOCUMENT.name, newest_first=True)
        if "filters" in query:
            reader.want_scan(newest)  # A full page, since few may pass.
        return reader.scan(newest, accept=accept, limit=most)

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        name = query.required("document_id", values.identifier)
        reader.want_ids([name])
        return [reader.by_key(DOCUMENT, name) or reader.get(name, DOCUMENT)]

    def _show(self, record: Document) -> JsonObject:
        return {"document_id": record.key or record.id, **shown(record, _FIELDS)}

    def _lines(self, query: Fields) -> list[str]:
        documents = self._retrieve(query)["documents"]
        return [joined(": ", d["title"], d.get("passage", d["content"])) for d in documents]


def _bounds(query: Fields) -> tuple[int, Callable[[Row], bool]]:
    """Return the limit and the filter, which may name a field or a key of the metadata."""
    where = query.optional("filters", values.json_object) or {}
    tags = where.pop("tags", None)
    wanted = set(values.texts([tags] if isinstance(tags, str) else tags, "filters['tags']"))
    nested = filters.predicate(where.pop("metadata", None), "filters['metadata']")
    matches = filters.predicate(where, "filters")

    def accept(row: Row) -> bool:
        own = {
            name: row.body[name] for name in ("title", "description", "category") if row.body[name]
        }
        identity = {"document_id": row.key or row.id}
        return (
            wanted <= set(row.body["tags"])
            and (matches is None or matches(identity | row.metadata | own))
            and (nested is None or nested(row.metadata))
        )

    return query.get("max_results", result_count, 10), accept
