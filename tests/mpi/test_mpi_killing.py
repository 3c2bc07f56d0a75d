"""Jobs that are killed while they write."""

import os
import signal

import pytest
from jobs import PROGRAMS, SIZES, Writer, commits_in

from support import networks
from support.process import run


def commits_for_bsb(judge, path):
    run(PROGRAMS / "writer", "once", path)  # any writer rolls a cut-short commit back
    cells = judge(networks.load, path)["placement"]["cell"]
    assert cells["count"] == len(cells["position"])
    return commits_in(cells["position"])


@pytest.mark.parametrize("ranks", SIZES)
def test_killing_the_job_leaves_a_whole_file(ranks, bsb7, tmp_path):
    path = tmp_path / "network.hdf5"
    with Writer(ranks, "loop", path) as job:
        job.kill_in_next_round(path)
    assert commits_for_bsb(bsb7, path) >= set(range(ranks + 1))


def test_a_rank_that_outlives_rank_0_keeps_the_next_writer_out(bsb7, tmp_path):
    path = tmp_path / "network.hdf5"
    with Writer(2, "stall", path) as job:
        job.wait_for("stalled")
        os.kill(job.launcher, signal.SIGSTOP)  # or it would end rank 1 at once
        try:
            job.kill(0)
            assert "outlived" in run(PROGRAMS / "writer", "once", path, status=1).stderr
        finally:
            os.kill(job.launcher, signal.SIGCONT)
    assert commits_for_bsb(bsb7, path) == {0, 1}
