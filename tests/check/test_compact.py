"""compact keeps everything, and drops what nothing uses."""

import fcntl
import os
import shutil
import subprocess
import sys

import h5py
import numpy as np
import oddities
import pytest
from checking import check, inject, read_tree

from support import networks
from support.process import BSBFS, BUILD, bsbfs, run, wait_until


def comparable(value):
    if isinstance(value, np.ndarray | np.void) and value.dtype.hasobject:
        return [comparable(inner) for inner in value]
    if isinstance(value, np.ndarray | np.generic):
        fields = value.dtype.names
        return [comparable(value[name]) for name in fields] if fields else repr(value.tolist())
    return value


def contents(path, filters=True):
    """All that h5py sees, except the shape of chunks. A second path gives the first."""
    found, first = {}, {}

    def visit(path, one):
        if first.setdefault(one.id, path) != path:
            found[path] = first[one.id]
            return
        found[path] = {
            name: (one.attrs.get_id(name).dtype, comparable(value))
            for name, value in one.attrs.items()
        }
        if isinstance(one, h5py.Dataset):
            outside = one.external or one.is_virtual and [s[1:3] for s in one.virtual_sources()]
            values = outside or (
                comparable(one[()]) if (one.size or 0) < 10**7 else comparable(one[:20])
            )
            fill = None if one.dtype.kind in "OV" else repr(one.fillvalue)
            found[path, "data"] = (
                one.dtype,
                one.maxshape,
                filters and one.compression,
                fill,
                values,
            )
        for name in sorted(one) if isinstance(one, h5py.Group) else []:
            link = one.get(name, getlink=True)
            if isinstance(link, h5py.HardLink):
                visit(f"{path}/{name}", one[name])
            else:
                found[f"{path}/{name}"] = repr(link)

    with h5py.File(path) as file:
        visit("", file["/"])
    return found


either_way = pytest.mark.parametrize("flags", [(), ("--compress",)], ids=["as is", "compressed"])


@either_way
def test_the_four_directories_are_byte_for_byte_as_before(network, mount, flags):
    def four(directory):
        tops = ("placement", "connectivity", "morphologies", "files")
        return [read_tree(directory, top) for top in tops]

    beside = mount(network)
    before = four(beside)
    assert {type(content) for top in before for content in top.values()} == {bytes, str}
    bsbfs("compact", network, *flags)
    assert four(mount(network)) == before
    assert four(beside) == before


@either_way
def test_every_object_and_attribute_is_kept(network, tmp_path, flags):
    with h5py.File(network, "a") as file:
        group = file.create_group("odd")
        oddities.add_values(group)
        oddities.add_links(group)
        oddities.add_outside_data(group, tmp_path / "raw", tmp_path / "other.hdf5")
        group.create_dataset("sparse", (10**12, 3), float, chunks=(10, 3))[11] = 1
        group.create_dataset("lzf", data=np.arange(5000), compression="lzf")
        group.create_dataset("limited", data=np.arange(3), chunks=(50,), maxshape=(50,))
        group.create_group("ordered", track_order=True).attrs["long"] = np.arange(20_000)
        group.create_dataset("filled", data=np.ones(3000), maxshape=(None,), fillvalue=7)
    before = contents(network, filters=not flags)
    bsbfs("compact", network, *flags)
    assert contents(network, filters=not flags) == before


@pytest.mark.parametrize(
    ("bands", "how"),
    [
        (1, []),
        (8, []),
        (9, []),
        (8, ["taskset", "-c", min(os.sched_getaffinity(0))]),
        (2, ["env", "BSB_HDF5_SHORTCUTS=0"]),
    ],
    ids=["one band", "a full index node", "two index nodes", "one core", "no shortcuts"],
)
def test_compressed_numbers_of_every_kind_read_back(network, bands, how):
    """Each shape of a tile's eight planes: all alike, all different, and runs of either."""
    random = np.random.default_rng(4)
    rows = bands * 8192 - 3
    choices = [(0, 1), (-1, 0), (-1, 9), (0, 70_000), (-(2**63), 2**63 - 1), (2**40, 2**40 + 2)]
    columns = [random.integers(low, high, rows) for low, high in choices]
    table = np.column_stack([*columns, columns[3] * 0x0101, columns[2] << 24]).view(float)
    with h5py.File(network, "a") as file:
        file["placement/unplaced/0/position"] = np.zeros((rows, 3))
        file["placement/unplaced/0/additional/bits"] = table
        file["placement/unplaced"].attrs["additional_keys"] = ["bits"]
    run(*how, BSBFS, "compact", network, "--compress")
    with h5py.File(network) as file:
        stored = file["placement/unplaced/0/additional/bits"]
        assert (stored.compression, stored.shuffle) == ("gzip", True)
        assert stored[()].tobytes() == table.tobytes()
        tile = stored.id.get_chunk_info_by_coord((0, 3))
    path = "placement/unplaced/additional/bits.npy"
    assert run(*how, BSBFS, "cat", network, path).stdout.endswith(table.tobytes())
    with open(network, "r+b") as file:
        file.seek(tile.byte_offset + tile.size - 1)
        last = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([last ^ 1]))
    assert "/placement/unplaced/0/additional/bits" in bsbfs("cat", network, path, status=1).stderr


