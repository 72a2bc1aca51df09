import os
from functools import partial

import pytest
from chores import refuse, spoil, wait_for_two_signers

from evolarium.core import InputError
from evolarium.leaderboard.sharing import share


def test_each_chore_is_done_once_and_by_several_processes(tmp_path):
    share([partial(wait_for_two_signers, tmp_path / "signers")] * 7, 2)
    signers = (tmp_path / "signers").read_text().split()
    assert len(signers) == 7
    assert len(set(signers)) == 2
    assert str(os.getpid()) in signers


@pytest.mark.parametrize("how", [refuse, partial(os._exit, 3)])
def test_what_a_worker_fails_at_is_done_here(how, tmp_path):
    share([partial(spoil, how, os.getpid(), tmp_path / "failed", tmp_path / "signers")] * 4, 2)
    assert (tmp_path / "failed").exists()
    assert (tmp_path / "signers").read_text().split() == [str(os.getpid())] * 4


def test_chores_that_cannot_travel_are_done_here():
    done = []
    share([lambda index=index: done.append(index) for index in range(5)], 3)
    assert sorted(done) == list(range(5))


@pytest.mark.parametrize("processes", [1, 2])
def test_an_error_reaches_the_caller(processes):
    with pytest.raises(InputError, match="no such thing"):
        share([refuse] * 3, processes)
