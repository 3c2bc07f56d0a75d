""".bsbfs/hdf5 and layout.csv against h5py, and that nothing leads out of the network file."""

import csv
import ctypes
import errno
import io
import json
import os
import random
import shutil
from contextlib import contextmanager

import h5py
import numpy as np
import oddities
import pytest
from checking import check, findings, read_tree, replace

from support.process import bsbfs

IN_OPEN = 0x20


@pytest.fixture(scope="module")
def odd(sample, tmp_path_factory):
    path = shutil.copyfile(sample, tmp_path_factory.mktemp("odd") / "odd.hdf5")
    with h5py.File(path, "a") as file:
        oddities.add_values(file.create_group("values"))
        oddities.add_links(file.create_group("links"))
        oddities.add_references(file.create_group("pointers"))
        oddities.add_outside_data(file.create_group("far"), "raw", "other.hdf5")
        file.create_dataset("huge", (10**12, 3), float, chunks=(10, 3))
    return path


@pytest.fixture
def shown(odd, mount):
    return mount(odd) / ".bsbfs/hdf5"


def datasets(file):
    found = []
    file.visititems(lambda _, one: found.append(one) if isinstance(one, h5py.Dataset) else None)
    return found


def strict(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def test_every_array_loads_as_h5py_reads_it(odd, shown):
    with h5py.File(odd) as file:
        arrays = [
            one
            for one in datasets(file)
            if not one.dtype.hasobject
            and one.shape is not None
            and not one.name.startswith(("/far", "/huge", "/files", "/values/bytes"))
        ]
        assert len(arrays) > 100
        for one in arrays:
            loaded = np.load(shown / f"{one.name[1:]}.npy")
            assert (loaded.shape, loaded.dtype) == (one[...].shape, one.dtype.base), one.name
            assert np.array_equal(loaded, one[...]), one.name


def test_a_string_is_its_bytes_and_other_values_are_json(odd, shown):
    assert (shown / "values/text").read_text() == "variable µ"
    assert (shown / "values/bytes").read_bytes() == b"fixed\0\xff"
    for name, values in oddities.JSON_VALUES.items():
        assert strict(shown / f"values/{name}.json") == values
    with h5py.File(odd) as file:
        assert (shown / "files/blob.bin").read_bytes() == file["files/blob.bin"][()]
        address = h5py.h5o.get_info(file["pointers/target"].id).addr
    assert strict(shown / "pointers/references.json")[1] == address.to_bytes(8, "little").hex()


def test_attributes_of_any_type_are_strict_json(odd, shown):
    assert strict(shown / "values/.attrs.json") == oddities.ATTRIBUTES_AS_JSON
    assert strict(shown / "values/scalar.attrs.json") == oddities.ATTRIBUTES_AS_JSON
    with h5py.File(odd) as file:
        for path in ("", "placement/pyramidal", "connectivity/recurrent/inc/1"):
            stored = {
                name: np.asarray(value).tolist() for name, value in file[f"/{path}"].attrs.items()
            }
            assert strict(shown / path / ".attrs.json") == stored


@pytest.mark.parametrize("name", ["cube.npy", "long rows.npy", "deflated.npy", "words.json"])
def test_any_range_is_that_of_the_whole(odd, mount, name):
    whole = bsbfs("cat", odd, f".bsbfs/hdf5/values/{name}").stdout
    chance = random.Random(name)
    with open(mount(odd, "direct_io") / ".bsbfs/hdf5/values" / name, "rb") as file:
        for _ in range(40):
            offset, size = chance.randrange(len(whole)), chance.choice([1, 7, 5000, 300_000])
            assert os.pread(file.fileno(), size, offset) == whole[offset : offset + size]


def test_links_are_shown_as_what_they_are(shown):
    links = shown / "links"
    assert (links / "soft").is_symlink() and (links / "soft").resolve() == shown / "placement"
    for name in ("dangling", "loop"):
        assert (links / name).is_symlink() and not os.path.exists(links / name)
    assert (links / "external.external").read_text() == "other.hdf5:/secret\n"
    assert (links / "root.cycle").read_text() == "/\n"
    assert (links / "nest/up.cycle").read_text() == "/links\n"
    assert (shown / "far/outside.external").read_text() == "raw\n"
    assert (shown / "far/virtual.external").read_text() == "other.hdf5:/secret\n"


def test_a_huge_declared_size_gives_eio(shown):
    with pytest.raises(OSError) as failure, open(shown / "huge.npy", "rb") as file:
        file.read(1 << 20)
    assert failure.value.errno == errno.EIO


def test_the_layout_has_every_dataset_as_h5py_sees_it(odd):
    text = bsbfs("cat", odd, ".bsbfs/layout.csv").stdout.decode()
    rows = {row["path"]: row for row in csv.DictReader(io.StringIO(text))}
    with h5py.File(odd) as file:
        assert set(rows) == {one.name for one in datasets(file)} | {"/links/nest/two"}
        for one in datasets(file):
            if one.dtype.kind in "iuf" and one.shape and not one.name.startswith("/far"):
                assert rows[one.name] == {
                    "path": one.name,
                    "type": "enum" if h5py.check_enum_dtype(one.dtype) else one.dtype.name,
                    "shape": "x".join(map(str, one.shape)),
                    "chunk_shape": "x".join(map(str, one.chunks or ())),
                    "filters": {"cube": "fletcher32", "deflated": "shuffle;deflate"}.get(
                        one.name.removeprefix("/values/"), ""
                    ),
                    "bytes_used": str(one.nbytes),
                    "bytes_stored": str(one.id.get_storage_size()),
                }


def test_shared_and_deep_groups_do_not_multiply_the_work(network):
    with h5py.File(network, "a") as file:
        group = file.create_group("doubling")
        for _ in range(40):
            group["b"] = group.create_group("a")
            group = group["a"]
        group["end"] = [1]
        file.create_group("/".join("d" * 140))
    layout = bsbfs("cat", network, ".bsbfs/layout.csv").stdout
    assert layout.count(b"/end,") == 1
    assert findings(check(network), "fault") == [("damaged", "/d" * 129)]
    assert "nested over 128 deep" in bsbfs("compact", network, status=1).stderr


@contextmanager
def opened_in(folder):
    """Gives a list that afterwards holds an event if any program opened a file in the folder."""
    libc = ctypes.CDLL(None)
    events = []
    with open(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC), "rb", buffering=0) as watch:
        assert libc.inotify_add_watch(watch.fileno(), bytes(folder), IN_OPEN) >= 0
        yield events
        events += filter(None, [watch.read(4096)])