def test_it_compresses_better_than_h5repack(network, tmp_path):
    run("h5repack", "-f", "SHUF", "-f", "GZIP=1", network, tmp_path / "repacked.hdf5")
    bsbfs("compact", network, "--compress")
    assert network.stat().st_size < (tmp_path / "repacked.hdf5").stat().st_size


@pytest.mark.parametrize("kind", ["addresses of 4 bytes", "v110", "latest"])
def test_files_of_other_make(sample, tmp_path, kind):
    """With gzip and variable-length text, which are copied as they are."""
    path = tmp_path / "other.hdf5"
    creation = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    creation.set_sizes(4, 4)
    if kind == "addresses of 4 bytes":
        made = h5py.File(h5py.h5f.create(bytes(path), fcpl=creation))
    else:
        made = h5py.File(path, "w", libver=(kind, kind))
    with made as file, h5py.File(sample) as source:
        file.attrs.update({**source.attrs, "chunks": "{}"})
        for name in ("placement", "connectivity", "morphologies", "files"):
            file.create_group(name)
        file["morphology_meta"] = "{}"
        file.create_dataset("deflated", data=np.arange(9000), maxshape=(None,), compression="gzip")
    if b"later HDF5" in bsbfs("check", path, status=None).stdout:
        pytest.skip("h5py's HDF5 has a later format than ours")
    before = contents(path)
    bsbfs("compact", path)
    assert contents(path) == before


def test_check_says_what_sets_take_and_what_compact_saves(network):
    report = check(network)
    with h5py.File(network) as file:
        stored = []
        file["connectivity/recurrent"].visititems(
            lambda _, one: stored.append(one.id.get_storage_size() if hasattr(one, "dtype") else 0)
        )
    assert sum(stored) < report["sets"]["/connectivity/recurrent"] < 1.2 * sum(stored)
    used = report["bytes"]["file"] - report["bytes"]["leaked"]
    assert len(report["sets"]) == 8 and 0.98 * used < sum(report["sets"].values()) < used
    bsbfs("compact", network)
    saved = report["bytes"]["file"] - network.stat().st_size
    assert saved == pytest.approx(report["compact_saves"], rel=0.1)


def test_it_leaves_less_than_h5repack_and_next_to_no_waste(network, tmp_path):
    run("h5repack", network, tmp_path / "repacked.hdf5")
    before = check(network)["bytes"]
    output = bsbfs("compact", network).stdout.decode()
    after = check(network)["bytes"]
    assert output == f"{before['file']} bytes, now {after['file']}\n"
    assert after["file"] < (tmp_path / "repacked.hdf5").stat().st_size
    assert after["data"] == before["data"]
    assert network.read_bytes()[8] == 0  # the superblock that survives a killed writer
    assert after["padding"] + after["leaked"] < after["file"] / 100


def append(path):
    from bsb import Chunk

    network = networks.scaffold(path, ["pyramidal", "L2-3 básket", "unplaced"])
    basket = network.get_placement_set("L2-3 básket")
    basket.append_data(Chunk((0, 0, 0), [50] * 3), np.full((3000, 3), 7.0))
    basket.label(["new"], np.arange(5))
    ends = np.c_[np.arange(700), np.full((700, 2), -1)]
    pyramidal = network.get_placement_set("pyramidal")
    network.get_connectivity_set("inhibition").connect(basket, pyramidal, ends, ends.copy())
    network.morphologies.save("new", networks.morphology(np.random.default_rng(0), 1))
    loaded = networks.load(path)
    return {part: loaded[part] for part in ("placement", "connectivity", "morphologies", "chunks")}


