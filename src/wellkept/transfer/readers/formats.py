"""Recognising a file by its content."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import ModuleType

from wellkept.errors import InvalidInput
from wellkept.items.store import Store
from wellkept.transfer.documents import reading as documents
from wellkept.transfer.documents.converting import format_of
from wellkept.transfer.entries import Broken, Entry, Remark, Skip, Understood
from wellkept.transfer.options import Options
from wellkept.transfer.parsing import csv_records, json_records
from wellkept.transfer.parsing.sources import Source
from wellkept.transfer.readers import chatgpt, claude, claude_memory, export, mcp, mem0
from wellkept.transfer.readers.logs import csv_log
from wellkept.transfer.readers.logs.json_log import JsonLog
from wellkept.transfer.readers.logs.reader import LogReader

_JSON_READERS = (export, chatgpt, claude, claude_memory, mcp, mem0)
_RECORDS_LOOKED_AT = 100


class UnknownFormat(InvalidInput):
    """None of the readers takes the file."""


def read(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    if _is_skipped(source):
        yield Skip(source.left_out or "empty file")
        return
    if options.encoding or not _is_text(source) or source.encoding.startswith("utf"):
        yield from _entries(source, options, store)
        return
    guess = f"it is not UTF-8, and was read as {source.encoding}. --encoding names another"
    try:
        yield from _entries(source, options, store)
    except UnknownFormat as error:
        raise UnknownFormat(f"{error}. Also, {guess}") from None
    yield Remark(guess)


def users_in(source: Source, options: Options) -> Iterator[object]:
    """Yield the users whom a file names, with repeats. Errors are left for `read` to report."""
    with suppress(InvalidInput):
        reader = None if _is_skipped(source) else _reader_of(source, options)
        if isinstance(reader, LogReader):
            yield from reader.users()
        elif reader and reader is not documents:
            yield from reader.users(source)


def _is_skipped(source: Source) -> bool:
    return bool(source.left_out) or (_is_text(source) and source.is_blank())


def _is_text(source: Source) -> bool:
    return format_of(source) in (None, "html")


def _entries(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    reader = _reader_of(source, options)
    if options.sync and reader not in (documents, None):
        yield Remark("it is not a document, so a later sync won't remove what came from it")
    if isinstance(reader, LogReader):
        yield from reader.read()
    elif reader is documents:
        if not source.found:  # A folder may have thousands.
            yield Understood("a document")
        yield from documents.read(source, options, store)
    elif reader:
        yield Understood("wellkept's export" if reader is export else reader.FORMAT)
        yield from reader.read(source, options)


def _reader_of(source: Source, options: Options) -> ModuleType | LogReader | None:
    """What reads the file, or None for JSON without any record."""
    if format_of(source):
        return documents
    if source.head.startswith("{\\rtf"):
        raise UnknownFormat("this is an RTF file. Save it as DOCX, PDF or text")
    starts_as_json = json_records.starts_as_json(source)
    if source.suffix in documents.MARKUP_SUFFIXES or (
        source.suffix in documents.SUFFIXES and starts_as_json and json_records.has_prose(source)
    ):
        return documents
    if not starts_as_json and (log := csv_log.find(source, options.columns)):
        return LogReader(log, options)
    if starts_as_json or source.suffix in json_records.SUFFIXES:
        try:
            return _json_reader_of(source, options)
        except UnknownFormat:
            if source.suffix not in documents.SUFFIXES:
                raise
    if source.suffix in csv_records.SUFFIXES:
        raise UnknownFormat(
            "no header was found. A chat log needs a line that names its columns, such as "
            "role,content,name,at,conversation. For other names, use --column text=NAME"
        )
    if source.found and source.suffix not in documents.SUFFIXES:
        raise UnknownFormat("this is not text or Markdown")
    return documents


def _json_reader_of(source: Source, options: Options) -> ModuleType | LogReader | None:
    first, log = None, JsonLog(source, options.columns)
    for record in islice(json_records.records(source), _RECORDS_LOOKED_AT):
        first = first or record
        value = None if isinstance(record, Broken) else record.value
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            continue
        for reader in _JSON_READERS:
            if reader.recognises(value):
                return reader
        if log.recognises(value):
            return LogReader(log, options)
    if first is None:
        return None
    if isinstance(first, Broken):
        raise InvalidInput(f"{first.where}: {first.error}")
    raise UnknownFormat(
        f"{first.where}: this JSON is in no known format. Known are the exports of wellkept, "
        "ChatGPT and Claude, messages with a role and content, mem0's memories and the MCP "
        "memory server's file. For a log with other fields, use --column text=NAME"
    )
