"""sshfs has real caches, and no lock of it reaches another node or the server."""

import contextlib
import os
import sys

import h5py
import pytest
from nodes import NEW, OLD, kill

from engine.driver import Engine, Refused
from support.process import ROOT, run, wait_until

LINK = ROOT / "contrib/bench/sshfs_link.py"


@pytest.fixture
def node(cluster):
    """Mounts the cluster's folder anew, and gives an engine on that mount."""
    with contextlib.ExitStack() as stack:

        def start(name, timeout_ms=10_000):
            (folder := cluster.scratch / f"mount-{name}").mkdir()
            link = f"ssh_command={sys.executable} {LINK}"
            mount = 'exec sshfs "$@" </dev/null >/dev/null 2>&1'
            run("sh", "-c", mount, "sh", "-o", link, f"server:{cluster.folder}", folder)
            stack.callback(run, "fusermount3", "-uz", folder)
            engine = Engine(cluster.env(name, "local"))
            engine.gate = cluster.scratch / name
            cluster.engines.append(engine)
            return engine.open(folder / cluster.path.name, timeout_ms=timeout_ms)

        yield start


def test_nodes_and_the_server_append_in_turn_and_lose_nothing(cluster, node):
    writers = [node("a"), node("b"), cluster.local]
    cluster.local.placement_create(type="cell")
    for turn in range(21):
        writers[turn % 3].placement_append(type="cell", positions=[turn, 1, 1])
        assert [writer.placement_count(type="cell") for writer in writers] == [turn + 1] * 3
    assert cluster.local.column("positions", type="cell")[:, 0].tolist() == list(range(21))
    assert cluster.files() == {"first": OLD}


def test_nodes_and_the_server_write_at_once_and_lose_nothing(cluster, node):
    writers = [node("a", 60_000), node("b", 60_000), cluster.local]
    names = [f"file {number}" for number in range(24)]
    for number, name in enumerate(names):
        writers[number % 3].send("file_store", name=name, content=name.encode() * 900)
    for writer in writers * 8:
        writer.receive()
    assert cluster.files() == {"first": OLD} | {name: name.encode() * 900 for name in names}


@pytest.mark.parametrize("holder", ["server", "node"])
def test_a_waiter_is_kept_out_and_then_gets_its_turn_at_once(cluster, node, holder):
    waiter = node("waiter", timeout_ms=200)
    first = cluster.local if holder == "server" else node("holder")
    with first.writing():
        first.file_store(name="holder", content=NEW)
        with pytest.raises(Refused, match=f"EBUSY.*process {first.process.pid}"):
            waiter.file_store(name="waiter", content=OLD)
    waiter.file_store(name="waiter", content=OLD)
    assert cluster.files() == {"first": OLD, "holder": NEW, "waiter": OLD}


def test_a_waiter_writes_to_the_file_that_has_replaced_the_one_it_opened(cluster, node):
    waiter = node("waiter")
    assert waiter.file_list() == ["first"]
    with cluster.local.writing():
        waiter.send("file_store", name="waiter", content=OLD)
        opened = f"/proc/{waiter.process.pid}/fd"
        wait_until(lambda: str(waiter.path) in {os.path.realpath(fd) for fd in os.scandir(opened)})
        (copy := cluster.folder / "copy").write_bytes(cluster.path.read_bytes())
        copy.replace(cluster.path)
    waiter.receive()
    assert cluster.files() == {"first": OLD, "waiter": OLD}


def test_a_writer_that_dies_while_another_waits_is_outwaited_in_time(cluster, node):
    waiter = node("waiter", timeout_ms=1500)
    job = cluster.storing("job", "local", "sync 3")
    with pytest.raises(Refused, match="EBUSY"):
        waiter.scope_write()
    kill(job)
    waiter.open(waiter.path, timeout_ms=10_000).file_store(name="next", content=OLD)
    waiter.close()
    wait_until(lambda: len(list(cluster.folder.iterdir())) == 1)
    assert cluster.files() == {"first": OLD, "next": OLD}


@pytest.mark.parametrize("reads", ["node", "server"])
def test_a_reader_never_gets_two_commits_in_one_scope(cluster, node, reads):
    pair = [node("a"), cluster.local]
    reader, writer = pair if reads == "node" else reversed(pair)
    cluster.local.placement_create(type="cell")
    cluster.local.file_store(name="far", content=OLD * 100)
    with reader.reading():
        assert reader.file_list() == ["far", "first"]
        writer.file_remove(name="far")
        with pytest.raises(Refused, match="EBUSY.*changed the file"):
            reader.content("far")
    assert reader.file_list() == ["first"]


def test_a_write_of_h5py_is_seen_though_size_and_time_stay(cluster, node):
    writer = node("a")
    writer.placement_create(type="cell")
    for rows in range(1, 6):
        writer.placement_append(type="cell", positions=[1, 1, 1] * 2)
        before = cluster.path.stat()
        with h5py.File(cluster.path, "a") as file:
            file["placement/cell/0/position"].resize(rows, axis=0)
        os.utime(cluster.path, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert writer.placement_count(type="cell", chunks=[0]) == rows
