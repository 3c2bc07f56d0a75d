"""The lease: a mount and other programs share one file."""

import errno
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
from shown import cat, edited, is_free, is_waiting, locked, put, refused, strict_json

from support.process import SANITIZED, bsbfs, run, share, wait_until

MODEL = {
    "storage": {"engine": "hdf5", "root": "network.hdf5"},
    "network": {"x": 200, "y": 100, "z": 100, "chunk_size": 50},
    "partitions": {"layer": {"thickness": 100}},
    "cell_types": {"cell": {"spatial": {"radius": 1, "count": 160}}},
    "placement": {
        "place": {
            "strategy": "bsb.placement.RandomPlacement",
            "cell_types": ["cell"],
            "partitions": ["layer"],
        }
    },
    "connectivity": {},
}


@contextmanager
def tar_looping(mounted):
    done = threading.Event()

    def loop():
        while not done.is_set():
            run("tar", "c", "-C", mounted, ".", status=None)

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_find_costs_a_handful_of_opens(mount, sample):
    mounted = mount(sample)
    began = time.monotonic()
    entries = run("find", mounted).stdout.count(b"\n")
    # A loaded machine stretches the walk over several terms of the lease.
    allowance = 3 + (time.monotonic() - began) / 0.05
    assert entries > 400
    assert mounted.stats()["file_opens"] <= min(allowance, entries / 10)


def test_only_files_ask_for_large_buffers(mount, sample):
    mounted = mount(sample)
    assert {os.stat(path).st_blksize for path, _, _ in os.walk(mounted / "placement")} == {4096}
    assert (mounted / "files/blob.bin").stat().st_blksize == 512 << 10


def test_a_large_read_comes_in_pieces_that_can_be_spliced(mount, network):
    content = np.random.default_rng(0).bytes(16 << 20)
    put(network, "files/large", content)
    mounted = mount(network, "direct_io")
    with open(mounted / "files/large", "rb", buffering=0) as file:
        before = mounted.stats()["requests"]
        assert file.read(len(content)) == content
        assert mounted.stats()["requests"] - before >= len(content) // (512 << 10)


def test_printed_rows_are_kept_only_until_they_are_read(mount, network):
    path = "connectivity/recurrent/connections.csv"
    put(network, path, b"pre,post\n" + b"50,60\n" * 100_000)
    whole = cat(network, path)
    mounted = mount(network, "direct_io")
    with open(mounted / path, "rb", buffering=0) as file:
        assert mounted.stats()["cache_bytes"] > len(whole)
        for _ in range(2):
            file.seek(0)
            assert b"".join(iter(lambda: file.read(10_000), b"")) == whole
            assert mounted.stats()["cache_bytes"] < len(whole) / 10


def test_mounting_and_listing_read_no_rows(mount, network):
    put(network, "connectivity/recurrent/connections.csv", b"pre,post\n" + b"50,60\n" * 200_000)
    mounted = mount(network)
    run("find", mounted / "connectivity", mounted / "placement")
    counts = Path(f"/proc/{mounted.process.pid}/io").read_text()
    assert int(counts.split("rchar:")[1].split()[0]) < 2_000_000


def test_idle_mount_holds_no_lock(mount, network):
    mounted = mount(network)
    with open(mounted / "connectivity/recurrent/connections.csv") as file, os.scandir(mounted):
        file.readline()
        wait_until(lambda: is_free(network))
        opens = mounted.stats()["file_opens"]
        with h5py.File(network, "a"):
            assert mounted.stats()["file_opens"] == opens


@pytest.mark.parametrize("afresh", share(["--redo", "--clear"]))
def test_bsb_compiles_on_a_file_that_tar_is_reading(bsb7, mount, tmp_path, afresh):
    def compile_model(count, flag):
        model = json.loads(json.dumps(MODEL))
        model["cell_types"]["cell"]["spatial"]["count"] = count
        (tmp_path / "model.json").write_text(json.dumps(model))
        run(
            bsb7.bin / "bsb",
            "compile",
            "model.json",
            flag,
            cwd=tmp_path,
            env={"BSB_IGNORE_PARALLEL": "1"},
        )

    compile_model(160, "--clear")
    mounted = mount(tmp_path / "network.hdf5")
    before = np.load(mounted / "placement/cell/position.npy")
    assert len(before) == 160
    with tar_looping(mounted):
        compile_model(320, afresh)
    stored = cat(tmp_path / "network.hdf5", "placement/cell/position.npy")
    wait_until(lambda: (mounted / "placement/cell/position.npy").read_bytes() == stored)
    assert not np.array_equal(np.load(mounted / "placement/cell/position.npy"), before)


