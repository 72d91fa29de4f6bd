"""The memory in Claude's export. Each section of it becomes a note, which a newer one replaces."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.items.drafts import Draft
from wellkept.memory.notes import NOTE
from wellkept.transfer.entries import Add, Entry, Remark
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import a_list, an_object, as_identifier, present
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.parsing.times import Times
from wellkept.transfer.readers import claude

FORMAT = "Claude's memory"

_FIELDS = ("conversations_memory", "project_memories", "memory_files")
_BEFORE_HEADING = re.compile(r"^(?=#{1,6} |\*\*[^*\n]+\*\*[ \t]*$)", re.MULTILINE)


def recognises(record: JsonObject) -> bool:
    return not record.keys().isdisjoint(_FIELDS)


users = claude.users


def read(source: Source, options: Options) -> Iterator[Entry]:
    of_a_team = options.user is None and len(_accounts(source)) > 1
    times, undated = Times(options.date_order), False

    def memory(record: Record) -> Iterator[Entry]:
        nonlocal undated
        given = an_object(record.value, "a memory")
        place = options.place(claude.account(given) if of_a_team else None)
        for about, text, at in _texts(given):
            for heading, section in _sections(values.optional_string(text, "a memory") or ""):
                key = as_identifier(":".join(["claude", *about.values(), heading]), "a key")
                metadata, when = {"source": FORMAT} | about, times.read(at)
                undated |= when is None
                yield Add(
                    place, Draft(NOTE, {"text": section}, key=key, metadata=metadata, at=when)
                )

    yield from json_records.read_each(source, memory)
    if undated:
        yield Remark("it doesn't say when things were remembered, so they are dated now")


def _accounts(source: Source) -> set[str | None]:
    """Returns the accounts of the whole export, since each may have a file of its own."""
    found: set[str | None] = set()
    for one in source.export or [source]:
        with suppress(InvalidInput):
            found.update(claude.users(one))
    return found - {None}


def _texts(memory: JsonObject) -> Iterator[tuple[dict[str, str], object, object]]:
    """Yield each text of the memory, with its project or file and its time."""
    yield {}, memory.get("conversations_memory"), memory.get("updated_at")
    for project, text in an_object(memory.get("project_memories") or None, "projects").items():
        yield {"project": project}, text, memory.get("updated_at")
    for one in a_list(memory.get("memory_files"), "memory_files"):
        file = an_object(one, "a memory file")
        about = present({"file": str(file.get("path") or "")})
        yield about, file.get("content"), file.get("updated_at")


def _sections(text: str) -> Iterator[tuple[str, str]]:
    """Yield each section with a name. A heading with nothing under it joins the next."""
    seen: Counter[str] = Counter()
    held = ""
    for section in filter(str.strip, _BEFORE_HEADING.split(text)):
        first, _, rest = section.strip().partition("\n")
        has_heading = _BEFORE_HEADING.match(first)
        if has_heading and not rest:
            held += section
            continue
        heading = first.strip("#* ") if has_heading else ""
        seen[heading] += 1
        yield f"{heading}:{seen[heading]}", (held + section).strip()
        held = ""
    if held:
        yield "end", held.strip()
