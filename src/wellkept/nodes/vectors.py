"""The vector type: notes, found by the plain cosine."""

from collections.abc import Iterable

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items import filters
from wellkept.items.reader import Reader
from wellkept.memory.notes import NOTE, Note
from wellkept.nodes.base import PersistentMemoryBase
from wellkept.nodes.fields import METADATA, REQUIRED, Field, Fields, result_count
from wellkept.search.search import search
from wellkept.storage.rows import Row

_FIELDS = {"text": Field("text", values.text, REQUIRED), "metadata": METADATA}


class VectorDatabaseMemory(PersistentMemoryBase, memory_type="VECTOR_DATABASE"):
    _kinds = (NOTE,)
    _selectors = ("id", "metadata_filters")
    _filter_field = "metadata_filters"
    _narrowing = ("id", "document_type")
    _query_field = "text"

    def _store(self, data: Fields) -> JsonObject:
        given = data.arguments(_FIELDS)
        note = self.memory.notes.add(
            given["text"], metadata=_typed(given["metadata"], data, "text")
        )
        return {"id": note.id, "data": [self._show(note)]}

    def _retrieve(self, query: Fields) -> JsonObject:
        text = query.required("text", values.text)
        least = self._options.get("similarity_threshold", _cosine, 0.3)
        least = query.get("similarity_threshold", _cosine, least)
        found = search(
            self._space,
            text,
            kinds=[NOTE],
            k=query.get("limit", result_count, 10),
            accepts=query.optional("metadata_filters", filters.predicate),
            min_score=least,
            by_similarity=True,
        )
        results = [
            {**self._show_row(one.row), "similarity_score": one.similarity}
            for one in sorted(found, key=lambda one: one.similarity, reverse=True)
            if one.similarity >= least
        ]
        return {"results": results, "query_text": text, "similarity_threshold": least}

    def _update(self, data: Fields) -> JsonObject:
        given = data.update_arguments(_FIELDS, others=("document_type",))

        def changes(row: Row) -> JsonObject:
            metadata = given["metadata"] if "metadata" in data.given else row.metadata
            old_type = row.metadata.get("document_type", "text")
            return given | {"metadata": _typed(metadata, data, old_type)}

        return self._revise(data, self.memory.notes, changes)

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        where = query.optional("metadata_filters", values.json_object) or {}
        if nulls := [name for name, value in where.items() if value is None]:
            raise InvalidInput(f"metadata_filters[{nulls[0]!r}] must not be null")
        matches = filters.predicate(where, "metadata_filters")
        id = query.optional("id", values.identifier)
        rows = self._all(reader) if id is None else [reader.get(id, NOTE)]
        return filter(reader.matching(NOTE, matches), filter(None, rows))

    def _show(self, record: Note) -> JsonObject:
        return {"id": record.id, "content": record.text, "metadata": record.metadata}

    def _lines(self, query: Fields) -> list[str]:
        if "text" in query:
            return [result["content"] for result in self._retrieve(query)["results"]]
        newest = self.memory.notes.list(
            where=query.optional("metadata_filters", values.json_object),
            limit=query.get("limit", result_count, 10),
            newest_first=True,
        )
        return [note.text for note in newest]


def _typed(metadata: JsonObject | None, data: Fields, otherwise: object) -> JsonObject:
    metadata = metadata or {}
    named = data.optional("document_type", values.text)
    return metadata | {"document_type": named or metadata.get("document_type", otherwise)}


def _cosine(value: object, field: str) -> float:
    return values.number(value, field, -1, 1)
