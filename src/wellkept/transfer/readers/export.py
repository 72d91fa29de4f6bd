"""Our own export. It is read through once before anything is written, to see that it is whole."""

import reprlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from wellkept import limits
from wellkept.common import values
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput
from wellkept.framework_state.entries import ENTRY
from wellkept.storage.owners import Owner, name_of
from wellkept.storage.rows import Edge
from wellkept.threads import transfer as threads
from wellkept.transfer.entries import Broken, Entry, Relate, Restore, Skip, Thread, attempt
from wellkept.transfer.exports import authorship
from wellkept.transfer.exports import records as form
from wellkept.transfer.options import Options, Place
from wellkept.transfer.parsing import json_records
from wellkept.transfer.parsing.fields import an_object
from wellkept.transfer.parsing.json_records import Record
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.storing.derivations import premises_first

_TRUNCATED = "the export is truncated: it lacks its closing line. Nothing was imported"


@dataclass
class _Survey:
    """What a first pass over the file finds."""

    gaps: list[Broken] = field(default_factory=list)
    spaces: set[str] = field(default_factory=set)
    #: The first user whom it names. Under `--user` there is no other.
    user: str | None = None
    shared_spaces: set[str] = field(default_factory=set)
    #: By an item's owner, space and id: its links to the items that it was derived from.
    derivations: dict[tuple[str, ...], list[Edge]] = field(default_factory=dict)

    def note(self, record: JsonObject) -> None:
        self.user = self.user or next(iter(_people_in(record)), None)
        if Owner.USER.tags(owner := str(record.get("owner"))):
            self.spaces.add(str(record.get("space")))
        elif Owner.SHARED.tags(owner):
            self.shared_spaces.add(owner)
        if record.get("derived") is True:
            with suppress(InvalidInput):  # The second pass reports it.
                link = form.read_link(record)
                self.derivations.setdefault(_address(record, "source"), []).append(link)


def recognises(record: JsonObject) -> bool:
    return record.get("type") == form.START or (
        record.get("type") == form.ITEM and "seal" in record
    )


def read(source: Source, options: Options) -> Iterator[Entry]:
    survey = _survey(source, options)
    yield from survey.gaps
    yield from premises_first(_entries(source, options, survey))


def users(source: Source) -> Iterator[str]:
    for record in json_records.records(source, limits.EXPORT_LINE_BYTES):
        if isinstance(record, Record) and _type(record) not in (None, form.START):
            yield from _people_in(record.value)


def _entries(source: Source, options: Options, survey: _Survey) -> Iterator[Entry]:
    records = _Records(source)
    while (record := records.take()) is not None:
        if isinstance(record, Broken):
            yield record
        elif _type(record) == threads.THREAD:
            thread = Thread(record.where, record.value, records.thread_parts(), options.user)
            yield from attempt(record.where, _unless_expired, thread)
            records.skip_thread_parts()
        else:
            yield from attempt(record.where, _item_or_link, record.value, options, survey)


def _survey(source: Source, options: Options) -> _Survey:
    """Read the export once, to refuse it if it is truncated and to find gaps and derivations."""
    survey = _Survey()
    count: int | None = None  # None, unless between an opening line and its closing one.
    for record in json_records.records(source, limits.EXPORT_LINE_BYTES):
        if isinstance(record, Record) and _type(record) == form.START:
            if count is not None:
                raise InvalidInput(f"{record.where}: {_TRUNCATED}")
            count = 0
            _check_version(record.value.get("version"))
        elif count is None:
            if _type(record):
                raise InvalidInput(f"{record.where}: the export lacks its opening line")
        elif isinstance(record, Record) and _type(record) == form.END:
            if isinstance(written := record.value.get("records"), int) and written > count:
                lost = f"the export had {written:,} records, and only {count:,} are left"
                survey.gaps.append(Broken(record.where, InvalidInput(lost)))
            count = None
        else:
            count += 1
            if isinstance(record, Record) and _type(record):
                survey.note(record.value)
    if count is not None:
        raise InvalidInput(_TRUNCATED)
    options.refuse_merging(
        spaces=[*survey.spaces, *(survey.shared_spaces if options.shared else ())]
    )
    return survey


def _check_version(version: object) -> None:
    if values.integer(version, "the export's version", low=1) != form.VERSION:
        raise InvalidInput(
            f"the export is in version {version} of the format, and this wellkept reads version "
            f"{form.VERSION}. Upgrade wellkept"
        )


def _address(record: JsonObject, id_field: str) -> tuple[str, ...]:
    return tuple(str(record.get(name)) for name in ("owner", "space", id_field))


def _people_in(record: JsonObject) -> list[str]:
    named = [record.get("user")]
    named += authorship.people_in(record.get("body"), record.get("metadata"), record.get("kind"))
    if Owner.USER.tags(owner := str(record.get("owner"))):
        named.append(name_of(owner))
    return [name for name in named if isinstance(name, str)]


def _type(record: Record | Broken | None) -> object:
    value = record.value if isinstance(record, Record) else None
    return value.get("type") if isinstance(value, dict) else None


def _item_or_link(value: object, options: Options, survey: _Survey) -> Iterator[Entry]:
    record = an_object(value, "a record")
    if (type := record.get("type")) in (form.START, form.END):
        return
    if type not in (form.ITEM, form.LINK):
        raise InvalidInput(f"a record of the type {reprlib.repr(type)} can't stand here")
    place = form.read_place(record)
    if type == form.LINK:
        yield Relate(_moved(place, options), form.read_link(record))
        return
    edited = not form.is_intact(record)
    draft = form.read_item(record, place, edited=edited)
    if options.user:
        draft = authorship.credited_to(options.user, draft)
        if draft.kind is ENTRY and survey.user not in (None, options.user):
            place, draft = authorship.renamed_entry(place, draft, str(survey.user), options.user)
    derivations = survey.derivations.get(_address(record, "id"), ())
    yield Restore(_moved(place, options), draft, edited, derivations)


def _moved(place: Place, options: Options) -> Place:
    if place.is_a_users or (place.is_shared and options.shared):
        return options.place(name_of(place.owner), place.space)
    return replace(place, user=place.user and (options.user or place.user))


def _unless_expired(thread: Thread) -> Iterator[Entry]:
    expires_at = values.optional_moment(thread.record.get("expires_at"), "expires_at")
    yield Skip("thread that has expired") if expires_at and expires_at <= values.now() else thread


class _Records:
    """Looks one record ahead, to tell where a thread ends."""

    def __init__(self, source: Source) -> None:
        self._records = json_records.records(source, limits.EXPORT_LINE_BYTES)
        self._next = next(self._records, None)

    def take(self) -> Record | Broken | None:
        taken, self._next = self._next, next(self._records, None)
        return taken

    def thread_parts(self) -> Iterator[JsonObject]:
        while self._in_thread():
            part = self.take()
            if not isinstance(part, Record) or not form.is_intact(part.value):
                raise InvalidInput(f"the thread is damaged on {part and part.where}")
            yield part.value

    def skip_thread_parts(self) -> None:
        while self._in_thread():
            self.take()

    def _in_thread(self) -> bool:
        return isinstance(self._next, Broken) or _type(self._next) in threads.PARTS
