"""LangGraph's long-term store."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
    TTLConfig,
    get_text_at_path,
)

from wellkept.api.database import DatabaseOrUrl, connect, own_or_borrow
from wellkept.api.internals import store_of
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.closing import Closing
from wellkept.common.interrupts import interruptible
from wellkept.common.telemetry import observed
from wellkept.common.twins import twin
from wellkept.framework_state import namespaces
from wellkept.framework_state.entries import Entries, Entry, entry_draft
from wellkept.framework_state.entry_search import EntrySearch, Scored
from wellkept.framework_state.namespaces import Namespace
from wellkept.integrations.langgraph import store_filters
from wellkept.integrations.langgraph.store_embedders import (
    CALLERS_LOOP,
    DocumentEmbedder,
    IndexModel,
    QueryEmbedder,
)
from wellkept.integrations.langgraph.users import user_of_namespace
from wellkept.items.drafts import Draft
from wellkept.items.vectors import UnrecordedVectors

Value = TypeVar("Value")


class WellkeptStore(BaseStore, Closing):
    """A LangGraph store, sync and async, that searches by meaning and keyword with no set-up.

    `db` is a `Database` or a URL. `user_of` maps a namespace to its user, so that `erase` removes
    it. By default that is the user of the writing run, if one of the namespace's labels holds their
    id. `index` and `ttl` are as LangGraph defines them, except that `index` needs no `embed`.
    """

    supports_ttl = True

    def __init__(
        self,
        db: DatabaseOrUrl,
        *,
        user_of: Callable[[tuple[str, ...]], object] | None = None,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        if user_of is not None and not callable(user_of):
            raise values.wrong_type("user_of", "a function of a namespace", user_of)
        self._user_of = user_of or user_of_namespace
        self.index_config, self.ttl_config = index, ttl
        indexing, expiry = _config(index, "index"), _config(ttl, "ttl")
        self._fields = values.texts(indexing.get("fields"), "the index's fields") or ["$"]
        _seconds(expiry.get("default_ttl"), "default_ttl")
        embed = indexing.get("embed")
        self._model = None if embed is None else IndexModel(embed)

        database, self._release = own_or_borrow(db, connect)
        store = store_of(database)
        queries = store.vectors
        if self._model:
            documents = DocumentEmbedder(self._model, store.storage)
            store = replace(store, vectors=UnrecordedVectors(store.storage, documents))
            queries = UnrecordedVectors(store.storage, QueryEmbedder(documents))
        self._entries = Entries(store)
        self._search = EntrySearch(
            self._entries, queries.for_query, by_similarity=bool(self._model)
        )

    @observed
    @interruptible
    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run the reads, then commit all puts together. The last put of a key wins."""
        ops = values.sequence(ops, "ops")
        changes: dict[Namespace, dict[str, Draft | None]] = defaultdict(dict)
        for op in ops:
            if isinstance(op, PutOp):
                namespace = namespaces.checked(op.namespace)
                changes[namespace][values.string(op.key, "key")] = self._draft(namespace, op)
        users = {namespace: self._user(namespace) for namespace in changes}
        found = self._read(ops)
        results = list(map(self._result, ops, found))
        self._entries.refresh(
            entry
            for op, scored in zip(ops, found, strict=True)
            for entry, _ in scored
            if op.refresh_ttl
        )
        self._entries.change(changes, users)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await self._in_thread(self.batch, ops)

    @interruptible
    def reindex(self, namespace_prefix: tuple[str, ...] = ()) -> int:
        """Store this model's vectors for the items that lack them. Returns the passages done."""
        return self._entries.reindex(namespaces.checked(namespace_prefix))

    async def areindex(self, namespace_prefix: tuple[str, ...] = ()) -> int:
        return await self._in_thread(self.reindex, namespace_prefix)

    def sweep_ttl(self) -> int:
        """Delete expired items now, and count them. Writes also do this from time to time."""
        return self._entries.sweep()

    def close(self) -> None:
        """Close the database, if this store opened it from a URL."""
        self._release()

    asweep_ttl = twin(sweep_ttl)

    async def _in_thread(self, call: Callable[[Any], Value], argument: object) -> Value:
        loop = asyncio.get_running_loop()

        def call_with_loop() -> Value:
            CALLERS_LOOP.set(loop)
            return call(argument)

        return await in_thread(call_with_loop)

    def _read(self, ops: list[Op]) -> list[list[Scored]]:
        """Return the entries that each operation finds. All gets share one round trip."""
        gets = [(namespaces.checked(op.namespace), op.key) for op in ops if isinstance(op, GetOp)]
        got = ([Scored(entry, None)] if entry else [] for entry in self._entries.get(gets))
        return [next(got) if isinstance(op, GetOp) else self._find(op) for op in ops]

    def _find(self, op: Op) -> list[Scored]:
        if isinstance(op, PutOp | ListNamespacesOp):
            return []
        if not isinstance(op, SearchOp):
            expected = "a GetOp, SearchOp, PutOp or ListNamespacesOp"
            raise values.wrong_type("each of ops", expected, op)
        page = _page(op)
        return self._search.first(
            min(page.stop, sys.maxsize),
            namespaces.checked(op.namespace_prefix),
            values.optional_string(op.query, "query"),
            store_filters.value_filter(op.filter),
        )[page]

    def _result(self, op: Op, found: list[Scored]) -> Result:
        if isinstance(op, SearchOp):
            return [SearchItem(**_item_fields(entry), score=score) for entry, score in found]
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        return Item(**_item_fields(found[0].entry)) if found else None

    def _list_namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        depth = values.optional_integer(op.max_depth, "max_depth")
        matching = {
            namespace[:depth]
            for namespace in self._entries.under(store_filters.fixed_prefix(op))
            if all(store_filters.matches(each, namespace) for each in op.match_conditions or ())
        }
        return sorted(matching)[_page(op)]

    def _draft(self, namespace: Namespace, op: PutOp) -> Draft | None:
        if op.value is None:
            return None
        value = values.json_object(op.value, "value")
        fields = self._fields if op.index is None else values.texts(op.index or (), "index")
        # A user's model gets the very texts that LangGraph's stores would give it.
        texts = None
        if self._model or fields != ["$"]:
            texts = [text for field in fields for text in get_text_at_path(value, field)]
        return entry_draft(namespace, op.key, value, texts, _seconds(op.ttl, "ttl"))

    def _user(self, namespace: Namespace) -> str | None:
        try:
            user = self._user_of(namespace)
        except IndexError:
            return None  # As `namespace[1]` raises for a shared namespace of one label.
        return None if user in (None, "") else values.identifier(str(user), "user")


def _config(given: object, field: str) -> Mapping[str, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise values.wrong_type(field, "a dict, as LangGraph defines it", given)
    return given or {}


def _seconds(minutes: object, field: str) -> float | None:
    return None if minutes is None else values.lifetime(minutes, field, unit_seconds=60)


def _page(op: SearchOp | ListNamespacesOp) -> slice:
    offset = values.integer(op.offset, "offset")
    return slice(offset, offset + values.integer(op.limit, "limit", high=2**64))


def _item_fields(entry: Entry) -> dict[str, Any]:
    fields = "namespace", "key", "value", "created_at", "updated_at"
    return {field: getattr(entry, field) for field in fields}
