"""The command `wellkept hook`. It runs before every prompt, so it avoids Typer and Rich.

It always exits with 0, since an agent takes the status 2 to mean that the prompt is blocked.
"""

import argparse
import gc
import json
import os
import shlex
import sys
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from wellkept import limits
from wellkept.common import settings
from wellkept.errors import Unavailable

_SETTINGS_FILES = {"claude-code": "~/.claude/settings.json", "codex": "~/.codex/hooks.json"}


def main(arguments: list[str]) -> NoReturn:
    if any(word.partition("=")[0] in ("--config", "--help", "-h") for word in arguments):
        _print_settings(_parser().parse_args(arguments))
        sys.exit(0)
    gc.disable()  # The process is short-lived, and makes little garbage.
    os.environ["HF_HUB_OFFLINE"] = "1"  # Never download. Without the model, recall uses keywords.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # More threads cost more than they save.
    warnings.showwarning = lambda message, *_, **__: _report(message)
    try:
        _answer(_parser().parse_args(arguments))
    except Exception as error:  # noqa: BLE001
        _report(error)
    finally:
        os._exit(0)  # Also after bad usage, and without waiting for a thread that is stuck.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "wellkept hook",
        description="Answer one event of Claude Code or Codex, given as JSON on standard input.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--config", choices=_SETTINGS_FILES, help="Print the settings for this agent, and exit.")
    add("--db", metavar="URL", help="Default: WELLKEPT_URL, else a file in your data folder.")
    add("--user", metavar="NAME", default="default", help="Whose memory to use.")
    add("--space", metavar="NAME", help="Use this space instead of the project's own.")
    add("--also", metavar="NAME", action="append", default=[], help="Search this shared space too.")
    return parser


def _preload_model() -> None:
    """Load the default model, which most stores use, in parallel with the imports."""
    from wellkept.providers.local import LocalEmbedder

    def load() -> None:
        with suppress(Unavailable):  # It is reported if the store turns out to need the model.
            LocalEmbedder(settings.DEFAULT_MODEL).embed([])

    if settings.setting("WELLKEPT_EMBEDDER") is None:
        threading.Thread(target=load, daemon=True).start()


def _answer(options: argparse.Namespace) -> None:
    _preload_model()
    from wellkept.integrations.coding_agents.hook import Hook

    hook = Hook(db=options.db, user=options.user, space=options.space, also=options.also)
    answer, problem = hook.run(sys.stdin.buffer)
    if answer:
        print(answer, flush=True)
    if problem:
        _report(problem)


def _report(problem: object) -> None:
    print(f"wellkept hook: {problem}", file=sys.stderr, flush=True)


def _print_settings(options: argparse.Namespace) -> None:
    """Print the agent's settings. Paths are absolute, since a hook runs in any folder."""
    from wellkept.integrations.coding_agents.events import EVENTS

    # -P keeps a project's own files, such as a json.py, from being imported.
    words = [sys.executable, "-P", "-m", "wellkept", "hook"]
    if db := options.db:
        words += ["--db", db if "://" in db else str(Path(db).expanduser().absolute())]
    words += ["--user", options.user] if options.user != "default" else []
    words += ["--space", options.space] if options.space else []
    words += [word for name in options.also for word in ("--also", name)]
    seconds = limits.HOOK_RECALL_SECONDS + 3 * limits.HOOK_WAIT_SECONDS
    hook = {"type": "command", "command": shlex.join(words), "timeout": seconds}
    print(json.dumps({"hooks": {event: [{"hooks": [hook]}] for event in EVENTS}}, indent=2))
    print(f"Add this to {_SETTINGS_FILES[options.config]}.", file=sys.stderr)
