"""The space that stored files give up is used again, or given back to the disk."""

import json
import os
import random
import subprocess

import h5py
import numpy as np
import pytest
from compare import assert_bsb_agrees, assert_same, raw, refused
from driver import OVERWRITE

from support import networks
from support.process import bsbfs

SPARE = "bsbstore_spare"
MB = 1 << 20


def pattern(size):
    """What the driver stores when it is given only a size."""
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def put(engine, name, size):
    engine.file_store(name=name, size=size, flags=OVERWRITE)


def on_disk(path):
    return path.stat().st_blocks * 512


def with_a_hole(engine):
    put(engine, "gone", MB)
    put(engine, "after", 9000)
    engine.file_remove(name="gone")


def test_growing_files_stay_in_their_space(filled):
    before = filled.path.stat().st_size
    for step in range(1, 150):
        put(filled, "log", 1000 * step)
        put(filled, "other", 700 * step)
    assert filled.path.stat().st_size - before < 3 * 1700 * step
    assert filled.content("log") == pattern(1000 * step)


def test_file_that_others_write_behind_gets_room_to_grow(empty):
    for step in range(20):
        put(empty, "log", MB + 1000 * step)
        with h5py.File(empty.path, "a") as file:
            file[f"theirs{step}"] = np.arange(1000)
    assert empty.path.stat().st_size < 3 * MB


def test_small_files_leave_nothing_behind(filled):
    def churn():
        for step in range(100):
            filled.file_store(name="new", size=step * 7, meta=json.dumps({"note": "x" * 300}))
            filled.file_update(name="new", mtime=step)
            filled.file_rename(name="new", to=f"kept{step % 3}", flags=OVERWRITE)
        return filled.path.stat().st_size

    assert -churn() + churn() < 20_000


def test_removed_file_goes_back_to_the_disk_and_counts_as_leaked(empty):
    with_a_hole(empty)
    assert on_disk(empty.path) < MB / 10 < MB < empty.path.stat().st_size
    found = json.loads(bsbfs("check", "--json", empty.path).stdout)
    assert found["faults"] == 0 and found["bytes"]["data"] == 9000 and found["bytes"]["leaked"] > MB
    assert SPARE not in str(found["findings"])
    empty.file_remove(name="after")
    assert empty.path.stat().st_size < MB / 10


def test_abort_gives_back_the_spare_space_that_it_filled(empty):
    with_a_hole(empty)
    before = raw(empty.path)
    empty.scope_write()
    put(empty, "new", MB - 50_000)
    assert on_disk(empty.path) > MB / 2
    empty.scope_abort()
    assert on_disk(empty.path) < MB / 10
    assert_same(raw(empty.path), before)


def test_compact_drops_the_spare_space(empty):
    with_a_hole(empty)
    bsbfs("compact", empty.path)
    with h5py.File(empty.path) as file:
        assert SPARE not in file


