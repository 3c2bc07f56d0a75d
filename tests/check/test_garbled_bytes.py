"""Files on which the HDF5 library itself may crash, loop or fill the memory.

GARBLED_SEEDS=0:2000 tries more random ones.
"""

import errno
import fcntl
import json
import os
import random
import re
import resource
import signal
import subprocess

import h5py
import pytest
from checking import findings, read_tree

from support.mounts import is_mounted
from support.process import BSBFS, BUILD, SANITIZED, bsbfs, wait_until

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer takes the watchdog's place")

SEEDS = range(*map(int, os.environ.get("GARBLED_SEEDS", "0:6").split(":")))
ADVICE = ", so the file is probably damaged; run bsbfs check on it\n"
CAUSES = {
    "crash": "crashed",
    "overflow": "crashed",
    "loop": "did not come to an end",
    "hoard": "asked for far too much memory",
}
VICTIM = "/connectivity/inhibition"


def failing(how, group=VICTIM):
    """An environment in which HDF5 fails on a group. Real damage differs between its versions."""
    preload = BUILD / "tests/check/preload_hdf5_failure.so"
    return {"LD_PRELOAD": str(preload), "HDF5_FAILURE": how, "HDF5_FAILS_ON": group}


@pytest.mark.parametrize("how", CAUSES)
def test_check_names_the_object_and_goes_on(network, how):
    with h5py.File(network, "a") as file:
        for path in ("placement/pyramidal", "connectivity/silent"):
            file[path].attrs["len"] = 1
    done = bsbfs("check", network, "--json", env=failing(how), status=1)
    report = json.loads(done.stdout)
    assert findings(report, "fault")[:3] == [
        ("counter", "/placement/pyramidal@len"),
        ("damaged", VICTIM),
        ("counter", "/connectivity/silent@len"),
    ]
    assert CAUSES[how] in report["findings"][1]["found"]
    assert report["faults"] == len(report["findings"]) and report["sets"]["/connectivity/recurrent"]
    assert done.stderr == ""


def test_check_ends_if_everything_fails(network):
    with h5py.File(network, "a") as file:
        for number in range(40):
            file.copy("connectivity/silent", f"{VICTIM} {number}")
    done = bsbfs("check", network, "--json", env=failing("crash"), status=1)
    assert "too damaged to check to the end" in json.loads(done.stdout)["error"]


@pytest.mark.parametrize(
    "command",
    [("cat", f"{VICTIM}/connections.csv"), ("info",), ("compact",), ("check", "--repair")],
    ids=" ".join,
)
def test_other_commands_point_to_check_and_change_nothing(network, command):
    before = network.read_bytes()
    done = bsbfs(command[0], network, *command[1:], env=failing("crash"), status=1)
    assert done.stderr == f"bsbfs: {network}: the HDF5 library crashed{ADVICE}"
    assert network.read_bytes() == before
    bsbfs("check", network)


@pytest.mark.parametrize("command", ["check", "info"])
def test_a_crash_of_our_own_is_not_called_damage(network, command):
    env = {"LD_PRELOAD": str(BUILD / "tests/check/preload_own_crash.so")}
    assert bsbfs(command, network, env=env, status=-signal.SIGSEGV).stderr == ""


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_daemon_that_is_aborted_does_not_blame_the_file(mount, network, is_busy):
    mounted = mount(network, env={**failing("loop"), "HDF5_SAYS_SO": "1"})
    path = f".{VICTIM}/info.json" if is_busy else "chunks.csv"
    with subprocess.Popen(["cat", mounted / path], stdout=subprocess.PIPE, stderr=subprocess.PIPE):
        wait_until(lambda: not is_busy or "looping" in mounted.complaints.read_text())
        mounted.process.send_signal(signal.SIGABRT)
        assert mounted.process.wait(30) == -signal.SIGABRT
    mounted.kill()
    assert "damaged" not in mounted.complaints.read_text()