def test_no_part_of_the_product_opens_what_the_network_refers_to(network, mount, tmp_path):
    (far := tmp_path / "far").mkdir()
    (far / "raw").write_bytes(bytes(10_000))
    other = shutil.copyfile(network, far / "other.hdf5")
    with h5py.File(other, "a") as file:
        file["secret"] = np.zeros((4, 3))
    outside = {"external": [(str(far / "raw"), 0, 10_000)]}
    with h5py.File(network, "a") as file:
        oddities.add_outside_data(file, far / "raw", other)
        for name, path in [("outside", "0/position"), ("virtual", "1/position")]:
            del file[f"placement/L2-3 básket/{path}"]
            file.copy(name, f"placement/L2-3 básket/{path}")
        replace(file, "files/notes.txt", (1,), "S9", **outside)
        replace(file, "morphologies/short/data", (12, 6), float, **outside)
        replace(file, "connectivity/inhibition/out/0/local_locs", (14, 3), int, **outside)
        for path in [
            "placement/unplaced",
            "connectivity/silent",
            "morphologies/spare",
            "files/imported",
            "placement/pyramidal/0/labels",
        ]:
            del file[path]
            file[path] = h5py.ExternalLink(str(other), path)
    (cells := tmp_path / "cells.csv").write_text("x,y,z\n1,1,1\n51,1,1\n")

    with opened_in(far) as events:
        directory = mount(network, "rw")
        tree = read_tree(directory)
        for path in [
            "placement/L2-3 básket/position.npy",
            "files/notes.txt",
            "files/imported",
            "morphologies/short.swc",
            "connectivity/inhibition/pre_locs.npy",
        ]:
            assert tree[path] == errno.EIO, path
        for name in ("L2-3 básket", "unplaced", "pyramidal"):
            bsbfs("put", "--append", network, f"placement/{name}/cells.csv", cells, status=1)
        for path in ("files/notes.txt", "files/imported"):
            bsbfs("put", network, path, cells, status=None)
        for path in ("morphologies/spare.swc", "morphologies/short.swc", "connectivity/silent"):
            bsbfs("rm", network, path, status=None)
        assert ("link", "/virtual") in findings(check(network, "--repair"), "note")
        bsbfs("compact", network)
    assert events == []

    with opened_in(far) as events, h5py.File(network) as file:
        file["outside"][()]
    assert events, "the watch must see what h5py follows"
