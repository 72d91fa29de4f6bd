"""Turns a typed function into a route, so that the library's signatures are the API's.

A parameter that the path names comes from there. The others come from the query string of a GET or
a DELETE, and else from a JSON object in the body. Those reach the library as they were sent, since
it has its own checks and keeps every value exact. A result of None or False is a 404.
"""

import inspect
import json
from collections.abc import Callable, Collection, Iterator
from inspect import Parameter
from typing import Annotated, Any, get_origin

import pydantic
from fastapi import FastAPI, Query, Request, Response
from fastapi.dependencies.models import Dependant

from wellkept import limits
from wellkept.errors import InvalidInput, NotFound
from wellkept.items.collection import KEEP
from wellkept.server.responses import Json
from wellkept.values import JsonObject

_SCOPES = ("user", "space", "library", "conversation")
_IN_QUERY = {
    "limit": (Annotated[int, Query(ge=0, le=limits.PAGE_ITEMS)], 100),
    "where": (Annotated[str | None, Query(description="A filter on metadata, as JSON.")], None),
}


class Api:
    """One group of routes under /v1."""

    def __init__(self, app: FastAPI, group: str) -> None:
        self._app = app
        self._group = group

    def add(
        self,
        line: str,
        function: Callable[..., Any],
        *,
        on: Any = None,
        without: Collection[str] = (),
        returns: Any = None,
    ) -> None:
        """Serve a function at a line such as "GET /notes". A method's `self` is taken from `on`."""
        method, path = line.split()
        signature = inspect.signature(function, eval_str=True)
        parameters: list[Parameter] = []
        fields: list[Parameter] = []
        for parameter in signature.parameters.values():
            if parameter.name == "self":
                parameters.append(parameter.replace(annotation=on))
            elif f"{{{parameter.name}}}" in path:
                parameters.append(Parameter(parameter.name, Parameter.KEYWORD_ONLY, annotation=str))
            elif get_origin(parameter.annotation) is Annotated:
                parameters.append(parameter)
            elif parameter.name not in without:
                (parameters if method in ("GET", "DELETE") else fields).append(parameter)
        returns = returns or signature.return_annotation
        self._app.add_api_route(
            "/v1" + path.replace("}", ":path}"),  # An imported id may have a slash in it.
            _endpoint(function, list(map(_for_fastapi, parameters)), fields),
            methods=[method],
            tags=[self._group],
            summary=function.__name__.strip("_").replace("_", " ").capitalize(),
            operation_id=_operation_id(method, path),
            description=inspect.getdoc(function),
            response_model=None,
            response_class=Response if isinstance(returns, str) else Json,
            status_code=204 if returns is bool else 200,
            responses=_success(returns),
            openapi_extra=_request_body(fields),
        )


def _endpoint(
    function: Callable[..., Any], parameters: list[Parameter], fields: list[Parameter]
) -> Callable[..., Response]:
    def endpoint(http: Request, **arguments: Any) -> Response:
        _check_query(http)
        if arguments.get("where") is not None:
            arguments["where"] = _parse(arguments["where"], "where")
        arguments |= _fields_in(http.state.body, fields)
        owner = [arguments.pop("self")] if "self" in arguments else []
        result = function(*owner, **arguments)
        if result is None or result is False:
            raise NotFound("There is no such item.")
        if result is True:
            return Response(status_code=204)
        return result if isinstance(result, Response) else Json(result)

    http = Parameter("http", Parameter.KEYWORD_ONLY, annotation=Request)
    endpoint.__signature__ = inspect.Signature([http, *parameters])  # type: ignore[attr-defined]
    return endpoint


def _for_fastapi(parameter: Parameter) -> Parameter:
    annotation, default = _IN_QUERY.get(parameter.name, (parameter.annotation, parameter.default))
    return parameter.replace(kind=Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


def _check_query(http: Request) -> None:
    _refuse_unknown(http.query_params, list(_query_names(http.scope["route"].dependant)), "URL")
    for name in http.query_params:
        if len(http.query_params.getlist(name)) > 1:
            raise InvalidInput(f"The URL has {name!r} twice.")


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


def _fields_in(body: bytes, fields: list[Parameter]) -> JsonObject:
    if not body and not fields:
        return {}
    given = _parse(body, "The body")
    if not isinstance(given, dict):
        raise InvalidInput("The body must be a JSON object.")
    _refuse_unknown(given, [field.name for field in fields], "body")
    for field in fields:
        if field.default is Parameter.empty and field.name not in given:
            raise InvalidInput(f"The body needs {field.name!r}.")
    return given


def _parse(text: str | bytes, what: str) -> object:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{what} is not valid JSON: {error}") from None
    except (ValueError, RecursionError):
        raise InvalidInput(
            f"{what} is not UTF-8, is nested too deeply or has too long a number."
        ) from None


def _refuse_unknown(given: Collection[str], known: list[str], where: str) -> None:
    """A misspelt filter or user must not quietly widen what a request touches."""
    for name in given:
        if name not in known:
            takes = ", ".join(dict.fromkeys(known)) or "nothing"
            hint = f" Put ?{name}= in the URL." if name in _SCOPES and where == "body" else ""
            raise InvalidInput(f"The {where} takes {takes}, but no {name[:50]!r}.{hint}")


def _operation_id(method: str, path: str) -> str:
    words = path.replace("{id}", "item").replace("-", "_").strip("/").split("/")
    return "_".join([method.lower(), *words])


def _success(returns: Any) -> dict[int | str, JsonObject]:
    if returns is bool:
        return {204: {"description": "Done"}}
    if isinstance(returns, str):
        return {200: {"description": "A file", "content": {returns: {}}}}
    return {200: {"description": "The result", "model": returns}}


def _request_body(fields: list[Parameter]) -> JsonObject:
    if not fields:
        return {}
    definitions: JsonObject = {field.name: (field.annotation, _default(field)) for field in fields}
    forbidding = pydantic.ConfigDict(extra="forbid")
    schema = pydantic.create_model("Body", __config__=forbidding, **definitions).model_json_schema()
    del schema["title"]
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def _default(field: Parameter) -> object:
    if field.default is KEEP:
        return pydantic.Field(default_factory=lambda: KEEP)
    return ... if field.default is Parameter.empty else field.default
