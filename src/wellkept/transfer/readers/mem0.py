"""What mem0's `get_all` returns. Each memory becomes a note of its user."""

from collections.abc import Iterator
from datetime import MAXYEAR, datetime, timedelta

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.items.drafts import Draft
from wellkept.memory.notes import NOTE
from wellkept.transfer.entries import Add, Entry, Remark, Skip
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import an_object, as_identifier, present
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times
from wellkept.transfer.readers.field_names import spelled
from wellkept.transfer.readers.users import user_of, users_of_records

FORMAT = "mem0's memories"

_KEPT_AS_METADATA = ("agent_id", "run_id", "app_id", "actor_id", "role", "categories")
_DEFAULT_PAGE = 20


def recognises(record: JsonObject) -> bool:
    return (
        isinstance(record.get("memory"), str | None)
        and "memory" in record
        and "content" not in record
    )


users = users_of_records


def read(source: Source, options: Options) -> Iterator[Entry]:
    def column(name: str) -> Iterator[object]:
        return (_field(record, name) for record in json_records.objects(source))

    def memory(record: Record) -> Iterator[Entry]:
        given = an_object(record.value, "a memory")
        if "memory" not in given and "relationship" in given:
            yield Skip("relation in mem0's graph")
            return
        expires_at = _expiry(given, times)
        if expires_at and expires_at <= values.now():
            yield Skip("memory that has expired")
            return
        more = present({name: given.get(name) for name in _KEPT_AS_METADATA})
        draft = Draft(
            NOTE,
            {"text": values.text(given.get("memory"), "memory")},
            key=as_identifier(given.get("id"), "id"),
            metadata=more | an_object(given.get("metadata"), "metadata"),
            at=times.read(_field(given, "created_at")),
            expires_at=expires_at,
        )
        yield Add(options.place(user_of(given)), draft)

    times = Times(options.date_order, lambda: column("created_at"))
    count = undated = 0
    for entry in json_records.read_each(source, memory):
        count += isinstance(entry, Add)
        undated += isinstance(entry, Add) and entry.draft.at is None
        yield entry
    if undated:
        yield Remark(f"no time was found for {undated:,} of its memories, so they are dated now")
    if count == _DEFAULT_PAGE:
        yield Remark(
            f"it holds exactly {count} memories, which is where mem0's get_all stops unless it "
            "is asked for more. Check that the dump is whole"
        )


def _field(record: JsonObject, name: str) -> object:
    """The JavaScript client spells `created_at` as `createdAt`."""
    return next(filter(None, map(record.get, spelled(record, name))), None)


def _expiry(memory: JsonObject, times: Times) -> datetime | None:
    """A date alone is the last day on which the memory holds."""
    metadata = an_object(memory.get("metadata"), "metadata")
    given = _field(memory, "expiration_date") or _field(metadata, "expiration_date")
    at = times.read(given)
    return (
        at + timedelta(days=1)
        if at and isinstance(given, str) and ":" not in given and at.year < MAXYEAR
        else at
    )
