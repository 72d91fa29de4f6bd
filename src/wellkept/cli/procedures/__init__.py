"""Commands on a library of procedures."""

import typer

from wellkept.cli.procedures import library, runs

app = typer.Typer(name="procedures", help="Save, find and run shared code.", no_args_is_help=True)
app.add_typer(library.app)
app.add_typer(runs.app)
