"""Running Python, and the real command, in other processes."""

import os
import subprocess
import sys
import textwrap


def start_python(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)


def output_of(process):
    output, _ = process.communicate(timeout=240)
    assert process.returncode == 0
    return output


def run_python(code, *arguments, **options):
    return output_of(start_python(code, *arguments, **options))


def run_wellkept(*arguments, env=None, **options):
    return subprocess.run(
        [sys.executable, "-m", "wellkept", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        timeout=240,
        **options,
    )
