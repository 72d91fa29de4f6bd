"""Adjusts the OpenAPI document that FastAPI generates."""

import json
import re

from fastapi import FastAPI

from wellkept.common.values import JsonObject
from wellkept.server.gate import is_public

DESCRIPTION = """\
Everything an agent remembers, over HTTP. Send an API key or a Supabase token as \
`Authorization: Bearer TOKEN`. The credential says whose memory it is. Every error is \
`{"error": {"code": ..., "message": ...}}`."""
_REFERENCE = re.compile(r'"#/components/schemas/([^"]+)"')


class DescribedApp(FastAPI):
    def openapi(self) -> JsonObject:
        if self.openapi_schema is None:
            document = super().openapi()
            _add_credentials(document)
            _hide_private_fields(document)
            _drop_unused_schemas(document)
            _loosen_tuples(document)
        return super().openapi()


def _add_credentials(document: JsonObject) -> None:
    document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if is_public(path) else [{"bearer": []}]


def _hide_private_fields(document: JsonObject) -> None:
    for schema in document["components"]["schemas"].values():
        for name in [name for name in schema.get("properties", {}) if name.startswith("_")]:
            del schema["properties"][name]
            if name in schema["required"]:
                schema["required"].remove(name)


def _drop_unused_schemas(document: JsonObject) -> None:
    """Remove the schemas that only private fields referred to."""
    schemas = document["components"]["schemas"]
    while unused := set(schemas) - set(_REFERENCE.findall(json.dumps(document))):
        for name in unused:
            del schemas[name]


def _loosen_tuples(part: object) -> None:
    """Many tools can't read `prefixItems`, so a tuple is described as a list of its length."""
    if isinstance(part, dict):
        if "prefixItems" in part:
            part["items"] = {"anyOf": part.pop("prefixItems")}
        part = list(part.values())
    if isinstance(part, list):
        for member in part:
            _loosen_tuples(member)
