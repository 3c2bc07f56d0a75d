"""Where no lock keeps a writer out, a reader gets a whole commit or an error."""

import errno
import os
import threading

import h5py
import numpy as np
import pytest
from nodes import NEW, OLD, resume

from engine.driver import OVERWRITE, Refused
from support import networks
from support.process import bsbfs, wait_until

UNREACHED = ["localflock", "noflock", "unlocked"]


def overtaken():
    return pytest.raises(Refused, match="EBUSY: .*changed the file")


@pytest.mark.parametrize("fs", UNREACHED)
def test_a_commit_that_keeps_the_size_and_the_times_still_stops_a_reader(cluster, fs):
    reader, writer = cluster.node("login", fs), cluster.node("job", fs)
    for content in (b"1" * len(OLD), b"2" * len(OLD)):
        before = cluster.path.stat()
        with reader.reading() as handle:
            assert reader.content("first") != content
            assert not reader.handle_is_wanted(handle=handle)
            writer.file_store(name="first", content=content, flags=OVERWRITE)
            os.utime(cluster.path, ns=(before.st_atime_ns, before.st_mtime_ns))
            assert reader.handle_is_wanted(handle=handle)
            with overtaken():
                reader.content("first")
        assert reader.content("first") == content
    assert cluster.path.stat().st_size == before.st_size


def test_a_file_without_room_for_the_mark_is_watched_by_its_times(cluster):
    with h5py.File(cluster.path, "w", libver="v108") as file:
        for group in ("placement", "connectivity", "morphologies", "files"):
            file.create_group(group)
    reader, writer = cluster.node("login", "noflock"), cluster.node("job", "noflock")
    for _ in range(2):
        writer.file_store(name="first", content=OLD, flags=OVERWRITE)
    os.utime(cluster.path, (0, 0))
    with reader.reading(), overtaken():
        writer.file_store(name="first", content=OLD[::-1], flags=OVERWRITE)
        reader.content("first")
    with h5py.File(cluster.path) as file:
        assert file["files/first"][()].tobytes() == OLD[::-1]


@pytest.mark.parametrize("pause", ["write 2", "sync 1", "sync 2", "sync 3"])
def test_a_reader_sees_the_last_commit_while_the_next_is_written(cluster, pause):
    job = cluster.storing("job", "localflock", pause)
    reader = cluster.node("login", "localflock", timeout_ms=0)
    assert (reader.file_list(), reader.content("first")) == (["first"], OLD)
    resume(job)
    assert reader.content("job") == NEW


@pytest.mark.parametrize("read", range(2, 9))
def test_an_open_that_a_commit_overtakes_starts_again(cluster, read):
    job = cluster.storing("job", "localflock", "sync 3")
    reader = cluster.node("login", "localflock", pause=f"read {read}")
    reader.send("scope_read")
    wait_until(reader.gate.exists)
    resume(job)
    resume(reader)
    assert reader.file_list() == ["first", "job"]
    reader.scope_end()


def test_a_commit_that_is_undone_stops_a_reader_too(cluster):
    """The reader may have seen its pages in between."""
    with (reader := cluster.node("login", "localflock")).reading():
        job = cluster.storing("job", "localflock", "sync 3")
        os.truncate(cluster.path, cluster.path.stat().st_size - 1)
        with pytest.raises(Refused):
            resume(job)
        with overtaken():
            reader.content("first")


def test_a_copy_that_a_commit_overtakes_is_not_made(cluster):
    cluster.local.file_store(name="large", size=3 << 20)
    reader = cluster.node("login", "localflock", pause="write 1")
    reader.send("network_copy", path=cluster.folder / "copy")
    wait_until(reader.gate.exists)
    cluster.node("job", "localflock").file_remove(name="large")
    with overtaken():
        resume(reader)
    assert cluster.files() == {"first": OLD}


def test_reads_beside_a_busy_writer_give_only_whole_commits(cluster, monkeypatch):
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")  # HDF5 leaks when it cannot load a header
    reader, writer = cluster.node("login", "localflock"), cluster.node("job", "localflock")
    writer.placement_create(type="cell")

    def write():
        for commit in range(150):
            with writer.writing():
                for chunk in range(3):
                    writer.placement_append(type="cell", chunk=chunk, positions=[commit] * 21)

    (thread := threading.Thread(target=write)).start()
    commits = 0
    while thread.is_alive() or commits < 150:
        alive = thread.is_alive()
        try:
            with reader.reading():
                found = reader.column("positions", type="cell")[:, 0]
        except Refused as refusal:
            assert refusal.status == "EBUSY"
            continue
        assert len(found) >= commits * 21
        commits = len(found) // 21
        np.testing.assert_equal(found, np.tile(np.repeat(np.arange(commits), 7), 3))
        assert alive or commits == 150


def test_no_descriptor_is_lent_whose_bytes_could_change(cluster):
    with (reader := cluster.node("login", "localflock")).reading():
        assert reader.file_locate(name="first", size=1) is None


def test_a_mount_follows_the_commits_of_another_node(cluster, mount):
    first = mount(cluster.path, env=cluster.env("login", "localflock")) / "files/first"
    writer = cluster.node("job", "localflock")
    versions = [OLD]

    def shows_the_latest():
        try:
            content = first.read_bytes()
        except OSError as error:
            assert error.errno in (errno.ESTALE, errno.EBUSY)
            return False
        assert content in versions
        return content == versions[-1]

    for number in range(3):
        wait_until(shows_the_latest)
        versions.append(bytes([number]) * len(OLD))
        writer.file_store(name="first", content=versions[-1], flags=OVERWRITE)
    wait_until(shows_the_latest)


def test_bsb_opens_a_file_with_a_commit_mark(judge, network):
    before = judge(networks.load, network)["placement"]
    bsbfs("put", network, "files/new", "-", input=NEW)
    assert network.read_bytes()[76:80] != bytes(4)
    np.testing.assert_equal(judge(networks.load, network)["placement"], before)