def test_changes_show(mount, network):
    mounted = mount(network)
    info = mounted / "placement/unplaced/info.json"
    assert strict_json(info)["cells"] == 0
    put(network, "placement/unplaced/cells.csv", "x,y,z\n1,2,3\n")
    bsbfs("rm", network, "connectivity/silent")
    # Opening checks the version, so only a bare stat can lag.
    assert strict_json(info)["cells"] == 1
    assert "silent" not in os.listdir(mounted / "connectivity")
    wait_until(lambda: not (mounted / "connectivity/silent").exists())


def test_mount_follows_the_path(mount, network, tmp_path):
    mounted = mount(network)
    assert os.listdir(mounted / "placement")
    network.unlink()
    wait_until(lambda: not (mounted / "info.json").exists())
    bsbfs("create", network)
    assert os.listdir(mounted / "placement") == []


LONG = ["connectivity/recurrent/connections.csv", "connectivity/recurrent/pre_locs.npy"]


def test_network_that_is_replaced_by_rename_shows_at_once(mount, network, tmp_path):
    newer = shutil.copyfile(network, tmp_path / "newer.hdf5")
    put(newer, "files/new", "!")
    mounted = mount(network)
    assert "new" not in os.listdir(mounted / "files")
    newer.rename(network)
    assert "new" in os.listdir(mounted / "files")


def test_open_file_goes_stale_when_it_is_removed_and_stored_again(mount, network):
    def store(content):
        other = mount(network, "rw", "nosync") / "files/again"
        other.unlink(missing_ok=True)
        with open(other, "wb", buffering=0) as file:
            file.write(content)
            os.utime(file.fileno(), (5, 5))

    store(bytes(1 << 20))
    with open(mount(network, "direct_io") / "files/again", "rb", buffering=0) as file:
        file.read(100)
        store(bytes(100_000) + b"!" + bytes((1 << 20) - 100_001))
        with refused(errno.ESTALE):
            file.read()


@pytest.mark.parametrize("path", LONG)
def test_open_file_outlasts_a_write_to_another_set(mount, network, path):
    whole = cat(network, path)
    with open(mount(network, "direct_io") / path, "rb", buffering=0) as file:
        start = file.read(100)
        put(network, "connectivity/inhibition/connections.csv", "pre,post\n0,0\n", "--append")
        put(network, "files/new", "bytes")
        assert start + file.read() == whole


@pytest.mark.parametrize("path", LONG)
def test_open_file_goes_stale_when_its_own_set_changes(mount, network, path):
    mounted = mount(network, "direct_io")
    with open(mounted / path, "rb", buffering=0) as file:
        file.read(100)
        put(network, "connectivity/recurrent/connections.csv", "pre,post\n0,0\n", "--append")
        wait_until(lambda: is_free(network))
        with refused(errno.ESTALE):
            file.read()
    assert (mounted / path).read_bytes() == cat(network, path)


@pytest.mark.parametrize(
    "name, row",
    [("placement/unplaced/cells.csv", b"x,y,z\n1,2,3\n"), (LONG[0], b"pre,post\n50,60\n")],
)
def test_rows_that_we_replace_by_as_many_are_a_new_version(mount, network, name, row):
    put(network, name, row * 30_000)
    path = mount(network) / name
    path.read_bytes()
    put(network, name, row * 5000 + row[:-1] + b"0\n" + row * 24_999)
    assert path.read_bytes() == cat(network, name)


