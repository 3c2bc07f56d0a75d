"""Handles, scopes, locks and their warnings."""

import fcntl
import os
import re
import shutil

import h5py
import numpy as np
import pytest
from compare import assert_same, refused, unchanged
from driver import (
    OVERWRITE,
    PROMOTE,
    PROMOTED_HANDLE,
    READ_ONLY,
    SLOW_LOCKING,
    UNUSED_WRITE_SCOPE,
)

from support.process import BUILD, run, wait_until


def cost(engine, work):
    """The opens, read locks, write locks and commits that the work takes."""
    before = engine.engine_counters()
    work()
    after = engine.engine_counters()
    return [after[key] - before[key] for key in ("opens", "read_locks", "write_locks", "commits")]


def test_scope_makes_one_lock_and_one_open(empty):
    def read():
        for _ in range(1000):
            empty.file_has(name="a")

    def write():
        for number in range(1000):
            empty.network_set_attribute(name="a", text=str(number))

    nested_read = empty.reading()(read)
    assert cost(empty, read) == [1000, 1000, 0, 0]
    assert cost(empty, write) == [1000, 0, 1000, 1000]
    assert cost(empty, empty.reading()(nested_read)) == [1, 1, 0, 0]
    with empty.writing():
        assert cost(empty, nested_read) == cost(empty, empty.writing()(write)) == [0, 0, 0, 0]
    assert cost(empty, empty.writing()(write)) == [1, 0, 1, 1]
    assert empty.warnings == []


def test_call_from_a_callback_shares_the_handle(filled):
    size = filled.file_describe(name="blob.bin")["size"]
    copy = lambda: filled.file_store(name="copy", size=size, copy_of="blob.bin")  # noqa: E731
    assert cost(filled, copy) == [1, 0, 1, 1]
    assert filled.content("copy") == filled.content("blob.bin")


def test_explicit_handle_wins_and_is_never_ambient(empty):
    empty.open(empty.path, timeout_ms=10)
    handle = empty.handle_open(mode=1)
    assert cost(empty, lambda: empty.placement_create(type="a", handle=handle)) == [0, 0, 0, 0]
    with refused("EBUSY"):
        empty.placement_list()
    empty.handle_close(handle=handle)

    handle = empty.handle_open(mode=1)
    empty.placement_create(type="b", handle=handle)
    empty.handle_abort(handle=handle)
    with empty.reading() as scoped, refused("EINVAL", "ends with its scope"):
        assert empty.placement_list(handle=scoped) == ["a"]
        empty.handle_close(handle=scoped)


@pytest.mark.parametrize("flags, warnings", [(0, [PROMOTED_HANDLE] * 2), (PROMOTE, [])])
def test_write_in_a_read_scope_is_promoted(empty, flags, warnings):
    with empty.reading() as handle:
        assert empty.placement_list() == []
        empty.placement_create(type="a", flags=flags)
        assert empty.placement_list(handle=handle) == ["a"]
        empty.scope_write(flags=flags)
        empty.placement_create(type="b", handle=handle)
        empty.scope_end()
        assert empty.placement_list() == ["a", "b"]
        with h5py.File(empty.path, "r") as file:
            assert list(file["placement"]) == ["a", "b"]
    assert empty.warnings == warnings


def test_unused_write_scope_warns_and_changes_no_byte(filled):
    with unchanged(filled.path), filled.writing():
        filled.dump()
    assert filled.warnings == [UNUSED_WRITE_SCOPE]


def test_abort_changes_no_byte(filled):
    with unchanged(filled.path):
        filled.scope_write()
        filled.clear_connectivity()
        filled.clear_placement()
        filled.file_store(name="big", size=3_000_000)
        assert filled.placement_list() == []
        filled.scope_abort()
    with refused("EINVAL", "no scope"):
        filled.scope_end()


def test_inner_abort_dooms_the_outer_scope(filled):
    with unchanged(filled.path), refused("EABORTED", "inside it was aborted"), filled.writing():
        filled.file_remove(name="notes.txt")
        filled.scope_write()
        filled.scope_abort()


def test_call_that_fails_halfway_dooms_its_scope(filled):
    with unchanged(filled.path), refused("EABORTED", "ran dry"), filled.writing():
        with refused("EIO", "ran dry"):
            filled.file_store(name="new.bin", size=3 << 20, fail_at=2 << 20)
        with refused("EABORTED", "ran dry"):
            filled.file_list()


def test_read_only_engine_refuses_every_write(engines, network):
    engine = engines(network, flags=READ_ONLY)
    writes = [
        engine.scope_write,
        engine.clear_connectivity,
        engine.network_remove,
        engine.network_recover,
        lambda: engine.network_create(flags=OVERWRITE),
    ]
    with unchanged(network):
        for write in writes:
            with refused("EREADONLY"):
                write()
        with engine.reading(), refused("EREADONLY"):
            engine.file_remove(name="notes.txt")


