"""A short run of the fault benchmark."""

import os
from contextlib import nullcontext

import pytest

from benchmarks.faults.mixed import WEIGHTS, Mixed
from benchmarks.faults.sites import SqliteSite, postgres_site


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", WEIGHTS)
def test_no_fault_loses_or_halves_a_write_or_leaves_a_stale_answer(name, tmp_path):
    with postgres_site() if name == "Postgres" else nullcontext(SqliteSite(tmp_path)) as site:
        mixed = Mixed(site, seed=0)
        trial = mixed.run(50, first=WEIGHTS[name])

    assert (trial.lost, dict(trial.unclear)) == (0, {})
    assert mixed.struck.keys() == WEIGHTS[name].keys()
