"""Commands that serve others: the HTTP service, the MCP server, and coding agents' hooks."""

import contextlib
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from wellkept import limits
from wellkept.api.internals import keys_of, store_of
from wellkept.cli.options import Also, Db, Shared, User, chosen_memory, extra_spaces, open_database
from wellkept.cli.output import say
from wellkept.common.extras import needs_extra

app = typer.Typer()


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="<int>", help="0 takes any free port.")
    ] = 5378,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A host name to accept. May be repeated."),
    ] = None,
    rate: Annotated[
        int,
        typer.Option(min=1, metavar="<int>", help="Each user's sustained requests per second."),
    ] = limits.REQUESTS_A_SECOND,
    supabase: Annotated[
        bool,
        typer.Option("--supabase", help="Also accept your Supabase project's signed-in users."),
    ] = False,
    db: Db = None,
) -> None:
    """Serve the REST API, MCP over HTTP and the inspector."""
    with needs_extra("server"):
        from wellkept.auth.credentials import Credentials
        from wellkept.auth.supabase import SupabaseTokens
        from wellkept.server import serving
        from wellkept.server.app import create_app

    tokens = SupabaseTokens.from_settings() if supabase else None
    with serving.listen(host, port) as listener, open_database(db) as database:
        credentials = Credentials(keys_of(database), tokens)
        service = create_app(
            database, credentials, host=host, allowed_hosts=allow_host or (), rate=rate
        )
        url = serving.url_of(listener)
        location = store_of(database).storage.location
        # The link grants an administrator's rights, so keep it out of a public server's log.
        if sys.stderr.isatty() or (serving.is_loopback(listener) and not allow_host):
            say(f"Serving {location}. To open the inspector, sign in with:")
            say(f"\n    {url}/#token={credentials.link_token}\n", "bold")
        else:
            say(f"Serving {location} at {url}. Sign in with a key from `wellkept keys create`.")
        say("The API's docs are at /docs, and MCP is at /mcp. Stop with Ctrl+C.")
        with contextlib.suppress(KeyboardInterrupt):
            serving.create_server(service).run([listener])


@app.command()
def mcp(
    library: Annotated[str, typer.Option(help="Which library of procedures to use.")] = "default",
    db: Db = None,
    user: User = "default",
    space: Annotated[
        str | None, typer.Option(help="Use this space instead of the project's own.")
    ] = None,
    shared: Shared = None,
    also: Also = None,
) -> None:
    """Run an MCP server on stdin and stdout, for one user."""
    import asyncio

    with needs_extra("server"):
        from wellkept.auth.procedures import Membership
        from wellkept.server.mcp import server, stdio
        from wellkept.server.mcp.toolkit import ToolScope

    # Exit at once on Ctrl+C. KeyboardInterrupt would wait for the thread that reads stdin.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with open_database(db) as database:
        own = [chosen_memory(database, user, name, shared) for name in _spaces(space, shared)]
        procedures = Membership(database.procedures(library), user)
        scope = ToolScope(own, procedures, extra_spaces(database, also))
        asyncio.run(stdio.serve(server.create_server(lambda _: scope)))


def _spaces(space: str | None, shared: str | None) -> list[str]:
    """List the spaces to use: first the one for new notes, and last the user's default space."""
    from wellkept.integrations.coding_agents.projects import project_of

    if space is not None or shared is not None:
        return list(dict.fromkeys(["default" if space is None else space, "default"]))
    project = project_of(Path.cwd())
    # A chat client may start in any folder, so notes go to the project only in a repository.
    first = [] if project.is_repository else ["default"]
    return [*first, project.space, "default"]


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def hook(context: typer.Context) -> None:
    """Give Claude Code or Codex a memory, as a hook."""
    # This lists it in --help. `__main__` runs the hook without loading Typer.
    from wellkept.integrations.coding_agents import command

    command.main(context.args)
