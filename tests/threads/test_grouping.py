"""Writes that share the commit of the checkpoint that follows them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from wellkept.common.cancellation import in_thread
from wellkept.errors import InvalidInput, Unavailable
from wellkept.storage.sqlite.waiting import wait_until
from wellkept.threads import grouping


@pytest.fixture
def group(monkeypatch):
    """One that has seen a checkpoint arrive during writes, and so lets writes wait."""
    monkeypatch.setattr(grouping, "_WAIT_SECONDS", 30)
    group = grouping.Grouping()
    group.put_writes("t", [], lambda _: group.put_checkpoints("t", [], list))
    return group


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (None, [["checkpoint", "writes"]]),
        (InvalidInput, [["checkpoint"], ["writes"]]),
        (Unavailable, [["writes"]]),
        (KeyboardInterrupt, [["writes"]]),
    ],
)
def test_writes_are_stored_once_however_the_shared_commit_ends(group, error, expected):
    commits = []

    def store(entries):
        if error and len(entries) > 1:
            raise error("failed")
        commits.append(sorted(entries))

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(group.put_writes, "t", ["writes"], store)
        assert wait_until(lambda: group._offers, 10)
        group.put_checkpoints("another thread", ["its checkpoint"], list)
        assert not writing.done()
        with suppress(Unavailable, KeyboardInterrupt):
            group.put_checkpoints("t", ["checkpoint"], store)
        writing.result(10)
    assert sorted(commits) == expected


def test_writes_stop_waiting_once_no_checkpoint_has_come(group, monkeypatch):
    commits = []
    monkeypatch.setattr(grouping, "_WAIT_SECONDS", 0)
    group.put_writes("t", ["first"], commits.append)
    monkeypatch.setattr(grouping, "_Offer", None)
    group.put_writes("t", ["second"], commits.append)
    assert commits == [["first"], ["second"]]


async def test_writes_that_may_be_cancelled_make_their_own_commit(group, monkeypatch):
    commits = []
    monkeypatch.setattr(grouping, "_Offer", None)
    await in_thread(group.put_writes, "t", ["writes"], commits.append)
    assert commits == [["writes"]]
