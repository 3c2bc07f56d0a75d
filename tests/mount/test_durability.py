"""Nothing is lost to other writers, a killed daemon or a full disk."""

import errno
import os
import random
import resource
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import h5py
import pytest
from shown import cat, contents, put, refused, table

from support import mounts
from support.process import BUILD, bsbfs, mpirun, run, share, wait_until

LINKS = "connectivity/silent/connections.csv"


def test_two_mounts_and_an_mpi_job_lose_nothing(mount, network):
    def write(mounted, number):
        rounds = 0
        while rounds < 20 or not job.done():
            (mounted / f"files/{number}-{rounds}").write_text(f"{number} {rounds}")
            for path, row in [
                (LINKS, f"{number},-1,{rounds},0,-1,-1\n"),
                ("files/log", f"{number} {rounds}\n"),
            ]:
                with open(mounted / path, "a") as file:
                    file.write(row)
            rounds += 1
        return [(number, round) for round in range(rounds)]

    both = [mount(network, "rw", "nosync", "timeout_ms=60000") for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        job = pool.submit(mpirun, 2, BUILD / "tests/mount/append_job", network, 30)
        written = sum(pool.map(write, both, range(2)), [])
        job.result()
    links = [(int(row["pre"]), int(row["pre_point"])) for row in table(cat(network, LINKS))]
    assert sorted(links) == sorted(
        [*written, *((2 + rank, round) for rank in range(2) for round in range(30))]
    )
    assert (
        sorted(tuple(map(int, line.split())) for line in cat(network, "files/log").splitlines())
        == written
    )
    for number, round in written:
        assert (both[0] / f"files/{number}-{round}").read_text() == f"{number} {round}"
    bsbfs("check", network)


def test_killed_daemon_keeps_every_closed_file(mount, network):
    choose = random.Random(3)
    closed = {}

    def content(name):
        return random.Random(name).randbytes(20_000)

    def write(mounted, round):
        try:
            for number in range(10_000):
                name = f"file-{round}-{number}"
                (mounted / "files" / name).write_bytes(content(name))
                closed[name] = content(name)
        except OSError as error:
            assert error.errno in (errno.ECONNABORTED, errno.ENOTCONN, errno.ENOENT)

    with ThreadPoolExecutor() as pool:
        for round in range(12):
            mounted = mount(network, "rw")
            writer = pool.submit(write, mounted, round)
            wait_until(lambda round=round: f"file-{round}-1" in closed)
            threading.Event().wait(choose.random() / 100)  # the moment of the kill
            mounted.kill()
            writer.result()
    stored = {
        name: data
        for name, data in contents(mount(network) / "files").items()
        if name.startswith("file-")
    }
    assert closed.keys() <= stored.keys()
    assert stored == {name: content(name) for name in stored}


@pytest.fixture
def small_disk(tmp_path):
    mounts.require_fuse()
    if os.getuid() != 0:
        pytest.skip("only root can mount a tmpfs")
    (tmp_path / "disk").mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=4m", "none", tmp_path / "disk")
    yield tmp_path / "disk"
    run("umount", "-l", tmp_path / "disk")


@pytest.mark.parametrize("full", ["network", "staging"])
def test_full_disk_gives_enospc_and_an_unchanged_network(small_disk, mount, tree, network, full):
    if full == "network":
        network = shutil.copyfile(network, small_disk / network.name)
    mounted = mount(
        network, "rw", f"staging={small_disk if full == 'staging' else small_disk.parent}"
    )
    for path, data in [
        ("files/new", bytes(5_000_000)),
        ("files/blob.bin", bytes(5_000_000)),
        (LINKS, b"pre,post\n" + b"1,2\n" * 200_000),
    ]:
        with refused(errno.ENOSPC):
            (mounted / path).write_bytes(data)
    assert contents(mounted) == contents(tree)
    (mounted / "files/small").write_text("fits")
    bsbfs("check", network)


def test_readers_and_writers_of_one_mount_do_not_disturb_each_other(mount, network):
    mounted = mount(network, "rw", "nosync", "timeout_ms=60000")
    long = "connectivity/recurrent/connections.csv"
    expected = cat(network, long)

    def work(number):
        own = mounted / f"files/own-{number}"
        for round in range(12):
            own.with_suffix(".tmp").write_text(f"{number} {round}")
            own.with_suffix(".tmp").rename(own)
            assert own.read_text() == f"{number} {round}"
            with open(mounted / LINKS, "a") as file:
                file.write(f"{number},0,0,{round},-1,-1\n")
            os.write(shared, b"%d\n" % number)
            os.fsync(shared)
            assert (mounted / long).read_bytes() == expected
            assert own.name in os.listdir(mounted / "files")
        own.unlink()

    shared = os.open(mounted / "files/log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    os.close(shared)
    assert len(table(cat(network, LINKS))) == len(cat(network, "files/log").split()) == 48
    assert mounted.errors() == ""


@pytest.mark.parametrize(
    "path, text",
    [
        ("placement/unplaced/cells.csv", "x,y,z,labels,w,morphology\n1,2,3,,,\n"),
        ("morphologies/spare.swc", "1 1 0 0 0 2 -1\n"),
        ("files/notes.txt", "new"),
    ],
)
def test_read_that_fails_is_never_taken_for_an_absence(network, tmp_path, path, text):
    """Whichever read fails, the put fails too, or has the result that it has without a fault."""
    put(network, "placement/unplaced/cells.csv", "x,y,z,labels,w,morphology\n1,2,3,a,7,tall\n")
    with h5py.File(network, "a") as file:
        index = file["morphology_meta"][()].decode()
        file["morphology_meta"][()] = index.replace('"name": "spare"', '"lab": 1, "name": "spare"')
    (tmp_path / "faulty").mkdir()
    copy, log = tmp_path / "faulty/network.hdf5", tmp_path / "reads"

    def outcome(**fault):
        shutil.copyfile(network, copy)
        env = {"LD_PRELOAD": str(BUILD / "tests/engine/preload_faults.so"), "FAULT_READS": "1"}
        env |= {"FAULT_FOLDER": str(copy.parent), "FAULT_KIND": "EIO-once", **fault}
        if put(copy, path, text, env=env, status=None).returncode:
            assert copy.read_bytes() == network.read_bytes()
            return None
        with h5py.File(copy) as file:
            kept = file["morphology_meta"][()], file["files/notes.txt"].attrs.get("encoding")
        return cat(copy, path), kept

    sound = outcome(FAULT_LOG=str(log))
    reads = len(log.read_text().splitlines())
    steps = random.Random(1).sample(range(1, reads + 1), min(reads, 40))
    found = {outcome(FAULT_STEP=str(step)) for step in share(steps)}
    assert sound and None in found and found <= {None, sound}


def test_a_daemon_keeps_the_descriptors_that_its_commits_need(mount, network):
    mounted = mount(network, "rw")
    resource.prlimit(mounted.process.pid, resource.RLIMIT_NOFILE, (96, 96))
    opened = []
    with pytest.raises(OSError, match="Too many open files"):
        for number in range(96):
            opened.append(os.open(mounted / f"files/open-{number}", os.O_WRONLY | os.O_CREAT))
    assert len(opened) > 30
    for fd in opened:
        os.write(fd, b"kept")
        os.fsync(fd)
    for number, fd in enumerate(opened):
        os.close(fd)
        assert bsbfs("cat", network, f"files/open-{number}").stdout == b"kept"
