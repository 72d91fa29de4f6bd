"""When a task's writes wait for the checkpoint that follows them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.servers import wait_until
from wellkept.threads import grouping


class Commits(list):
    def __call__(self, _, jobs):
        self.append(jobs)


@pytest.fixture
def groups(monkeypatch):
    monkeypatch.setattr(grouping, "_WAIT_SECONDS", 60)
    return grouping.Groups()


def returns_without_waiting(groups):
    caller = threading.Thread(target=groups.lead, args=("t", "writes", Commits()), daemon=True)
    caller.start()
    caller.join(30)
    return not caller.is_alive()


def test_a_caller_who_does_one_thing_at_a_time_never_waits(groups):
    for _ in range(100):
        assert returns_without_waiting(groups)
        groups.follow("t", "checkpoint", Commits())


def test_writes_wait_from_when_a_checkpoint_overlaps_them_until_none_comes(groups, monkeypatch):
    groups.lead("t", "writes", lambda *_: groups.follow("t", "checkpoint", Commits()))
    commits = Commits()
    with ThreadPoolExecutor() as pool:
        pool.submit(groups.lead, "t", "writes", commits)
        wait_until(lambda: groups._waiting, "the writes to wait")
        groups.follow("t", "checkpoint", commits)
    assert commits == [["writes", "checkpoint"]]

    with monkeypatch.context() as patch:
        patch.setattr(grouping, "_WAIT_SECONDS", 0)
        groups.lead("t", "alone", commits)
    assert commits[1:] == [["alone"]]
    assert returns_without_waiting(groups)