def assert_left_nothing(mounted):
    assert mounted.process.wait(60) == 1
    mounted.ended = True
    assert not is_mounted(mounted.path)
    assert ADVICE in mounted.complaints.read_text()
    with open(mounted.network) as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize("how", ["crash", "overflow", "hoard"])
def test_a_daemon_leaves_no_dead_mount_and_no_lock(mount, network, how):
    mounted = mount(network, "rw", env=failing(how))
    with pytest.raises(OSError):
        (mounted / f".{VICTIM}/info.json").read_text()
    assert_left_nothing(mounted)
    assert "not yet stored is lost" in mounted.complaints.read_text()


def test_a_daemon_in_a_loop_obeys_sigterm(mount, network):
    mounted = mount(network, env={**failing("loop"), "HDF5_SAYS_SO": "1"})
    with subprocess.Popen(["cat", mounted / f".{VICTIM}/info.json"], stderr=subprocess.DEVNULL):
        wait_until(lambda: "looping" in mounted.complaints.read_text())
        mounted.process.send_signal(signal.SIGTERM)
        assert_left_nothing(mounted)


@pytest.fixture(scope="module")
def kinds(sample):
    """Where HDF5's own structures begin: heaps, the nodes of trees, and objects' headers."""
    data, headers = sample.read_bytes(), []
    with h5py.File(sample) as file:
        file.visititems(lambda _, one: headers.append(h5py.h5o.get_info(one.id).addr))
    signatures = b"GCOL", b"HEAP", b"TREE", b"SNOD"
    return [headers, *([found.start() for found in re.finditer(one, data)] for one in signatures)]


def garble(path, kinds, seed):
    choose = random.Random(seed)
    data = bytearray(path.read_bytes())
    for _ in range(choose.choice([1, 4, 16])):
        at = choose.choice(choose.choice(kinds)) + int(choose.expovariate(1 / 120))
        data[at % len(data)] = choose.choice([0, 255, choose.randrange(256)])
    path.write_bytes(data)


def run_bounded(*arguments):
    """The exit status and the complaints of a command that keeps within 60 s and 1 GB."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, [60, 60])

    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "preexec_fn": limit}
    with subprocess.Popen([BSBFS, *arguments], **options) as process:
        said = process.stderr.read().decode(errors="replace")
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in (0, 1) and usage.ru_maxrss < 1_000_000, said
    return process.returncode, said


@pytest.mark.parametrize("seed", SEEDS)
def test_random_damage_ends_in_an_answer(network, mount, kinds, seed):
    garble(network, kinds, seed)
    status, _ = run_bounded("check", network)
    failed, said = run_bounded("info", network)
    print(f"outcome: check {status}, info {failed}", *re.findall("the HDF5 library ([^,]*)", said))
    assert bool(failed) == bool(said)
    if ADVICE in said:
        assert status == 1
        if not bsbfs("ls", network, status=None).returncode:
            mounted = mount(network)
            read_tree(mounted, "summary")
            if not is_mounted(mounted.path) or ADVICE in mounted.complaints.read_text():
                assert_left_nothing(mounted)
    network.unlink()


@pytest.mark.parametrize("size", [0, 2**64 - 16, 2**20], ids=["none", "wrapping", "past the end"])
def test_a_damaged_heap_of_text_is_refused_before_hdf5_gets_it(network, mount, size):
    """The first two sizes would make HDF5 loop."""
    with h5py.File(network, "a") as file:
        file["files/notes.txt"].attrs["meta"] = json.dumps({"mark": "~" * 5000})
    data = bytearray(network.read_bytes())
    text = data.index(b'{"mark"')
    data[text - 16 : text] = bytes([size > 0]).ljust(8, b"\0") + size.to_bytes(8, "little")
    network.write_bytes(data)
    [finding] = json.loads(bsbfs("check", network, "--json", status=1).stdout)["findings"]
    assert finding["path"] == "/files/notes.txt" and "heap of text" in finding["found"]
    mounted = mount(network)
    assert read_tree(mounted, "files")["files/notes.txt"] == errno.EIO
    assert (mounted / "files/blob.bin").read_bytes().endswith(b"!")