def test_spare_that_a_copy_has_moved_does_not_cover_other_data(engines, empty, tmp_path):
    with_a_hole(empty)
    with h5py.File(empty.path) as old, h5py.File(tmp_path / "copy.hdf5", "w") as new:
        new["theirs"] = np.arange(MB // 4)
        new.attrs.update(old.attrs)
        for name in old:
            old.copy(name, new)
    copy = engines(tmp_path / "copy.hdf5")
    before = raw(copy.path)
    copy.scope_write()
    put(copy, "new", MB - 50_000)
    copy.scope_abort()
    assert_same(raw(copy.path), before)
    put(copy, "new", MB - 50_000)
    assert_same(raw(copy.path)["theirs"], before["theirs"])
    assert copy.content("new") == pattern(MB - 50_000)


def test_other_links_to_a_removed_file_keep_its_bytes_and_strings(empty):
    empty.file_store(name="file", size=50_000, meta='{"a": 1}', mtime=1)
    with h5py.File(empty.path, "a") as file:
        file.copy("files/file", "copy")
        file["files/soft"] = h5py.SoftLink("/copy")
        file["files/hard"] = file["files/file"]
        file["files/file2"] = file["files/file"]
    for name in ("soft", "hard", "file2"):
        empty.file_remove(name=name)
    assert empty.content("file") == pattern(50_000)
    assert json.loads(empty.file_describe(name="file")["meta"]) == {"a": 1, "mtime": 1}
    empty.file_remove(name="file")
    found = raw(empty.path)
    assert found["copy"] == pattern(50_000) and json.loads(found["copy@meta"])["a"] == 1


KINDS = {
    "plain": {},
    "user block": {"userblock_size": 512},
    "latest": {"libver": ("v110", "v110")},
    "persistent": {"fs_strategy": "fsm", "fs_persist": True},
}


@pytest.mark.parametrize("kind", KINDS)
def test_random_changes_between_those_of_h5py_lose_nothing(engines, tmp_path, kind):
    path = tmp_path / "network.hdf5"
    with h5py.File(path, "w", **KINDS[kind]) as file:
        for name in ("placement", "connectivity", "files"):
            file.create_group(name)
    engine, dice, expected = engines(path), random.Random(os.environ.get("SEED", kind)), {}

    def change(stored):
        name, other = dice.sample("abcdefghijkl", 2)
        action = dice.random() if name in stored else 1
        if action < 0.3:
            engine.file_remove(name=name)
            del stored[name]
        elif action < 0.4:
            engine.file_rename(name=name, to=other, flags=OVERWRITE)
            stored[other] = stored.pop(name)
        else:
            stored[name] = dice.randbytes(int(2 ** dice.uniform(0, 16))) + b"."
            meta = json.dumps({"size": len(stored[name])})
            engine.file_store(name=name, content=stored[name], meta=meta, flags=OVERWRITE)

    for step in range(int(os.environ.get("STEPS", 120))):
        if dice.random() < 0.15:
            with h5py.File(path, "a") as file:
                name = dice.choice("abcdefghijkl")
                file["files"].pop(name, None)
                expected[name] = dice.randbytes(dice.randrange(9000)) + b"."
                file["files"][name] = np.bytes_(expected[name])
                file["files"][name].attrs["meta"] = json.dumps({"size": len(expected[name])})
        changed = dict(expected)
        engine.scope_write()
        for _ in range(dice.choice([1, 1, 4])):
            change(changed)
        if dice.random() < 0.15:
            engine.scope_abort()
        else:
            engine.scope_end()
            expected = changed
        if step % 10 == 9:
            with h5py.File(path) as file:
                assert {name: item[()] for name, item in file["files"].items()} == expected
                for name, item in file["files"].items():
                    assert json.loads(item.attrs["meta"])["size"] == len(expected[name])


def store_with_bsb(path, name):
    from bsb import from_storage

    from_storage(str(path)).files.store(name * 3000, id=name)


def test_bsb_goes_on_with_a_file_that_has_spare_space(judge, filled):
    with_a_hole(filled)
    judge(store_with_bsb, filled.path, "theirs")
    size = filled.path.stat().st_size
    put(filled, "ours", MB // 2)
    filled.file_remove(name="blob.bin")
    assert filled.path.stat().st_size < size + MB / 10
    assert_bsb_agrees(judge, filled)
    assert judge(networks.load_files, filled.path)["theirs"][0] == "theirs" * 3000


def test_removal_makes_room_on_a_disk_that_files_have_filled(engines, tmp_path):
    script = f'mount -t tmpfs -o size=2m tmpfs "{tmp_path}" && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot mount a tmpfs")
    engine = engines(tmp_path / "n.hdf5", wrapper=wrapper)
    engine.network_create()
    put(engine, "large", 3 * MB // 2)
    for size in (50_000, 1):
        with refused("ENOSPC"):
            for number in range(1000):
                put(engine, f"{size}-{number}", size)
    engine.file_remove(name="large")
    put(engine, "next", 5 * MB // 4)
    assert engine.content("50000-0") == pattern(50_000)
