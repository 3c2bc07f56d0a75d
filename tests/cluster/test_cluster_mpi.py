"""Jobs across two hosts, over TCP and with MPI's default choice of windows."""

import os
import random
import re
import select
import signal
import statistics
import subprocess
import time
from unittest import mock

import pytest
from nodes import findings

from mpi.jobs import PIDFD_OPEN, PIDFD_SEND_SIGNAL, PROGRAMS, Writer, commits_in, syscall
from support import networks
from support.process import BUILD, SANITIZED, bsbfs, wait_until

SYSTEMS = ["localflock"] if SANITIZED else ["localflock", "noflock", "gpfs", "nfs"]
KILLS = int(os.environ.get("KILLS", 2))  # on each file system


@pytest.mark.parametrize("fs", SYSTEMS)
def test_ranks_on_two_hosts_take_turns_whatever_rank_0_does(hosts, cluster, bsb7, fs):
    scenarios = """mix readers_overlap holder_keeps_others_out served_in_order master_writes
        readers_promote_together rank_0_computes rank_0_freezes port_is_closed file_lock_serves"""
    output = hosts.passes(2, PROGRAMS / "locking", scenarios, cluster.path, cluster.env(None, fs))
    acknowledged = sum(map(int, re.findall(r"wrote (\d+)", output)))
    turns = bsb7(networks.load, cluster.path)["placement"]["cell"]["position"][:, 1]
    assert acknowledged > 4 and sorted(turns) == list(range(acknowledged))
    waits_ms = [float(wait) for wait in re.findall(r"waited ([\d.]+) ms", output)]
    print(f"waits: median {statistics.median(waits_ms)} ms, longest {max(waits_ms)} ms")
    assert statistics.median(waits_ms) < 100


def test_a_job_that_died_in_mpi_io_is_fenced_off_even_on_its_own_node(cluster):
    """Rank 0 is known to be gone, but its ranks on other nodes are not."""
    with mock.patch.dict(os.environ, cluster.env("job", "noflock")):
        job = Writer(2, "stall", cluster.path)
    with job:
        job.wait_for("stalled")
    with open(cluster.path) as old:
        cluster.node("job", "noflock").file_store(name="next", content=b"!")
        assert os.fstat(old.fileno()).st_nlink == 0
    bsbfs("check", cluster.path)


def run_and_kill(hosts, cluster, fs, first, victim, delay):
    """Gives the commits that the job was told are done."""
    (log := cluster.path.with_suffix(".hdf5.log")).write_text("")
    program = BUILD / "tests/cluster/victim", first, cluster.path
    with open(cluster.scratch / "output", "w+") as output:
        command = hosts.command(2, *program, env=cluster.env(None, fs))
        job = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        wait_until(lambda: "together" in log.read_text() or job.poll() is not None, 100)
        pids = dict(re.findall(r"rank (\d+) is (\d+)", log.read_text()))
        ranks = {int(rank): syscall(PIDFD_OPEN, int(pid), 0) for rank, pid in pids.items()}
        time.sleep(delay)
        assert job.poll() is None, (cluster.scratch / "output").read_text()
        assert syscall(PIDFD_SEND_SIGNAL, ranks[victim], signal.SIGKILL, None, 0) == 0
        for descriptor in ranks.values():
            assert select.select([descriptor], [], [], 60)[0], "a rank outlives its job"
            os.close(descriptor)
        job.wait(60)
    finally:
        job.terminate()
    return set(map(int, re.findall(r"committed (\d+)", log.read_text())))


@pytest.mark.timeout(100 + 30 * KILLS)
@pytest.mark.parametrize("fs", SYSTEMS)
def test_a_killed_rank_leaves_whole_commits_and_the_next_job_runs(hosts, cluster, bsb7, fs):
    dice = random.Random(fs)
    cluster.local.placement_create(type="cell")
    reader = cluster.node("login", fs)
    stored, claims, journals = set(), 0, 0
    for kill in range(KILLS):
        victim = dice.randrange(1, 4) if kill % 2 else 0
        stored |= run_and_kill(hosts, cluster, fs, kill * 10**6, victim, dice.uniform(0, 0.1))
        claims += cluster.claim.exists()
        journals += cluster.journal.exists()
        with reader.reading():
            found = commits_in(reader.column("positions", type="cell"))
        assert found >= stored
        stored = found
    print(f"{KILLS} kills left {claims} claims and {journals} journals; {len(stored)} commits")
    reader.network_recover()
    assert findings(cluster.path) == []
    assert commits_in(bsb7(networks.load, cluster.path)["placement"]["cell"]["position"]) == stored
