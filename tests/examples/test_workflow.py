"""examples/workflow.py, run as a script."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "workflow.py"


def test_the_second_run_remembers_the_first(tmp_path):
    first, second = (
        subprocess.check_output([sys.executable, SCRIPT, message], cwd=tmp_path, text=True)
        for message in ("I'm allergic to peanuts", "What can't I eat?")
    )

    assert first == "Run 1 for ada\n  Saved: I'm allergic to peanuts\n"
    run, earlier, related, _ = second.splitlines()
    assert (run, earlier) == ("Run 2 for ada", "  Earlier you said: I'm allergic to peanuts")
    assert related.endswith("): I'm allergic to peanuts")
