"""Reads the files, JSON values and labels that are given on the command line."""

import io
import json
import reprlib
import sys
from pathlib import Path
from typing import Any

from wellkept import limits
from wellkept.common.sizes import too_large
from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput


def read_text(path: str, encoding: str | None = None) -> str:
    """Read a text file in any common encoding, or standard input for "-"."""
    from wellkept.transfer.parsing import decoding

    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            data = file.read(limits.RUN_MEMORY_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"Can't read {path} ({error.strerror}).") from None
    if len(data) > limits.RUN_MEMORY_BYTES:
        raise too_large(path, limits.RUN_MEMORY_BYTES)
    try:
        encoding = encoding or decoding.detect(data)
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().lstrip("\ufeff")
    except (InvalidInput, UnicodeError):
        raise InvalidInput(f"{path} can't be read as text. Save it as UTF-8.") from None


def text_or_stdin(argument: str) -> str:
    return read_text("-").removesuffix("\n") if argument == "-" else argument


def parse_json(argument: str) -> Any:
    """Parse a JSON argument. "@NAME" stands for the contents of a file."""
    is_file = argument.startswith("@")
    text = read_text(argument[1:]) if is_file else argument
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        what = argument[1:] if is_file else reprlib.repr(argument)
        hint = "" if is_file else " Put text in double quotes, and @ before a file's name."
        raise InvalidInput(f"{what} is not JSON: {error}.{hint}") from None


def parse_labels(given: list[str] | None, option: str) -> JsonObject | None:
    """Merge JSON objects and KEY=VALUE pairs into one dict."""
    labels: JsonObject = {}
    for one in given or ():
        for key, value in _labels_in(one, option).items():
            if key in labels:  # Keeping only the last would silently widen a filter.
                raise InvalidInput(f"{option} has {reprlib.repr(key)} twice. Give each key once.")
            labels[key] = value
    return labels if given else None


def _labels_in(argument: str, option: str) -> JsonObject:
    if argument.lstrip().startswith("{"):
        return dict(parse_json(argument))
    key, equals, value = argument.partition("=")
    if not equals:
        raise InvalidInput(
            f"{option} takes KEY=VALUE or a JSON object, not {reprlib.repr(argument)}"
        )
    return {key: json_or_text(value)}


def json_or_text(argument: str) -> Any:
    try:
        return json.loads(argument)
    except (ValueError, RecursionError):
        return argument
