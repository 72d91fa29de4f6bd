"""Documents: long texts, searched passage by passage."""

import builtins
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter
from typing import Any

from wellkept.common import values
from wellkept.common.twins import twin
from wellkept.common.values import JsonObject
from wellkept.items.collection import KEEP, Collection
from wellkept.items.drafts import Draft
from wellkept.items.filters import Where
from wellkept.items.kinds import Item, Kind
from wellkept.memory.passages import Passages, searched_text
from wellkept.storage.rows import Row


@dataclass(frozen=True, kw_only=True)
class Document(Item):
    text: str
    title: str | None
    description: str | None
    category: str | None
    tags: list[str]
    #: The date in its file's front matter, or else when it was stored.
    at: datetime


DOCUMENT = Kind(
    "document",
    Document,
    text=searched_text,
    pieces=Passages,
    shown=itemgetter("text"),
    title=itemgetter("title"),
    indexed_name=lambda draft: draft.body["category"],
    recalled=True,
)


class Documents(Collection[Document]):
    _kind = DOCUMENT

    def add(
        self,
        text: str,
        *,
        title: str | None = None,
        description: str | None = None,
        category: str | None = None,
        tags: Sequence[str] | None = None,
        key: str | None = None,
        metadata: JsonObject | None = None,
    ) -> Document:
        """Keep a document. Each passage is searched along with its title and Markdown headings."""
        return self._add(
            self._draft(text, title, description, category, tags, key=key, metadata=metadata)
        )

    def list(
        self,
        *,
        category: str | None = None,
        tag: str | None = None,
        where: Where | None = None,
        limit: int | None = None,
        after: str | None = None,
        newest_first: bool = False,
    ) -> builtins.list[Document]:
        """List documents in order of creation. `after` is the last id of the previous page."""
        category = values.optional_string(category, "category")
        return self._list(
            where, limit, after, newest_first, _tagged(tag), name=category, mentions=tag
        )

    def update(
        self,
        id: str,
        *,
        text: str = KEEP,
        title: str | None = KEEP,
        description: str | None = KEEP,
        category: str | None = KEEP,
        tags: Sequence[str] | None = KEEP,
        metadata: JsonObject | None = KEEP,
    ) -> Document:
        return self._update(
            id,
            text=text,
            title=title,
            description=description,
            category=category,
            tags=tags,
            metadata=metadata,
        )

    aadd = twin(add)
    alist = twin(list)
    aupdate = twin(update)

    def _draft(
        self,
        text: object,
        title: object,
        description: object,
        category: object,
        tags: object,
        **common: Any,
    ) -> Draft:
        body = {
            "title": values.optional_string(title, "title"),
            "description": values.optional_string(description, "description"),
            "category": values.optional_string(category, "category"),
            "tags": values.texts(tags, "tags"),
            "text": values.text(text, "text"),
        }
        return Draft(DOCUMENT, body, **common)


def _tagged(tag: str | None) -> Callable[[Row], bool] | None:
    if values.optional_string(tag, "tag") is None:
        return None
    return lambda row: tag in row.body["tags"]