def test_values_that_are_overwritten_in_place_show(mount, network):
    put(network, "connectivity/recurrent/connections.csv", b"pre,post\n" + b"50,60\n" * 60_000)
    put(network, "placement/unplaced/cells.csv", b"x,y,z\n" + b"1,2,3\n" * 20_000)
    put(network, "files/large", b"a" * 1_000_000)
    mounted = mount(network)
    paths = [*LONG, "files/large", "placement/pyramidal/cells.csv", "placement/unplaced/plot.svg"]
    before = [(mounted / path).read_bytes() for path in paths]
    with edited(network) as file:
        file["connectivity/recurrent/out/1/local_locs"][10_000, 1] = 123456
        file["files/large"][()] = b"a" * 100_000 + b"b" + b"a" * 899_999
        file["placement/unplaced/0/position"][3000] = 40
        file["placement/pyramidal/1/labels"][300] = 2

    def shows(path):
        try:
            return (mounted / path).read_bytes() == cat(network, path)
        except OSError as error:
            assert error.errno == errno.ESTALE

    for path, old in zip(paths, before, strict=True):
        assert cat(network, path) != old
        wait_until(lambda path=path: shows(path))


def test_waiting_request_times_out_with_ebusy(mount, network):
    mounted = mount(network, "timeout_ms=50")
    with locked(network):
        with refused(errno.EBUSY):
            os.listdir(mounted / "placement")
        assert "placement: busy" in mounted.errors()
    assert os.listdir(mounted / "placement")


def test_write_times_out_with_ebusy_and_leaves_nothing(mount, network):
    mounted = mount(network, "rw", "timeout_ms=50")
    fd = os.open(mounted / "files/new", os.O_WRONLY | os.O_CREAT)
    os.write(fd, b"late")
    with locked(network), refused(errno.EBUSY):
        os.close(fd)
    assert "new" not in os.listdir(mounted / "files")


@pytest.mark.parametrize("command", ["ls placement", "touch files/new"])
def test_waiting_request_can_be_interrupted(mount, network, command):
    mounted = mount(network, "rw", "timeout_ms=600000")
    program, path = command.split()
    with locked(network):
        waiter = subprocess.Popen([program, mounted / path])
        wait_until(lambda: is_waiting(waiter))
        waiter.send_signal(signal.SIGINT)
        assert waiter.wait(20) == -signal.SIGINT


def test_waiting_requests_hold_up_no_others(mount, network):
    mounted = mount(network, "timeout_ms=600000")
    with locked(network):
        waiters = [
            subprocess.Popen(["stat", mounted / name], stdout=subprocess.DEVNULL)
            for name in ["placement/pyramidal", "connectivity/recurrent", "files/notes.txt"] * 4
        ]
        wait_until(lambda: any(map(is_waiting, waiters)))
        assert run("stat", "--file-system", mounted / ".", timeout=20).stdout
        assert [waiter.poll() for waiter in waiters] == [None] * len(waiters)
    assert [waiter.wait(20) for waiter in waiters] == [0] * len(waiters)


def test_sigterm_ends_a_daemon_that_is_waiting(mount, network):
    mounted = mount(network, "timeout_ms=600000")
    with locked(network):
        waiter = subprocess.Popen(["ls", mounted / "placement"], stderr=subprocess.DEVNULL)
        wait_until(lambda: is_waiting(waiter))
        mounted.close()
        assert waiter.wait(20) != 0


@pytest.mark.skipif(SANITIZED, reason="the sanitizer holds on to freed memory")
def test_streaming_ten_million_connections_stays_under_200_mb(mount, network):
    rows = 10_000_000
    with h5py.File(network, "a") as file:
        for name in ("local_locs", "global_locs"):
            table = file[f"connectivity/recurrent/out/1/{name}"]
            table.resize(rows, axis=0)
            for start in range(0, rows, 1_000_000):
                table[start : start + 1_000_000] = np.full((1_000_000, 3), [7, 1234, 567])
    mounted = mount(network)
    lines = run("wc", "-l", mounted / "connectivity/recurrent/connections.csv").stdout
    assert int(lines.split()[0]) > rows
    assert mounted.peak_bytes() < 200e6
    network.unlink()
