"""Where opens are slow, a descriptor is kept between scopes. Nobody else may notice that."""

import ctypes
import os
import shutil
from contextlib import suppress
from pathlib import Path

import h5py
import pytest
from compare import refused
from test_engine_format import CELL, ONE

from support.process import BUILD, run, wait_until

SLOW = {"LD_PRELOAD": str(BUILD / "bench/slow_open.so")}
IN_CLOSE, IN_OPEN, EVENT_BYTES = 0x18, 0x20, 16


def is_open(engine):
    for link in Path(f"/proc/{engine.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            if ".hdf5" in os.readlink(link):
                return True
    return False


@pytest.fixture
def keeping(engines, network):
    engine = engines(network, env=SLOW)
    wait_until(lambda: engine.placement_append(positions=ONE, **CELL) or is_open(engine))
    return engine


def test_calls_without_a_scope_share_an_open(keeping):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(keeping.path), IN_OPEN | IN_CLOSE) > 0
        before = keeping.placement_count(**CELL)
        for added in range(1, 11):
            keeping.placement_append(positions=ONE, **CELL)
            assert keeping.placement_count(**CELL) == before + added
        assert len(events.read(4096) or b"") // EVENT_BYTES < 10


def test_others_write_in_between_and_are_seen(keeping, engines):
    before = keeping.placement_count(**CELL)
    engines(keeping.path).placement_append(positions=ONE, **CELL)
    with h5py.File(keeping.path, "a") as file:
        file.attrs["note"] = "between two scopes"
    assert keeping.network_attribute(name="note") == "between two scopes"
    assert keeping.placement_count(**CELL) == before + 1


def test_write_goes_to_the_file_that_now_has_the_name(keeping, engines):
    old = keeping.path.rename(keeping.path.with_name("old.hdf5"))
    shutil.copyfile(old, keeping.path)
    keeping.placement_append(positions=ONE, **CELL)
    counts = [engines(path).placement_count(**CELL) for path in (old, keeping.path)]
    assert counts[1] == counts[0] + 1
    keeping.path.unlink()
    with refused("ENOFILE"):
        keeping.placement_append(positions=ONE, **CELL)


def test_idle_program_lets_go_of_the_file(keeping):
    wait_until(lambda: not is_open(keeping))


def test_child_does_not_share_the_locks_of_its_parent(network):
    run(BUILD / "tests/engine/forked", network, env=SLOW)
