"""Every example in the README and the manual runs, a page at a time, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (wellkept (?:.*\\\n)*.*)", re.MULTILINE)
LINK = re.compile(r"\]\(([^)#:]+)(?:#[^)]*)?\)")

# Python blocks share their names, as they would in a session.
RUNNER = """
import subprocess
names = {{"__name__": "__main__"}}
for language, code in {steps!r}:
    if language == "python":
        exec(compile(code, "example", "exec"), names)
    else:
        subprocess.run(code, shell=True, check=True)
"""


def steps_of(page):
    steps = []
    for excuse, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and not excuse:
            steps.append((language, code))
        elif language == "console" and not excuse:
            steps += [(language, command) for command in COMMAND.findall(code)]
    return steps


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", list(filter(steps_of, PAGES)), ids=name_of)
def test_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [sys.executable, "-c", RUNNER.format(steps=steps_of(page))],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    assert [link for link in LINK.findall(prose) if not (page.parent / link).exists()] == []
