"""Lists `wellkept hook` among the commands. It reads its own options."""

import typer

app = typer.Typer()


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def hook(context: typer.Context) -> None:
    """Give Claude Code or Codex a memory, as a hook."""
    from wellkept.integrations.coding_agents import command

    command.main(context.args)
