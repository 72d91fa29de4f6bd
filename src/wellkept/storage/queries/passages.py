"""SQL on the searchable pieces of items, which are derived and can always be rebuilt."""

from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import and_, bindparam, case, delete, func, or_, select, text, update

from wellkept.common.values import JsonObject, load_json
from wellkept.storage.columns import Halves
from wellkept.storage.owners import Owner
from wellkept.storage.planner import Lookup
from wellkept.storage.queries.spaces import AWAITING, AWAITING_SENTENCES, in_space
from wellkept.storage.schema import AWAITS_VECTOR, TOMBSTONE, items, passages
from wellkept.storage.statements import Put, among
from wellkept.storage.transaction import Columns, Later, Transaction

#: The `model` of a refused text's blank vector. It is no model's label, so searches neither compare
#: the vector nor ask for it again, but `reindex` does ask.
REFUSED = "refused"
#: The `sentence_vectors` of a migrated passage that should have some. It is in the backlog.
NOT_EMBEDDED = b""

_PAGE = 5000
_BODIES_PER_PAGE = 500
_LAST_ID = "\U0010ffff"


class Passage(NamedTuple):
    item_id: str
    number: int = TOMBSTONE
    start: int | None = None
    stop: int | None = None
    role: str | None = None
    speaker: str | None = None
    terms: bytes | None = None
    traits: bytes | None = None
    vector: Halves | None = None
    model: str | None = None
    sentences: bytes | None = None
    sentence_vectors: bytes | None = None
    disclosure: int | None = None


class Cut(NamedTuple):
    """Where a stored passage lies in its item's text."""

    item_id: str
    number: int
    version: int
    start: int
    stop: int


class Embedded(NamedTuple):
    start: int
    stop: int
    version: int
    vector: Halves | None
    model: str | None


class Page(NamedTuple):
    """What an index holds about some whole items. Another model's vector reads as None."""

    rows: list[Columns]
    #: The last item's id, or None if no more follow.
    last: str | None


class Changed(NamedTuple):
    """The items that were added, changed or removed, and what an index now holds about them."""

    #: By item, the version that last changed it.
    versions: dict[str, int]
    rows: list[Columns]


_OF_ITEMS = and_(in_space(passages), among(passages.c.item_id))
_PUT = Put(passages, ("space", "version", *Passage._fields))
_DELETE = delete(passages).where(_OF_ITEMS)
_TOUCH = update(passages).where(_OF_ITEMS).values(version=bindparam("new_version"))
_SWEEP = delete(passages).where(in_space(passages), passages.c.number == TOMBSTONE)

_item = items.alias("item")
_INDEXED = (
    select(
        *passages.c["item_id", "number", "start", "stop", "terms", "traits"],
        case((passages.c.model == bindparam("model"), passages.c.vector)),
        *passages.c["role", "speaker"],
        *_item.c["kind", "parent", "position", "at", "expires_at", "metadata"],
        passages.c.sentences,
        case((passages.c.model == bindparam("model"), passages.c.sentence_vectors)),
        _item.c.utc_offset,
    )
    .select_from(Lookup(passages, _item, and_(in_space(_item), _item.c.id == passages.c.item_id)))
    .where(passages.c.number > TOMBSTONE)
)
INDEXED = _INDEXED.where(in_space(passages))
_IN_ORDER = INDEXED.order_by(passages.c.item_id, passages.c.number)
_INDEXED_OF_ITEMS = _IN_ORDER.where(among(passages.c.item_id))

_ahead = passages.alias("ahead")
_PAGE_END = (
    select(_ahead.c.item_id)
    .where(in_space(_ahead), _ahead.c.item_id > bindparam("after"))
    .order_by(_ahead.c.item_id)
    .offset(_PAGE)
    .limit(1)
)
_INDEXED_PAGE = _IN_ORDER.where(
    passages.c.item_id > bindparam("after"),
    passages.c.item_id <= func.coalesce(_PAGE_END.scalar_subquery(), _LAST_ID),
)

_CUTS = select(*passages.c[Cut._fields]).where(_OF_ITEMS, passages.c.number > TOMBSTONE)
_VECTORS = (
    select(*passages.c[Embedded._fields])
    .where(_OF_ITEMS, passages.c.number > TOMBSTONE)
    .order_by(passages.c.number)
)
_BODIES = (
    select(items.c.id, items.c.body)
    .where(in_space(items, "items_by_kind"), items.c.kind == bindparam("kind"))
    .where(items.c.id > bindparam("after"))
    .order_by(items.c.id)
    .limit(_BODIES_PER_PAGE)
)
_SENTENCE_COLUMNS = "sentences", "sentence_vectors", "disclosure"
_PUT_SENTENCES = Put(passages, ("space", *Cut._fields, *_SENTENCE_COLUMNS), _SENTENCE_COLUMNS)

_BY_VERSION = in_space(passages, "passages_by_version")
_IS_NEWER = _BY_VERSION, passages.c.version > bindparam("version")
_VERSIONS = select(passages.c.item_id, passages.c.version)
_CHANGED = _VERSIONS.where(*_IS_NEWER).limit(_PAGE)
_LATEST = (
    _VERSIONS.where(_BY_VERSION, passages.c.version <= bindparam("version"))
    .order_by(passages.c.version.desc())
    .limit(bindparam("size"))
)
_INDEXED_CHANGED = _INDEXED.where(*_IS_NEWER).limit(_PAGE)