@either_way
def test_bsb_can_still_append(judge, network, tmp_path, flags):
    untouched = shutil.copyfile(network, tmp_path / "untouched.hdf5")
    bsbfs("compact", network, *flags)
    np.testing.assert_equal(judge(append, network), judge(append, untouched))
    tables = {
        "placement/pyramidal/cells.csv": "x,y,z,morphology\n1,2,3,tall\n",
        "connectivity/inhibition/connections.csv": "pre,post\n0,1\n",
    }
    for path in network, untouched:
        for name, rows in tables.items():
            bsbfs("put", "--append", "-o", "nosync", path, name, "-", input=rows.encode())
    assert bsbfs("cat", network, *tables).stdout == bsbfs("cat", untouched, *tables).stdout
    assert check(network)["faults"] == 0


def test_permissions_and_a_symbolic_link_stay(network, tmp_path):
    network.chmod(0o640)
    (link := tmp_path / "link").symlink_to(network)
    before = network.stat()
    bsbfs("compact", link)
    after = network.stat()
    assert link.is_symlink() and after.st_size < before.st_size
    assert (after.st_mode, after.st_uid, after.st_gid) == (
        before.st_mode,
        before.st_uid,
        before.st_gid,
    )


@pytest.mark.parametrize("kept", ["references", "reference"])
def test_references_are_refused_and_not_broken(network, kept):
    with h5py.File(network, "a") as file:
        oddities.add_references(file)
        if kept == "reference":
            del file["references"]
        else:
            del file.attrs["reference"]
    before = network.read_bytes()
    assert "holds HDF5 references" in bsbfs("compact", network, status=1).stderr
    assert network.read_bytes() == before
    assert list(network.parent.iterdir()) == [network]


@pytest.mark.parametrize("kind", ["kill", "ENOSPC"])
def test_a_kill_or_a_full_disk_leaves_the_old_file_or_the_new(network, tmp_path, kind):
    (folder := tmp_path / "victim").mkdir()
    victim = shutil.copyfile(network, folder / "network.hdf5")
    log = tmp_path / "log"
    bsbfs("compact", victim, env={**inject(folder, kind, 10**9), "FAULT_LOG": str(log)})
    steps = len(log.read_text().splitlines())
    old, new = network.read_bytes(), victim.read_bytes()
    outcomes = set()
    for step in [*range(1, steps, steps // 6), *range(steps - 4, steps + 1)]:
        shutil.copyfile(network, victim)
        done = bsbfs("compact", victim, env=inject(folder, kind, step), status=None)
        assert done.returncode == (-9 if kind == "kill" else 1)
        outcomes.add({len(old): "old", len(new): "new"}[victim.stat().st_size])
        assert victim.read_bytes() == old or check(victim)["findings"] == []
        assert kind == "kill" or list(folder.iterdir()) == [victim]
    assert outcomes == {"old", "new"}


def test_a_writer_that_has_opened_the_old_file_is_refused(network):
    """HDF5 opens a file and then locks it. Here compact gets in between."""
    with open(network, "r+b") as opened:
        bsbfs("compact", network)
        fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(OSError, match="bad superblock version number"):
            h5py.File(f"/proc/self/fd/{opened.fileno()}", "r+", locking=False)


WRITER = """
import select, sys, h5py
done = 0
print(flush=True)
while not select.select([sys.stdin], [], [], 0.0005)[0]:
    try:
        file = h5py.File(sys.argv[1], "r+")
    except OSError:
        continue
    with file:
        file["done"][0] += 1
    done += 1
print(done)
"""


def test_no_write_of_a_running_h5py_job_is_lost(tmp_path):
    """The job dawdles between its open and its lock, as on a busy machine."""
    bsbfs("create", path := tmp_path / "network.hdf5")
    with h5py.File(path, "a") as file:
        file["done"] = [0]
    slow = {"LD_PRELOAD": str(BUILD / "tests/check/preload_late_lock.so")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, path], env=os.environ | slow, **pipes
    ) as job:
        job.stdout.readline()
        for _ in range(20):
            bsbfs("compact", path, "-o", "nosync")
            since = path.stat().st_mtime_ns
            wait_until(lambda since=since: path.stat().st_mtime_ns != since)
        done = int(job.communicate(timeout=60)[0])
    with h5py.File(path) as file:
        assert file["done"][0] == done >= 20


def test_a_file_with_other_hard_links_is_left_alone(network, tmp_path):
    os.link(network, tmp_path / "backup")
    before = network.read_bytes()
    assert "other hard links" in bsbfs("compact", network, status=1).stderr
    assert network.read_bytes() == before and network.samefile(tmp_path / "backup")
    assert len(os.listdir(tmp_path)) == 2
