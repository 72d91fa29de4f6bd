"""Turns typed functions into routes, so that the REST API has the library's signatures.

A parameter comes from the path if the path names it. The others come from the query string for GET
and DELETE, and from a JSON body otherwise. Body fields reach the library unconverted, since it
validates them itself and must keep values exact.

A result of None or False is a 404. `also` is a list of shared spaces' names, and the caller needs a
grant for each.
"""

import inspect
from collections.abc import Callable, Collection, Iterator
from functools import reduce
from inspect import Parameter
from operator import or_
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

import pydantic
from fastapi import FastAPI, Query, Request, Response
from fastapi.dependencies.models import Dependant

from wellkept import limits
from wellkept.common.values import JsonObject
from wellkept.errors import NotFound
from wellkept.items.collection import KEEP
from wellkept.server import inputs, scopes
from wellkept.server.responses import Json

_AS_JSON = "A filter on metadata, as JSON."
_AS_TERM = 'Text, a number or a boolean. Quote text that looks like one of those: "30".'
_IN_QUERY = {
    "limit": (Annotated[int, Query(ge=0, le=limits.PAGE_ITEMS)], 100),
    "where": (Annotated[str | None, Query(description=_AS_JSON)], None),
    "object": (Annotated[str | None, Query(description=_AS_TERM)], None),
}
_PARSERS: dict[str, Callable[[str], object]] = {
    "where": lambda text: inputs.parse_json(text, "where"),
    "object": inputs.parse_term,
}


class Api:
    """One group of routes under /v1."""

    def __init__(self, app: FastAPI, group: str) -> None:
        self._app = app
        self._group = group

    def add(
        self,
        route: str,
        function: Callable[..., Any],
        *,
        on: Any = None,
        without: Collection[str] = (),
        returns: Any = None,
    ) -> None:
        """Serve a function at a route such as "GET /notes".

        `on` is the dependency that supplies a method's `self`. `without` names parameters to hide.
        `returns` overrides the return annotation, or is the media type of a file.
        """
        method, path = route.split()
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
            elif parameter.name == "also":
                fields.append(parameter.replace(annotation=list[str], default=[]))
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
        inputs.check_query(http, list(_query_names(http.scope["route"].dependant)))
        for name, parse in _PARSERS.items():
            if arguments.get(name) is not None:
                arguments[name] = parse(arguments[name])
        arguments |= inputs.fields_in(http.state.body, fields)
        if "also" in arguments:
            arguments["also"] = scopes.shared_to_read(http, arguments["also"])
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


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for dependency in dependant.dependencies:
        yield from _query_names(dependency)


def _operation_id(method: str, path: str) -> str:
    words = path.replace("{id}", "item").replace("-", "_").strip("/").split("/")
    return "_".join([method.lower(), *words])


def _success(returns: Any) -> dict[int | str, JsonObject]:
    if returns is bool:
        return {204: {"description": "Done"}}
    if isinstance(returns, str):
        return {200: {"description": "A file", "content": {returns: {}}}}
    if isinstance(returns, UnionType):  # None is sent as a 404, so leave it out.
        returns = reduce(or_, (one for one in get_args(returns) if one is not NoneType))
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
