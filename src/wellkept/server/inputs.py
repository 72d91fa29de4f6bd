"""Parses a request's query string and body. Unknown parameters are refused, never ignored."""

import contextlib
import json
import math
from collections.abc import Collection
from inspect import Parameter
from urllib.parse import unquote_to_bytes

from starlette.requests import Request

from wellkept.common.values import JsonObject
from wellkept.errors import InvalidInput

_SCOPES = ("user", "space", "shared", "library", "conversation")


def check_query(http: Request, known: Collection[str]) -> None:
    try:
        unquote_to_bytes(http.scope["query_string"]).decode()
    except UnicodeDecodeError:  # Starlette would replace the bytes, merging distinct names.
        raise InvalidInput("The URL must be percent-encoded as UTF-8.") from None
    _refuse_unknown(http.query_params, known, "URL")
    for name in http.query_params:
        if len(http.query_params.getlist(name)) > 1 and name != "also":
            raise InvalidInput(f"The URL has {name!r} twice.")


def fields_in(body: bytes, fields: list[Parameter]) -> JsonObject:
    if not body:
        if fields:
            raise InvalidInput("The body is empty. Send a JSON object.")
        return {}
    given = parse_json(body, "The body")
    if not isinstance(given, dict):
        raise InvalidInput("The body must be a JSON object.")
    _refuse_unknown(given, [field.name for field in fields], "body")
    for field in fields:
        if field.default is Parameter.empty and field.name not in given:
            raise InvalidInput(f"The body needs {field.name!r}.")
    return given


def parse_json(text: str | bytes, what: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{what} is not valid JSON: {error}") from None
    except (ValueError, RecursionError):
        raise InvalidInput(
            f"{what} is not UTF-8, is nested too deeply or has too long a number."
        ) from None


def parse_term(text: str) -> object:
    """Parse a JSON number, boolean or quoted string. Any other text is returned as it is."""
    with contextlib.suppress(InvalidInput):
        value = parse_json(text, "A term")
        if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
            return value
    return text


def _refuse_unknown(given: Collection[str], known: Collection[str], where: str) -> None:
    """Refuse unknown names, since ignoring a misspelt filter or user would widen the request."""
    for name in given:
        if name not in known:
            takes = ", ".join(dict.fromkeys(known)) or "nothing"
            hint = f" Put ?{name}= in the URL." if name in _SCOPES and where == "body" else ""
            raise InvalidInput(f"The {where} takes {takes}, but no {name[:50]!r}.{hint}")
