"""What mem0's `get_all` returns. Each memory becomes a note of its user."""

from collections.abc import Iterator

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
from wellkept.transfer.readers.users import user_of

_KEPT_AS_METADATA = ("agent_id", "run_id", "app_id", "actor_id", "role", "categories")
_DEFAULT_PAGE = 20


def recognises(record: JsonObject) -> bool:
    return "memory" in record and "content" not in record


def users(source: Source) -> Iterator[str | None]:
    return map(user_of, json_records.objects(source))


def read(source: Source, options: Options) -> Iterator[Entry]:
    def column(name: str) -> Iterator[object]:
        return (record.get(name) for record in json_records.objects(source))

    def memory(record: Record) -> Iterator[Entry]:
        given = an_object(record.value, "a memory")
        if "memory" not in given and "relationship" in given:
            yield Skip("relation in mem0's graph")
            return
        more = present({name: given.get(name) for name in _KEPT_AS_METADATA})
        draft = Draft(
            NOTE,
            {"text": values.text(given.get("memory"), "memory")},
            key=as_identifier(given.get("id"), "id"),
            metadata=more | an_object(given.get("metadata"), "metadata"),
            at=times.read(given.get("created_at")),
        )
        yield Add(options.place(user_of(given)), draft)

    times = Times(options.date_order, lambda: column("created_at"))
    count = 0
    for entry in json_records.each(source, memory):
        count += isinstance(entry, Add)
        yield entry
    if count == _DEFAULT_PAGE:
        yield Remark(
            f"it holds exactly {count} memories, which is where mem0's get_all stops unless it "
            "is asked for more. Check that the dump is whole"
        )
