"""Recognising a file by its content."""

from collections.abc import Iterator
from itertools import islice

from wellkept.errors import InvalidInput
from wellkept.transfer import json_records
from wellkept.transfer.entries import Broken, Entry, Options
from wellkept.transfer.readers import openai
from wellkept.transfer.sources import Source

_JSON_READERS = (openai,)
_RECORDS_LOOKED_AT = 100


class UnknownFormat(InvalidInput):
    """None of the readers takes the file."""


def read(source: Source, options: Options) -> Iterator[Entry]:
    if json_records.is_json(source):
        return _read_json(source, options)
    raise UnknownFormat("this is not JSON")


def _read_json(source: Source, options: Options) -> Iterator[Entry]:
    first = None
    for record in islice(json_records.records(source), _RECORDS_LOOKED_AT):
        first = first or record
        if isinstance(record, Broken):
            continue
        value = record.value[0] if isinstance(record.value, list) and record.value else record.value
        for reader in _JSON_READERS:
            if isinstance(value, dict) and reader.recognises(value):
                entries: Iterator[Entry] = reader.read(source, options)
                return entries
    if first is None:
        return iter(())
    if isinstance(first, Broken):
        raise InvalidInput(f"{first.where}: {first.error}")
    raise UnknownFormat(f"{first.where}: this JSON is in none of the known shapes")