@pytest.mark.parametrize(
    "scenario",
    [
        "share_a_scope",
        "promote_together",
        "promote_among_readers",
        "take_turns",
        "keep_a_scope_private",
        "time_out_once",
    ],
)
def test_threads(scenario, tmp_path):
    run(BUILD / "tests/engine/threads", scenario, tmp_path / "n.hdf5")


def test_busy_file_times_out_or_is_cancelled(engines, network):
    engine = engines(network, timeout_ms=50)
    with h5py.File(network, "r"):
        engine.file_list()
        with refused("EBUSY", "another program after 50 ms"):
            engine.scope_write()
    assert engine.engine_counters()["wait_us"] >= 50_000
    with h5py.File(network, "a"):
        with refused("EBUSY"):
            engine.file_list()
        with refused("EINTR"):
            engine.open(network, cancel=1).file_list()


def test_scopes_keep_h5py_out_for_just_as_long_as_they_last(filled):
    with filled.reading(), pytest.raises(OSError, match="lock"):
        h5py.File(filled.path, "a")
    with filled.writing(), pytest.raises(OSError, match="lock"):
        h5py.File(filled.path, "r")
    h5py.File(filled.path, "a").close()


def test_waiting_writer_shows_warns_and_follows_a_replaced_file(engines, filled, empty):
    writer = engines(filled.path, timeout_ms=60_000)
    with filled.reading() as handle:
        assert not filled.handle_is_wanted(handle=handle)
        writer.send("placement_create", type="late")
        wait_until(lambda: filled.handle_is_wanted(handle=handle))
        os.replace(empty.path, filled.path)
    writer.receive()
    assert writer.warnings == [SLOW_LOCKING]
    assert filled.placement_list() == ["late"]


def test_locking_can_be_switched_off_as_in_hdf5(engines, network):
    with open(network) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert engines(network, env={"HDF5_USE_FILE_LOCKING": "FALSE"}).file_has(name="notes.txt")


def test_reader_sees_each_change_at_once_even_with_equal_size_and_mtime(filled):
    cells = {"type": "pyramidal", "chunks": [0]}
    times = filled.path.stat()
    for rows in range(40, 20, -1):
        assert filled.placement_count(**cells) == rows
        with h5py.File(filled.path, "a") as file:
            file["placement/pyramidal/0/position"].resize(rows - 1, axis=0)
        os.utime(filled.path, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_network_is_created_copied_moved_and_removed(engines, network, tmp_path):
    engine = engines(tmp_path / "a.hdf5")
    assert not engine.network_exists()
    engine.network_create()
    assert engine.network_exists() and engine.placement_list() == []
    engine.file_store(name="mine", content=np.pi.hex().encode())
    content = engine.dump()
    with unchanged(network), unchanged(engine.path):
        for call in (engine.network_create, engine.network_copy, engine.network_move):
            with refused("EEXIST", "exists"):
                call(path=network)
        with refused("EINVAL", "same file"):
            engine.network_copy(path=engine.path, flags=OVERWRITE)
        with engine.reading(), refused("EINVAL", "inside a scope"):
            engine.network_remove()
    engine.network_copy(path=network, flags=OVERWRITE)
    engine.network_move(path=tmp_path / "b.hdf5")
    assert_same(engine.dump(), content)
    assert_same(engines(network).dump(), content)
    engine.network_create(flags=OVERWRITE)
    assert engine.file_list() == []
    engine.network_remove()
    assert list(tmp_path.iterdir()) == [network]


def other_hdf5(*groups, **attributes):
    def write(path):
        with h5py.File(path, "w") as file:
            file.attrs.update(attributes)
            for name in groups:
                file.create_group(name)

    return write


@pytest.mark.parametrize(
    "damage, status, words",
    [
        (os.unlink, "ENOFILE", "No such file"),
        (lambda path: os.truncate(path, 0), "EEMPTY", "empty"),
        (lambda path: os.truncate(path, 40), "ETRUNCATED", "truncated"),
        (lambda path: os.truncate(path, 500_000), "ETRUNCATED", "truncated"),
        (lambda path: shutil.copyfile(__file__, path), "ENOTHDF5", "not an HDF5 file"),
        (lambda path: os.unlink(path) or os.mkfifo(path), "ENOTHDF5", "not a regular file"),
        (other_hdf5("data"), "ENOTBSB", "not a BSB network"),
        (other_hdf5(format="nix"), "ENOTBSB", "simulation result"),
        (other_hdf5("cells", configuration_string="{}"), "EVERSION", "version 3"),
    ],
)
def test_each_kind_of_wrong_file_has_its_own_error(filled, damage, status, words):
    filled.recognize()
    damage(filled.path)
    before = filled.path.is_file() and filled.path.read_bytes()
    for call in (filled.recognize, filled.scope_write):
        with refused(status, f"{re.escape(str(filled.path))}: .*{words}"):
            call()
    assert before == (filled.path.is_file() and filled.path.read_bytes())
