"""A store on a Citus cluster."""

import subprocess

import pytest

from tests.support.postgres import run_sql
from tests.support.servers import program
from wellkept.storage.postgres import ddl


def refuse_a_store_in_use(url):
    if run_sql(url, "SELECT to_regnamespace('wellkept')") != [(None,)]:
        pytest.exit("The Citus database has a schema wellkept, which the tests would drop.")


def apply(url, script):
    """As a team would: with psql, which commits each statement outside BEGIN on its own."""
    command = [program("psql"), "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", url]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def create_store(url):
    apply(url, ddl.script(sharded=True))
