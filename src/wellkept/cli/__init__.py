"""The `wellkept` command. It exits with 2 for bad usage or input, and 1 for any other failure."""

import io
import sys
import warnings
from typing import Annotated

import typer

from wellkept.cli import items, keys, memory, policy, procedures, serve, threads, transfer, upkeep
from wellkept.cli.output import say
from wellkept.errors import InvalidInput, WellkeptError

app = typer.Typer(
    help="One durable store for everything an AI agent remembers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's help shows every flag as if it took a <bool>.
)
for module in (memory, items, transfer, procedures, threads, upkeep, policy, serve, keys):
    app.add_typer(module.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"wellkept {version('wellkept')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    say(f"Warning: {message}", "yellow")


def _refuse_early_option(arguments: list[str]) -> None:
    """Explain a misplaced option, for which Typer would only say "No such option"."""
    groups = {
        group.typer_instance.info.name for group in app.registered_groups if group.typer_instance
    }
    first = next((word for word in arguments[:2] if word not in groups), "").partition("=")[0]
    if first in ("--db", "--user", "--space", "--shared", "--library", "--json"):
        raise InvalidInput(f"Put {first} after the command.")


def main() -> None:
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The terminal may not be UTF-8.
    try:
        _refuse_early_option(sys.argv[1:])
        app(prog_name="wellkept")
    except WellkeptError as error:
        say(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
