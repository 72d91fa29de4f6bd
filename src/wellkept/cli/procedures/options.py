"""The options that name a library and a procedure, and finding those."""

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


def find(library: Procedures, name: str, version: int | None = None) -> Procedure:
    if found := library.get(name, version=version) or library.get(key=name, version=version):
        return found
    what = "procedure" if version is None else f"version {version} of a procedure"
    raise NotFound(f"The library {library.name!r} has no {what} with the id or key {name!r}.")
