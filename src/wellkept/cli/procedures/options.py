"""The options that name a library and a procedure, and their look-up."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from wellkept.cli.options import open_existing
from wellkept.errors import NotFound

if TYPE_CHECKING:
    from wellkept.procedures.library import Procedures
    from wellkept.procedures.records import Procedure

Id = Annotated[str, typer.Argument(help="The procedure's id or key.")]
Library = Annotated[str, typer.Option("--library", help="Which library to use.")]
By = Annotated[str | None, typer.Option("--user", help="Who is doing this, for the audit.")]
Version = Annotated[int | None, typer.Option("--version", help="Default: the latest.")]


@contextmanager
def open_library(url: str | None, library: str, *, model: bool = False) -> Iterator[Procedures]:
    with open_existing(url, embedder=None if model else "none") as database:
        yield database.procedures(library)


def id_of(library: Procedures, name: str) -> str:
    """Return the id of the procedure with this key, or else the name as it is."""
    # Under review, `get` skips a procedure that has no approved version.
    keyed = library.get(key=name) or next((p for p in library.list() if p.key == name), None)
    return keyed.id if keyed else name


def find(library: Procedures, name: str, version: int | None = None) -> Procedure:
    """Return a version, by default the latest, whether or not it is approved."""
    versions = library.versions(name) or library.versions(id_of(library, name))
    if found := [one for one in versions if version in (None, one.version)]:
        return found[-1]
    what = "procedure" if version is None else f"version {version} of a procedure"
    raise NotFound(f"The library {library.name!r} has no {what} with the id or key {name!r}.")
