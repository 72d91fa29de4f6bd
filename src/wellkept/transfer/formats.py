"""Recognising a file by its content."""

from collections.abc import Iterator
from itertools import islice

from wellkept.errors import InvalidInput
from wellkept.items.store import Store
from wellkept.transfer import csv_records, decoding, json_records
from wellkept.transfer.entries import Broken, Entry, Remark, Skip
from wellkept.transfer.options import Options
from wellkept.transfer.readers import (
    chat_log,
    chatgpt,
    claude,
    documents,
    export,
    mcp,
    mem0,
    openai,
)
from wellkept.transfer.sources import Source

_JSON_READERS = (chatgpt, claude, mcp, mem0, openai)
_RECORDS_LOOKED_AT = 100


class UnknownFormat(InvalidInput):
    """None of the readers takes the file."""


def read(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    if source.left_out or source.is_blank():
        yield Skip(source.left_out or "empty file")
        return
    yield from _entries(source, options, store)
    if source.encoding == decoding.WINDOWS and options.encoding is None:
        yield Remark("it is not UTF-8, and was read as Windows-1252. --encoding names another")


def _entries(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    starts_as_json = json_records.starts_as_json(source)
    if source.suffix in documents.MARKUP_SUFFIXES or (
        source.suffix in documents.SUFFIXES and starts_as_json and json_records.has_prose(source)
    ):
        return documents.read(source, options, store)
    if not starts_as_json and (header := chat_log.header_of(source)):
        return chat_log.read(source, options, header)
    if starts_as_json or source.suffix in json_records.SUFFIXES:
        try:
            return _read_json(source, options, store)
        except UnknownFormat:
            if source.suffix not in documents.SUFFIXES:
                raise
    if source.suffix in csv_records.SUFFIXES:
        raise UnknownFormat(
            "no header was found. A chat log needs a line that names its columns, such as "
            "role,content,name,at,conversation"
        )
    if source.found and source.suffix not in documents.SUFFIXES:
        raise UnknownFormat("this is not text or Markdown")
    return documents.read(source, options, store)


def _read_json(source: Source, options: Options, store: Store) -> Iterator[Entry]:
    first = None
    for record in islice(json_records.records(source), _RECORDS_LOOKED_AT):
        first = first or record
        value = None if isinstance(record, Broken) else record.value
        value = value[0] if isinstance(value, list) and value else value
        if not isinstance(value, dict):
            continue
        if export.recognises(value):
            return export.read(source, options, store.storage)
        for reader in _JSON_READERS:
            if reader.recognises(value):
                entries: Iterator[Entry] = reader.read(source, options)
                return entries
    if first is None:
        return iter(())
    if isinstance(first, Broken):
        raise InvalidInput(f"{first.where}: {first.error}")
    raise UnknownFormat(
        f"{first.where}: this JSON is in no known format. Known are the exports of wellkept, "
        "ChatGPT and Claude, messages with a role and content, mem0's memories and the MCP "
        "memory server's file"
    )
