"""The base class of the nine node types, which implement its operations synchronously."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from itertools import chain
from typing import Any, ClassVar
from uuid import UUID

from wellkept import limits
from wellkept.api.database import DatabaseOrUrl
from wellkept.api.internals import revised, space_of
from wellkept.api.memory import Memory
from wellkept.common import values
from wellkept.common.cancellation import in_thread
from wellkept.common.telemetry import front_door
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput, NotFound, WellkeptError
from wellkept.items.batch import Batch
from wellkept.items.collection import Collection
from wellkept.items.drafts import Draft
from wellkept.items.kinds import KINDS, Item, Kind
from wellkept.items.reader import Reader
from wellkept.items.store import Space
from wellkept.memory import tokens
from wellkept.memory.quoting import indented, quote
from wellkept.nodes import rollout
from wellkept.nodes.fields import Fields, count
from wellkept.storage.rows import Row, Selection

#: The arguments of a collection's `update`, or a function that gives them for the stored row.
_Changes = JsonObject | Callable[[Row], JsonObject]
#: Each type's class. Users may add their own.
IMPLEMENTATIONS: dict[str, Callable[..., Any]] = {}


@front_door
class PersistentMemoryBase:
    """One node's memory for one user. Making it does no I/O.

    Every result is JSON-ready and has `success`. A failure has `error`, and has changed nothing.
    """

    _type: ClassVar[str | None] = None
    #: The kinds of item that make up this type's memory, and the fields that `delete` goes by.
    _kinds: ClassVar[tuple[Kind[Item], ...]] = ()
    _selectors: ClassVar[tuple[str, ...]] = ()
    _parent: ClassVar[str | None] = None
    #: The field that takes a filter on metadata, if the type has one.
    _filter_field: ClassVar[str | None] = None
    #: Fields that look like filters. A query that has one but doesn't use it is refused.
    _narrowing: ClassVar[tuple[str, ...]] = ()
    #: The field that takes the query, if `get_context` is given plain text.
    _query_field: ClassVar[str] = "query"

    def __init_subclass__(cls, memory_type: str | None = None, **more: Any) -> None:
        super().__init_subclass__(**more)
        if memory_type is not None:
            cls._type, IMPLEMENTATIONS[memory_type] = memory_type, cls

    def __init__(
        self,
        user_id: str | int | UUID,
        memory_node_id: str | int | UUID,
        *,
        db: DatabaseOrUrl | None = None,
        **options: Any,
    ) -> None:
        self.user_id = owner_id(user_id, "user_id")
        self.memory_node_id = owner_id(memory_node_id, "memory_node_id")
        self._db = db
        self._options = Fields(options, "options")

    @cached_property
    def memory(self) -> Memory:
        """The same data through the Python API: `db.memory(user_id, memory_node_id)`."""
        db = self._db
        if db is None and self._type and not rollout.persists(self._type, IMPLEMENTATIONS):
            db = rollout.IN_MEMORY
        return rollout.database(db).memory(self.user_id, self.memory_node_id)

    async def store(self, data: Mapping[str, Any]) -> JsonObject:
        return await _answer(self._store, data, "data")

    async def retrieve(self, query: Mapping[str, Any] | None = None) -> JsonObject:
        return await self._find(self._retrieve, query)

    async def update(self, data: Mapping[str, Any]) -> JsonObject:
        def update(given: Fields) -> JsonObject:
            self._refuse_filters(given, "update")
            return self._update(given)

        return await _answer(update, data, "data")

    async def delete(self, query: Mapping[str, Any]) -> JsonObject:
        """Delete the selected items. `delete({})` clears this node's memory of this type."""
        return await _answer(self._delete, query, "query")

    async def get_context(self, query: Mapping[str, Any] | str | None = None) -> JsonObject:
        """Return what `retrieve` finds as text for a prompt, in `context`."""
        if isinstance(query, str):
            query = {self._query_field: query}
        return await self._find(self._context, query)

    async def _find(self, find: Callable[[Fields], JsonObject], query: object) -> JsonObject:
        def checked(given: Fields) -> JsonObject:
            found = find(given)
            self._refuse_filters(given, "this query", ("metadata", *self._narrowing))
            return found

        return await _answer(checked, {} if query is None else query, "query")

    def _refuse_filters(self, given: Fields, what: str, also: tuple[str, ...] = ()) -> None:
        """Raise if a filter went unused, since ignoring it would reach the wrong items."""
        unused = [name for name in given.unused() if name in also or _is_filter(name)]
        unused += [f"the option {name}" for name in self._options.unused() if _is_filter(name)]
        if unused:
            advice = (
                f"To filter on metadata, give retrieve {self._filter_field}"
                if self._filter_field
                else "This type has no filter on metadata. To keep items apart, give each group "
                "its own memory_node_id"
            )
            raise InvalidInput(f"Can't narrow {what} by {unused[0]}. {advice}")

    def _unsupported(self) -> InvalidInput:
        return InvalidInput(f"{type(self).__name__} does not define this operation")

    def _store(self, data: Fields) -> JsonObject:
        raise self._unsupported()

    def _retrieve(self, query: Fields) -> JsonObject:
        raise self._unsupported()

    def _update(self, data: Fields) -> JsonObject:
        raise self._unsupported()

    def _show(self, record: Any) -> JsonObject:
        """Return one item with the engine's field names."""
        raise self._unsupported()

    def _lines(self, query: Fields) -> list[str]:
        """Return what `_retrieve` finds as text, the most important first."""
        raise self._unsupported()

    def _selected(self, reader: Reader, query: Fields) -> Iterable[Row | None]:
        """Return the items that the selectors name. By default each is the id of one kind."""
        named = zip(self._selectors, self._kinds, strict=True)
        ids = [(query.required(f, values.identifier), kind) for f, kind in named if f in query]
        reader.want_ids(id for id, _ in ids)
        reader.want_edges_at([id for id, _ in ids])
        return [reader.get(id, kind) for id, kind in ids]

    def _delete(self, query: Fields) -> JsonObject:
        if not self._kinds:
            raise self._unsupported()
        _check_selectors(query, self._selectors)
        self._refuse_filters(Fields({}, "query"), "delete")
        with self._space.write() as batch:
            selected = self._selected(batch, query) if query.given else self._all(batch)
            rows = self._remove(batch, selected, not query.given)
        return {"deleted": len(rows), "data": [self._show_row(row) for row in rows]}

    def _remove(self, batch: Batch, selected: Iterable[Row | None], everything: bool) -> list[Row]:
        batch.remove(rows := list(filter(None, selected)))
        return rows

    def _context(self, query: Fields) -> JsonObject:
        return {"context": self._quoted(self._lines_within(query, self._context_tokens()))}

    def _context_tokens(self) -> int:
        return self._options.get("context_tokens", count, limits.NODE_CONTEXT_TOKENS)

    def _lines_within(self, query: Fields, budget: int) -> list[str]:
        room, lines = budget - tokens.estimate(quote("")), []
        for line in self._lines(query):
            if (fitted := _shortened(line, max(room - 1, 0))) is None:
                break
            lines.append(fitted)
            room -= tokens.estimate(fitted) + 1
        return lines

    def _quoted(self, lines: list[str]) -> str:
        return quote("\n".join(self._reading_order(lines))) if lines else ""

    def _reading_order(self, lines: list[str]) -> list[str]:
        return lines

    @classmethod
    def _all(cls, reader: Reader) -> Iterable[Row]:
        selections = [Selection(kind=kind.name, parent=cls._parent) for kind in cls._kinds]
        for selection in selections:
            reader.want_scan(selection)
        return chain.from_iterable(map(reader.scan, selections))

    @classmethod
    def _rows_to_copy(cls, reader: Reader) -> Iterable[Row]:
        """Return the rows to copy. A class of a user's own may keep any kind."""
        if cls._kinds:
            return cls._all(reader)
        return reader.scan(Selection(), accept=lambda row: not KINDS[row.kind].internal)

    def _show_row(self, row: Row) -> JsonObject:
        return self._show(KINDS[row.kind].load(row))

    def _revise(self, data: Fields, collection: Collection[Any], changes: _Changes) -> JsonObject:
        """Update the item that this type's first selector names."""
        with self._revising(data, collection, changes) as (batch, draft):
            return self._updated(draft.kind.load(batch.put(draft)))

    def _revising(
        self, data: Fields, collection: Collection[Any], changes: _Changes
    ) -> AbstractContextManager[tuple[Batch, Draft]]:
        return self._space.revise(
            partial(self._named, data=data),
            lambda row: revised(collection, row, changes(row) if callable(changes) else changes),
        )

    def _named(self, reader: Reader, data: Fields) -> Row:
        field = self._selectors[0]
        name = data.required(field, lambda value, _: value)
        found = next(iter(self._selected(reader, Fields({field: name}, "data"))), None)
        return existing(found, field, name)

    def _updated(self, record: Item) -> JsonObject:
        return {"updated": 1, "data": [self._show(record)]}

    @property
    def _space(self) -> Space:
        return space_of(self.memory)


