"""check and compact while they run: progress, Ctrl-C, other programs, and memory."""

import fcntl
import json
import os
import pty
import re
import select
import shutil
import signal
import subprocess
from contextlib import contextmanager

import h5py
import pytest
from checking import add_large_set, cap, check, findings

from support.process import BSBFS, BUILD, SANITIZED, bsbfs, wait_until

COMMANDS = [["check"], ["check", "--repair"], ["compact"]]
LARGE = "/connectivity/large"


@pytest.fixture(scope="module")
def large(sample, tmp_path_factory):
    path = shutil.copyfile(sample, tmp_path_factory.mktemp("large") / "large.hdf5")
    add_large_set(path, 1 << 18)
    return path


@pytest.fixture
def network(large, tmp_path):
    (tmp_path / "alone").mkdir()
    return shutil.copyfile(large, tmp_path / "alone/network.hdf5")


class Slowed:
    """A command on a terminal, whose reads take long until `hurry`."""

    def __init__(self, network, command):
        self.brake = network.parent.parent / "brake"
        self.brake.touch()
        self.terminal, end = pty.openpty()
        self.shown = b""
        preload = BUILD / "tests/check/preload_brake.so"
        self.process = subprocess.Popen(
            [BSBFS, command[0], network, *command[1:]],
            env={
                **os.environ,
                "LD_PRELOAD": str(preload),
                "BRAKE": str(self.brake),
                "TERM": "xterm",
            },
            stdout=subprocess.PIPE,
            stderr=end,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(end)

    def shows(self, text):
        try:
            while select.select([self.terminal], [], [], 0)[0]:
                self.shown += os.read(self.terminal, 4096)
        except OSError:
            pass  # the command has ended
        return text.encode() in self.shown

    def hurry(self):
        self.brake.unlink()
        return self.process.communicate(timeout=60)[0]


@contextmanager
def slowed(network, *command, until=f"% {LARGE}"):
    running = Slowed(network, command)
    try:
        wait_until(lambda: running.shows(until))
        yield running
    finally:
        running.process.kill()
        running.process.communicate()
        os.close(running.terminal)


def open_as_bsb_does(path):
    """Tries about every millisecond, with no way to announce itself."""
    for _ in range(10_000):
        try:
            return h5py.File(path, "a")
        except BlockingIOError:
            select.select([], [], [], 0.001)
    raise TimeoutError


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_ctrl_c_erases_the_progress_and_leaves_all_as_it_was(network, command):
    with h5py.File(network, "a") as file:
        file["placement/pyramidal"].attrs["len"] = 1
    before = network.read_bytes()
    with slowed(network, *command) as running:
        running.process.send_signal(signal.SIGINT)
        assert running.process.wait(timeout=60) == -signal.SIGINT
        assert b"repaired" not in running.process.stdout.read()
        assert running.shows("\r\033[Kbsbfs: ") and running.shows("interrupted")
    assert list(network.parent.iterdir()) == [network]
    assert network.read_bytes() == before


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_there_is_no_progress_without_a_terminal(network, command):
    done = bsbfs(command[0], network, *command[1:])
    assert done.stderr == "" and b"\r" not in done.stdout


def test_progress_only_moves_forward(network):
    with slowed(network, "check") as running:
        running.hurry()
        running.shows("")
    shares = [int(share) for share in re.findall(rb"checking +(\d+)%", running.shown)]
    assert shares == sorted(shares) and len(set(shares)) > 2


def test_check_lets_a_writer_in_and_carries_on(network):
    with slowed(network, "check", "--json") as running:
        with open_as_bsb_does(network) as file:
            file["connectivity/silent"].attrs["len"] = 1
        assert running.process.poll() is None
        report = json.loads(running.hurry())
    assert findings(report, "fault") == [("counter", "/connectivity/silent@len")]


def test_check_starts_a_set_again_that_has_changed(network):
    with slowed(network, "check", "--json") as running:
        with open_as_bsb_does(network) as file:
            file[LARGE].attrs["revision"] = 1
            for side in ("inc", "out"):
                for table in file[f"{LARGE}/{side}/1"].values():
                    table[0] = table[-1] = [5, -1, -1]
        assert json.loads(running.hurry())["findings"] == []


def test_compact_lets_readers_in_and_loses_no_write(network):
    (note := network.parent.parent / "note").write_text("written meanwhile")
    with slowed(network, "compact") as running, open(network) as old:
        assert bsbfs("cat", network, "files/notes.txt").stdout.decode() == "naïve text\n"
        with pytest.raises(BlockingIOError):
            fcntl.flock(old, fcntl.LOCK_EX | fcntl.LOCK_NB)
        writer = subprocess.Popen([BSBFS, "put", network, "files/note", note])
        wait_until(lambda: has_open(writer, network))
        running.hurry()
        assert (running.process.returncode, writer.wait(timeout=60)) == (0, 0)
        assert os.fstat(old.fileno()).st_nlink == 0
    assert bsbfs("cat", network, "files/note").stdout == b"written meanwhile"
    assert check(network)["findings"] == []


def has_open(process, path):
    folder = f"/proc/{process.pid}/fd"
    return any(os.path.realpath(f"{folder}/{fd}") == str(path) for fd in os.listdir(folder))


def test_compact_gives_way_to_a_writer_that_takes_no_lock(network):
    with slowed(network, "compact") as running:
        with h5py.File(network, "a", locking=False) as file:
            file["late"] = list(range(1000))
        running.hurry()
        assert running.process.returncode == 1 and running.shows("changed it meanwhile")
    assert list(network.parent.iterdir()) == [network]
    with h5py.File(network) as file:
        assert len(file["late"]) == 1000


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory hides the program's")
def test_both_stream_a_set_that_is_far_larger_than_their_memory(network):
    add_large_set(network, 1 << 21, "larger")  # each of its four tables has 48 MiB
    assert b"0 faults" in bsbfs("check", network, **cap(32)).stdout
    bsbfs("compact", network, **cap(32))
    assert b"0 faults" in bsbfs("check", network, "--repair", **cap(32)).stdout
    network.unlink()
