"""The entry point of the command."""

import sys


def main() -> None:
    """The hook skips the other commands: they load slowly, and their usage errors block prompts."""
    words = sys.argv[1:]
    if "hook" in words and (words[0] == "hook" or words[0].startswith("-")):
        from wellkept.integrations.coding_agents import command

        words.remove("hook")
        command.main(words)
    from wellkept import cli

    cli.main()


if __name__ == "__main__":
    main()
