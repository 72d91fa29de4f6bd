"""The command in the test's own process, which spares a second of start-up."""

import io
import os
import subprocess
import warnings
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

import pytest

from wellkept.__main__ import main


def call_wellkept(*arguments, env=None):
    """Gives what `run_wellkept` does, but raises where that would print a traceback."""
    words = ["wellkept", *map(str, arguments)]
    with (
        mock.patch("sys.argv", words),
        mock.patch("sys.stdin", io.StringIO()),
        mock.patch.dict(os.environ, env or {}),
        warnings.catch_warnings(),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return subprocess.CompletedProcess(words, ended.value.code, out.getvalue(), err.getvalue())