def owner_id(value: object, field: str) -> str:
    """Check an id, which an engine may give as a UUID or a number."""
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(values.json_value(value, field))  # `str` fails on too many digits.
    return values.identifier(str(value) if isinstance(value, UUID) else value, field)


def existing(row: Row | None, field: str, value: object) -> Row:
    if row is None:
        raise NotFound(f"Nothing here has the {field} {value!r}")
    return row


@contextmanager
def naming(field: str, errors: type[WellkeptError] = NotFound) -> Iterator[None]:
    """Prefix an error from the Python API with the name of the engine's field."""
    try:
        yield
    except errors as error:
        raise type(error)(f"{field}: {error}") from None


async def _answer(
    operation: Callable[[Fields], JsonObject], given: object, label: str
) -> JsonObject:
    def run() -> JsonObject:
        try:
            return {"success": True, **values.json_ready(operation(Fields(given, label)))}
        except WellkeptError as error:
            return {"success": False, "error": str(error)}

    return await in_thread(run)


def _is_filter(name: str) -> bool:
    return "filter" in name.lower() or name.lower().startswith("where")


def _check_selectors(query: Fields, selectors: tuple[str, ...]) -> None:
    """Refuse a typo or an unfilled template, which would otherwise delete everything."""
    for name, value in query.given.items():
        if name not in selectors:
            raise InvalidInput(
                f"Can't delete by {name!r}. Give {' or '.join(selectors)}, "
                "or {} to clear this node"
            )
        if value in (None, "", [], {}):
            raise InvalidInput(f"{name} must not be null or empty")


def _shortened(line: str, room: int) -> str | None:
    return tokens.shortened(indented(line), lambda text: tokens.estimate(text) <= room, room)
