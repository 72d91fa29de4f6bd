"""The tables. Times are microseconds since 1970 in UTC, and JSON is text: both stay exact.

An index's `info` has its options for Postgres. As keywords they would load that dialect for all.
"""

from operator import attrgetter
from typing import Any

from sqlalchemy import (
    BigInteger,
    BindParameter,
    Boolean,
    ClauseElement,
    Column,
    ColumnElement,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    or_,
    text,
)
from sqlalchemy.schema import CreateIndex, CreateTable

from wellkept.storage.columns import Identifier, Vector
from wellkept.storage.planner import named_index

SCHEMA = "wellkept"
tables = MetaData(schema=SCHEMA)
NOW: BindParameter[int] = bindparam("now", type_=BigInteger)


def partial_index(name: str, *columns: str, where: str) -> Index:
    condition = text(where)
    return Index(name, *columns, sqlite_where=condition, info={"where": condition})


def is_live(table: Table) -> ColumnElement[bool]:
    """The condition that a row has not expired, at the time that is bound as `now`."""
    return or_(table.c.expires_at.is_(None), table.c.expires_at > NOW)


def creation(table: Table) -> list[ClauseElement]:
    """The statements that create a table and its indexes."""
    return [CreateTable(table), *map(CreateIndex, sorted(table.indexes, key=attrgetter("name")))]


def _space_key() -> list[Column[Any]]:
    return [Column(name, Identifier, primary_key=True) for name in ("owner", "space")]


# Facts about the store as a whole, such as its format and its model.
properties = Table(
    "properties",
    tables,
    Column("name", Identifier, primary_key=True),
    Column("value", Text, nullable=False),
)

spaces = Table(
    "spaces",
    tables,
    *_space_key(),
    # Raised by every write, to the time of that write or else by one.
    Column("version", BigInteger, nullable=False),
    # Replaced whenever the passages no longer tell a cache everything that changed.
    Column("epoch", BigInteger, nullable=False),
    Column("tombstones", Integer, nullable=False),
    # Whose data this is, where the owner is not itself a user.
    Column("user_id", Identifier),
    partial_index("spaces_by_user", "user_id", where="user_id IS NOT NULL"),
)

#: The internal kinds that SQL names: an item's history, and what is left of an expired message.
REVISION, SIGNATURE, EXPIRED_SOURCE = "revision", "signature", "expired_source"
#: A framework's session. Like a thread, it ages from its last write.
SESSION = "session"

# Not an equality, or SQLite would compile anew each statement that binds a kind.
IS_EPISODE = "kind LIKE 'episode'"
IS_SIGNATURE = f"kind LIKE '{SIGNATURE}'"
# Of notes, only the pinned ones have a position.
IS_NOT_PINNED = """(kind NOT LIKE 'note' OR "position" IS NULL)"""

items = Table(
    "items",
    tables,
    *_space_key(),
    Column("id", Identifier, primary_key=True),
    Column("kind", Identifier, nullable=False),
    Column("key", Identifier),
    # The group that an item belongs to, such as a message's conversation. Empty for most.
    Column("parent", Identifier, nullable=False),
    Column("position", BigInteger),
    Column("name", Identifier),
    Column("at", BigInteger, nullable=False),
    # The offset that `at` was given with, in seconds. It tells the speaker's date.
    Column("utc_offset", Integer),
    Column("expires_at", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("metadata", Text, nullable=False),
    # Last, so that SQLite reads the other columns without paging through a large body.
    Column("body", Text, nullable=False),
    named_index("items_by_kind", "kind", "id"),
    named_index("items_by_parent", "kind", "parent", "id"),
    named_index("items_by_key", "kind", "parent", "key", where='"key" IS NOT NULL', unique=True),
    named_index(
        "items_by_position", "kind", "parent", "position", "at", where='"position" IS NOT NULL'
    ),
    named_index("items_by_time", "kind", "parent", "at", "id", where=IS_EPISODE),
    named_index("items_by_name", "kind", "name", "id", where="name IS NOT NULL"),
    named_index("items_by_age", "kind", "at", where=IS_NOT_PINNED),
    partial_index("items_by_author", "name", where=IS_SIGNATURE),
    partial_index("items_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
)

links = Table(
    "links",
    tables,
    *_space_key(),
    Column("source", Identifier, primary_key=True),
    Column("type", Identifier, primary_key=True),
    Column("target", Identifier, primary_key=True),
    # True where the source was derived from the target; false for a relationship.
    Column("derived", Boolean, nullable=False),
    Column("weight", Double, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("properties", Text, nullable=False),
    named_index("links_by_target", "target", "derived", "source"),
)

# A passage of this number says that its item has left the index, and holds nothing else.
TOMBSTONE = -1
AWAITS_VECTOR = f"model IS NULL AND number > {TOMBSTONE}"
# Format 1 had no vectors for sentences. Its migration leaves this column empty where they are due.
AWAITS_SENTENCE_VECTORS = "length(sentence_vectors) = 0"

passages = Table(
    "passages",
    tables,
    *_space_key(),
    Column("item_id", Identifier, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    # The version of the space that last changed this passage or its item.
    Column("version", BigInteger, nullable=False),
    Column("start", Integer),
    Column("stop", Integer),
    Column("role", Text),
    Column("speaker", Text),
    Column("model", Text),
    Column("traits", LargeBinary),
    Column("terms", LargeBinary),
    Column("vector", Vector),
    # A message's sentences, and the vectors of those few that have their own, from the same model.
    Column("sentences", LargeBinary),
    Column("sentence_vectors", LargeBinary),
    # How surely a person tells a fact here. It finds the profile in a space too large to load.
    Column("disclosure", Integer),
    named_index("passages_by_disclosure", "disclosure", "item_id", where="disclosure IS NOT NULL"),
    named_index("passages_by_version", "version"),
    # The model is always null here, but as one more given column it makes SQLite choose the index.
    named_index("passages_awaiting_vector", "model", "item_id", where=AWAITS_VECTOR),
    named_index(
        "passages_awaiting_sentences", "sentence_vectors", "item_id", where=AWAITS_SENTENCE_VECTORS
    ),
)

threads = Table(
    "threads",
    tables,
    Column("owner", Identifier, primary_key=True),
    # Random, and replaced by every write. What a process has cached holds only while it stays.
    Column("epoch", BigInteger, nullable=False),
    # The next piece or record takes its number from this.
    Column("counter", BigInteger, nullable=False),
    Column("user_id", Identifier),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger),
    partial_index("threads_by_user", "user_id", "owner", where="user_id IS NOT NULL"),
    partial_index("threads_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
)

# Checkpoints and their writes, which refer to pieces by number.
thread_records = Table(
    "thread_records",
    tables,
    Column("owner", Identifier, primary_key=True),
    Column("namespace", Identifier, primary_key=True),
    Column("checkpoint_id", Identifier, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("run_id", Identifier),
    Column("body", LargeBinary, nullable=False),
    # Ranges that cover the numbers of its pieces, as JSON: {first: last - first}. Only a hint.
    Column("spans", Text),
    partial_index("thread_records_by_run", "run_id", where="run_id IS NOT NULL"),
)

# Messages and other parts of a thread's state, each stored once.
thread_pieces = Table(
    "thread_pieces",
    tables,
    Column("owner", Identifier, primary_key=True),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("body", LargeBinary, nullable=False),
)
