"""How the tests start the programs in this folder."""

import ctypes
import os
import re
import select
import signal
import subprocess
from functools import cache

import numpy as np
import pytest

from support.process import BUILD, SANITIZED, mpirun, run, wait_until

PROGRAMS = BUILD / "tests/mpi"
MPIRUN = os.environ.get("MPIRUN", "mpirun")
SIZES = [1, 2, 4] if SANITIZED else [1, 2, 4, 16]
NO_FILE_LOCK = {"HDF5_USE_FILE_LOCKING": "FALSE"}

LOOPBACK = {"OMPI_MCA_btl": "tcp,self", "OMPI_MCA_btl_tcp_if_include": "lo"}
TRANSPORTS = {
    "shared memory": {},
    "TCP without a window": {**LOOPBACK, "OMPI_MCA_osc": "rdma"},
    "ROMIO": {"OMPI_MCA_io": "^ompio"},
}


@cache
def is_open_mpi():
    return bool(re.search(rb"Open MPI|OpenRTE", run(MPIRUN, "--version").stdout))


def transport(name):
    if TRANSPORTS[name] and not is_open_mpi():
        pytest.skip(f"'{name}' is a setting of Open MPI")
    return TRANSPORTS[name]


# mpirun's own limit also ends the ranks.
LIMIT = {"MPIEXEC_TIMEOUT": "200"}


def passes(ranks, program, scenarios, path, env=None, wrapper=()):
    """Runs scenarios in one job, as starting ranks takes longer than most of them."""
    command = [*wrapper, PROGRAMS / program, *scenarios.split(), path]
    output = mpirun(ranks, *command, env={**LIMIT, **(env or {})}, timeout=220).stdout.decode()
    assert re.findall(r"passed (\w+)", output) == scenarios.split()
    return output


# Conda's Python is built without these two.
PIDFD_SEND_SIGNAL, PIDFD_OPEN = 424, 434
syscall = ctypes.CDLL(None).syscall


class Writer:
    """A running writer.c."""

    def __init__(self, ranks, mode, path):
        self.paused = path.with_name(f"{path.name}.paused")
        self.log = path.with_suffix(".log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [MPIRUN, "-n", str(ranks), PROGRAMS / "writer", mode, path],
                env={**os.environ, **LIMIT, "LSAN_OPTIONS": "detect_leaks=0"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.wait_for("child of", ranks)
        found = re.findall(r"rank (\d+) is (\d+), child of (\d+)", self.log.read_text())
        self.ranks = {int(rank): syscall(PIDFD_OPEN, int(pid), 0) for rank, pid, _ in found}
        assert min(self.ranks.values()) >= 0
        self.launcher = int(found[0][2])

    def wait_for(self, words, times=1):
        def is_there():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().count(words) >= times

        wait_until(is_there, 100)

    def wait_for_pause(self):
        wait_until(lambda: self.paused.exists() or self.process.poll() is not None, 100)
        assert self.process.poll() is None, self.log.read_text()

    def kill_in_next_round(self, path):
        self.wait_for_pause()
        before = path.stat().st_mtime_ns
        self.paused.unlink()
        wait_until(lambda: path.stat().st_mtime_ns != before or self.paused.exists())
        self.kill(*self.ranks)

    def kill(self, *ranks):
        for rank in ranks:
            syscall(PIDFD_SEND_SIGNAL, self.ranks[rank], signal.SIGKILL, None, 0)
        for rank in ranks:
            assert select.select([self.ranks[rank]], [], [], 60)[0]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill(*self.ranks)
        for descriptor in self.ranks.values():
            os.close(descriptor)
        self.process.wait(60)


def commits_in(positions):
    """The commits of writer.c that these cells are from, each of which must be whole."""
    commits, first, counts = np.unique(positions[:, 0], return_index=True, return_counts=True)
    assert (commits >= 0).all(), "an aborted scope shows"
    assert (counts == positions[first, 1]).all(), "a part of a commit shows"
    return set(commits)