_REFUSED_OF_ITEMS = select(*passages.c["item_id", "number"]).where(
    _OF_ITEMS, passages.c.model == REFUSED
)
_AWAITS = and_(text(AWAITS_VECTOR))
_LACKS_MODEL = or_(
    _AWAITS, passages.c.model != bindparam("model"), passages.c.sentence_vectors == NOT_EMBEDDED
)
_IDS_AFTER = (
    select(passages.c.item_id)
    .where(passages.c.item_id > bindparam("after"))
    .limit(bindparam("size"))
)
_AWAITING = _IDS_AFTER.where(*AWAITING).order_by(passages.c.model, passages.c.item_id)
_AWAITING_SENTENCES = _IDS_AFTER.where(*AWAITING_SENTENCES).order_by(passages.c.item_id)
_LACKING = _IDS_AFTER.where(in_space(passages), _LACKS_MODEL).order_by(passages.c.item_id)
_COUNT_LACKING = select(func.count()).select_from(passages).where(_LACKS_MODEL)
_COUNT_BACKLOG = _COUNT_LACKING.where(
    passages.c.model.is_distinct_from(REFUSED),
    or_(~passages.c.owner.between(*Owner.NAMESPACE.bounds), passages.c.model.is_(None)),
)


def add(tx: Transaction, space: str, version: int, new: Iterable[Passage]) -> None:
    tx.put(_PUT, [(space, version, *passage) for passage in new])


def remove(tx: Transaction, space: str, item_ids: Collection[str]) -> None:
    if item_ids:
        tx.send(_DELETE, of_space=space, members=list(item_ids))


def remove_tombstones(tx: Transaction, space: str) -> None:
    tx.send(_SWEEP, of_space=space)


def touch(tx: Transaction, space: str, version: int, item_ids: Collection[str]) -> None:
    """Tell caches that the items changed, though their text did not."""
    if item_ids:
        tx.send(_TOUCH, of_space=space, members=list(item_ids), new_version=version)


def page(tx: Transaction, space: str, model: str | None, after: str = "") -> Later[Page]:
    end = tx.ask(_PAGE_END, of_space=space, after=after)
    found = tx.ask(_INDEXED_PAGE, of_space=space, model=model, after=after)
    return lambda: Page(found.rows, end.value)


def changed_since(
    tx: Transaction, space: str, model: str | None, version: int
) -> Later[Changed | None]:
    """What has changed after a version of the space, or None if that is more than a page."""
    ids = tx.ask(_CHANGED, of_space=space, version=version)
    found = tx.ask(_INDEXED_CHANGED, of_space=space, model=model, version=version)

    def changed() -> Changed | None:
        if len(ids.rows) == _PAGE:
            return None
        return Changed(dict(ids.rows), sorted(found.rows, key=itemgetter(0, 1)))

    return changed


def latest(tx: Transaction, space: str, version: int, size: int) -> Later[dict[str, int]]:
    """The items of the last passages that were written up to a version, with their versions."""
    found = tx.ask(_LATEST, of_space=space, version=version, size=size)
    return lambda: dict(found.rows)


def index_rows_of(
    tx: Transaction, space: str, model: str | None, item_ids: list[str]
) -> Later[list[Columns]]:
    found = tx.ask(_INDEXED_OF_ITEMS, of_space=space, model=model, members=item_ids)
    return lambda: found.rows


def with_bodies(tx: Transaction, space: str, kind: str) -> Iterator[list[tuple[Cut, JsonObject]]]:
    """Page through the passages of one kind, each with the body of its item."""
    after = ""
    while page := tx.ask(_BODIES, of_space=space, kind=kind, after=after).rows:
        bodies = {id: load_json(body) for id, body in page}
        cuts = tx.ask(_CUTS, of_space=space, members=list(bodies)).each(Cut._make)
        yield [(cut, bodies[cut.item_id]) for cut in cuts()]
        after = page[-1][0]


def vectors_of(tx: Transaction, space: str, item_id: str) -> list[Embedded]:
    found = tx.ask(_VECTORS, of_space=space, members=[item_id]).each(Embedded._make)()
    return [one._replace(vector=one.vector and Halves(one.vector)) for one in found]


def set_sentences(
    tx: Transaction, space: str, described: Iterable[tuple[Cut, bytes, bytes | None, int | None]]
) -> None:
    """Store the sentences, their vectors and the disclosure of passages that exist."""
    tx.put(_PUT_SENTENCES, [(space, *cut, *columns) for cut, *columns in described])


def refused_of(tx: Transaction, space: str, item_ids: list[str]) -> Later[set[Columns]]:
    """The item and the number of each of these items' passages that the model refused."""
    found = tx.ask(_REFUSED_OF_ITEMS, of_space=space, members=item_ids)
    return lambda: set(map(tuple, found.rows))


def items_lacking_vectors(
    tx: Transaction, space: str, model: str | None, *, after: str, limit: int
) -> list[str]:
    """The items of the next `limit` passages that lack a vector, or one from a named model."""
    statements = (_AWAITING, _AWAITING_SENTENCES) if model is None else (_LACKING,)
    found = [tx.ask(s, of_space=space, model=model, after=after, size=limit) for s in statements]
    return list(dict.fromkeys(sorted(id for some in found for id in some.column)[:limit]))


def count_lacking_vectors(tx: Transaction, model: str | None) -> int:
    """Count such passages across the whole store."""
    return int(tx.ask(_COUNT_LACKING, model=model).value)


def count_backlog(tx: Transaction, model: str | None) -> int:
    """The same without refused ones. A namespace may have its own model, so any vector will do."""
    return int(tx.ask(_COUNT_BACKLOG, model=model).value)
