"""The rank lock, with the file lock switched off. locking.c has the scenarios."""

import os
import re

import numpy as np
import pytest
from jobs import NO_FILE_LOCK, SIZES, passes, transport

from support import networks

BOTH = ["shared memory", "TCP without a window"]


def assert_no_row_is_lost(judge, path, output, ranks):
    wrote = {int(rank): int(count) for rank, count in re.findall(r"rank (\d+) wrote (\d+)", output)}
    total = sum(wrote.values())
    assert len(wrote) == ranks and total > ranks
    found = judge(networks.load, path)
    writers, turns, _ = found["placement"]["cell"]["position"].T
    assert sorted(turns) == list(range(total))
    assert {rank: np.sum(writers == rank) for rank in wrote} == wrote
    assert len(found["connectivity"]["link"]["pre_locs"]) == total


@pytest.mark.parametrize("way", BOTH)
@pytest.mark.parametrize("ranks", SIZES)
def test_readers_overlap_a_writer_is_alone_and_nobody_starves(ranks, way, bsb7, tmp_path):
    scenarios = """mix readers_overlap holder_keeps_others_out served_in_order
        readers_promote_together master_writes halves_lock_apart rank_0_computes"""
    path = tmp_path / "network.hdf5"
    output = passes(ranks, "locking", scenarios, path, {**NO_FILE_LOCK, **transport(way)})
    assert_no_row_is_lost(bsb7, path, output, ranks)


@pytest.mark.parametrize("way", BOTH)
def test_threads_of_several_ranks_share_the_lock(way, bsb7, tmp_path):
    path = tmp_path / "network.hdf5"
    env = {**NO_FILE_LOCK, **transport(way), "JOB_THREADS": "1"}
    assert_no_row_is_lost(bsb7, path, passes(3, "locking", "mix_with_threads", path, env), 3)


def test_two_ranks_share_one_core(bsb7, tmp_path):
    path = tmp_path / "network.hdf5"
    pinned = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    output = passes(2, "locking", "mix readers_promote_together", path, NO_FILE_LOCK, pinned)
    assert_no_row_is_lost(bsb7, path, output, 2)


@pytest.mark.parametrize("way", BOTH)
def test_six_ranks_open_two_files_in_a_loop_and_leak_nothing(way, tmp_path):
    passes(6, "locking", "two_files_in_a_loop", tmp_path / "n", {**NO_FILE_LOCK, **transport(way)})
