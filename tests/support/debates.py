"""Running examples/debate.py as its users do."""

import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from examples.debate import main
from tests.support.savers import on_thread
from wellkept.integrations.langgraph import WellkeptSaver

SCRIPT = Path(__file__).parents[2] / "examples" / "debate.py"
SPEAKERS = ["pro", "con"] * 3 + ["moderator"]


def start_debate(url, *arguments):
    command = [sys.executable, SCRIPT, "--db", url, "--pace", "0", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def debate(url, *arguments):
    """The lines of the speeches, and what was said besides. It runs here, to save a start-up."""
    with (
        patch.object(sys, "argv", [SCRIPT.name, "--db", url, "--pace", "0", *arguments]),
        redirect_stdout(StringIO()) as output,
        redirect_stderr(StringIO()) as remarks,
    ):
        main()
    return output.getvalue().splitlines(), remarks.getvalue()


def speeches(url, thread):
    with WellkeptSaver(url) as saver:
        return saver.get_tuple(on_thread(thread)).checkpoint["channel_values"]["messages"]


def assert_resumes_after_a_kill(url):
    """Another process starts a debate and is killed, and this one finishes it."""
    with start_debate(url, "Tea beats coffee", "--thread", "tea", "--pace", "0.4") as process:
        heard = [process.stdout.readline().rstrip() for _ in range(3)]
        process.kill()
        assert all(heard), process.stderr.read()
    before = speeches(url, "tea")
    assert 3 <= len(before) < 7

    lines, _ = debate(url, "--thread", "tea")

    after = speeches(url, "tea")
    assert lines[:3] == heard
    assert [line.split()[1] for line in lines] == [f"{speaker}:" for speaker in SPEAKERS]
    # Ids are random, so equal messages were not spoken again.
    assert after[: len(before)] == before
    assert len(after) == 7
