"""What the tree shows."""

import errno
import json
import os
import random

import h5py
import morphio
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shown import assert_network, cat, contents, refused, shell, strict_json, table

from support import networks
from support.process import bsbfs, run


def test_every_value_is_what_bsb_loads(judge, mount, tmp_path):
    path = tmp_path / "network.hdf5"
    judge(networks.write_sample, path)
    assert_network(mount(path), judge(networks.load, path))


def test_root_info(tree):
    assert strict_json(tree / "info.json") == {
        "bsb_version": "7.6.0",
        "bsb_hdf5_version": "7.6.0",
        "chunk_size": [50, 50, 50],
        "cells": {"L2-3 básket": 257, "pyramidal": 774, "unplaced": 0},
        "connections": {"inhibition": 300, "recurrent": 9000, "silent": 0},
    }
    assert (
        (tree / "chunks.csv").read_text().splitlines()[-1].startswith("281466386841599,-1,0,-2,12,")
    )


def test_each_row_is_listed_once(tree, sample, tmp_path):
    bsbfs("get", sample, "/", tmp_path / "got")
    info = strict_json(tree / "info.json")
    for root in (tree, tmp_path / "got"):
        for name in ("cells", "connections"):
            found = [path for path in contents(root) if os.path.basename(path) == f"{name}.csv"]
            assert sum(len(table(root / path)) for path in found) == sum(info[name].values())


def test_a_set_says_which_chunks_it_has(tree):
    assert (tree / "placement/pyramidal/chunks.csv").read_text().splitlines() == [
        "chunk,x,y,z,cells",
        "0,0,0,0,40",
        "1,1,0,0,700",
        "131082,10,2,0,25",
        "281466386841599,-1,0,-2,9",
    ]
    assert (tree / "connectivity/inhibition/chunks.csv").read_text().splitlines() == [
        "chunk,x,y,z,out,inc",
        "0,0,0,0,14,19",
        "1,1,0,0,272,270",
        "131082,10,2,0,12,8",
        "281466386841599,-1,0,-2,2,3",
    ]
    assert (tree / "placement/unplaced/chunks.csv").read_text() == "chunk,x,y,z,cells\n"
    assert (tree / "connectivity/silent/chunks.csv").read_text() == "chunk,x,y,z,out,inc\n"


@pytest.mark.parametrize(
    "folder",
    ["placement/pyramidal/chunks", "connectivity/recurrent/out", "connectivity/recurrent/inc"],
)
def test_a_chunk_is_found_and_copied_by_name(tree, sample, tmp_path, folder):
    assert os.listdir(tree / folder) == ["README.txt"]
    bsbfs("get", sample, f"{folder}/1", tmp_path)
    assert contents(tmp_path / "1") == contents(tree / folder / "1") != {}
    for name in ("01", "+1", "1 ", "-1", "7", str(2**48 + 1), str(2**64 + 1)):
        with refused(errno.ENOENT):
            (tree / folder / name).stat()


def test_a_chunk_that_only_receives_has_both_folders(mount, network):
    with h5py.File(network, "a") as file:
        del file["connectivity/inhibition/out/0"]
    links = mount(network) / "connectivity/inhibition"
    assert (links / "chunks.csv").read_text().splitlines()[1] == "0,0,0,0,0,19"
    assert table(links / "out/0/connections.csv") == []


def test_a_placement_set_has_the_chunk_size(tree, network):
    assert strict_json(tree / "placement/pyramidal/info.json")["chunk_size"] == [50, 50, 50]
    assert strict_json(tree / "placement/pyramidal/chunks/1/info.json")["size"] == [50, 50, 50]
    with h5py.File(network, "a") as file:
        del file.attrs["chunk_size"]
    assert json.loads(cat(network, "placement/unplaced/info.json"))["chunk_size"] is None


def test_compressed_copy_with_other_chunk_shapes_reads_the_same(tree, mount, network):
    with h5py.File(network, "a") as file:
        names = []
        file.visititems(
            lambda name, item: names.append(name) if getattr(item, "chunks", 0) else None
        )
        for name in names:
            values = file[name][()]
            del file[name]
            shape = (7, *[1] * (values.ndim - 1))
            limit = (None, *values.shape[1:])
            file.create_dataset(name, data=values, chunks=shape, maxshape=limit, compression="gzip")
    assert len(names) > 50
    assert contents(mount(network)) == contents(tree)


@pytest.mark.parametrize(
    "command",
    [
        'tar c -C "$TREE" --exclude .bsbfs . | tar x',
        'rsync -a --exclude .bsbfs "$TREE/" .',
        'cp -r "$TREE"/* .',
    ],
)
def test_copying_tools_give_the_same_bytes(mount, sample, tmp_path, command):
    (tmp_path / "copy").mkdir()
    shell(command, tmp_path / "copy", env={"TREE": str(mount(sample))})
    bsbfs("get", sample, "/", tmp_path / "got")
    assert contents(tmp_path / "copy") == contents(tmp_path / "got")


def test_commands_serve_the_mounted_tree(tree, sample, tmp_path):
    files = {
        path: content for path, content in contents(tree).items() if isinstance(content, bytes)
    }
    assert bsbfs("cat", sample, *files).stdout == b"".join(files.values())
    for path in (
        "",
        "placement/pyramidal",
        "connectivity/inhibition/pre/chunks",
        "files/../sources",
    ):
        names = bsbfs("ls", sample, path).stdout.decode().splitlines()
        assert names == os.listdir(tree / path)
    bsbfs("get", sample, "placement/pyramidal", tmp_path)
    assert contents(tmp_path / "pyramidal") == contents(tree / "placement/pyramidal")


@pytest.mark.parametrize("options", [(), ("direct_io",), ("max_read=8192",)])
def test_any_range_can_be_read_first(mount, sample, options):
    mounted = mount(sample, *options)
    choose = random.Random(1)
    for path in (
        "connectivity/recurrent/connections.csv",
        "connectivity/recurrent/post_locs.npy",
        "placement/pyramidal/cells.csv",
        "files/blob.bin",
    ):
        whole = cat(sample, path)
        assert (mounted / path).stat().st_size == len(whole)
        assert (
            run("tail", "-n", 3, mounted / path).stdout == run("tail", "-n", 3, input=whole).stdout
        )
        with open(mounted / path, "rb", buffering=0) as file:
            for _ in range(40):
                offset, size = choose.randrange(len(whole) + 9), choose.randrange(1, 99999)
                assert os.pread(file.fileno(), size, offset) == whole[offset : offset + size]


def test_pandas_and_mapped_numpy(tree, loaded):
    cells = loaded["placement"]["pyramidal"]
    frame = pd.read_csv(tree / "placement/pyramidal/cells.csv", float_precision="round_trip")
    assert list(frame) == [
        "id",
        "chunk",
        "x",
        "y",
        "z",
        "rot_x",
        "rot_y",
        "rot_z",
        "morphology",
        "labels",
        "depth",
    ]
    assert_array_equal(frame[["x", "y", "z"]], cells["position"])
    assert frame["labels"][0] == '\'=1+1;deep;zone "A", upper'
    mapped = np.load(tree / "connectivity/recurrent/pre_locs.npy", mmap_mode="r")
    assert_array_equal(mapped, loaded["connectivity"]["recurrent"]["pre_locs"])


def test_morphio_reads_swc_from_both_places(tree, loaded):
    morphio.set_maximum_warnings(0)
    assert_array_equal(morphio.Morphology(tree / "sources/cell.swc").points, [[0, 4, 0], [0, 8, 0]])
    read = morphio.Morphology(tree / "morphologies/short.swc")
    points = loaded["morphologies"]["short"]["points"]
    assert_allclose(read.soma.points, points[:4], rtol=1e-6)
    assert_allclose(read.points, points[[5, 6, 7, 9, 10, 11]], rtol=1e-6)


def test_floats_are_shortest_and_exact(network):
    values = [0.1, -0.0, 1e22, 5e-324, 1 / 3, 100.0, np.inf, -np.inf, np.nan]
    with h5py.File(network, "a") as file:
        file["morphologies/short/data"][:9, 3] = values
    radii = [row["radius"] for row in table(cat(network, "morphologies/short/points.csv"))]
    assert radii[:9] == [
        "0.1",
        "-0.0",
        "1.0e+22",
        "5.0e-324",
        "0.3333333333333333",
        "100.0",
        "inf",
        "-inf",
        "nan",
    ]


def test_sizes_are_exact_for_integers_of_every_length(mount, network):
    edges = [
        sign * (10**power - less) for power in range(19) for less in (0, 1) for sign in (1, -1)
    ]
    edges += [2**63 - 1, -(2**63)]
    with h5py.File(network, "a") as file:
        file["connectivity/recurrent/out/1/local_locs"][: len(edges), 1] = edges
    path = mount(network) / "connectivity/recurrent/connections.csv"
    assert path.stat().st_size == len(cat(network, "connectivity/recurrent/connections.csv"))
    assert {int(row["pre_branch"]) for row in table(path)} >= set(edges)


@pytest.mark.parametrize("largest", [9, 10**4 + 1, 10**8 + 1, 2**29, 2**63 - 1])
def test_long_tables_print_and_measure_integers_in_every_column(mount, network, largest):
    """Only a table of over 8 MiB is measured without being printed."""
    powers = [10**power - less for power in range(19) for less in (0, 1)]
    edges = [-1, largest, *(edge for edge in powers if edge < largest)]
    edges += [-edge for edge in edges if largest > 2**29]
    rows = np.random.default_rng(1).choice(edges, (180_000, 6))
    with h5py.File(network, "a") as file:
        chunks = file["connectivity/recurrent/out"]
        for name in list(chunks):
            del chunks[name]
        chunk = chunks.create_group("9")
        chunk["local_locs"], chunk["global_locs"] = rows[:, :3], rows[:, 3:]
        chunk.attrs.update({"chunk_list": [[9, 0, 0]], "9": 0})
    path = mount(network) / "connectivity/recurrent/connections.csv"
    size = path.stat().st_size
    text = path.read_text()
    assert size == len(text)
    assert text.splitlines()[1:] == [",".join(map(str, row)) for row in rows.tolist()]


def add_entities(path):
    from bsb import Chunk

    cells = networks.scaffold(path, ["pyramidal", "L2-3 básket", "unplaced"]).get_placement_set(
        "unplaced"
    )
    cells.append_entities(Chunk((0, 0, 0), [networks.CHUNK_SIZE] * 3), 2)


def test_missing_values_are_empty_or_nan(bsb7, mount, network):
    bsb7(add_entities, network)
    with h5py.File(network, "a") as file:
        file["placement/pyramidal/0/additional/depth"].resize(38, axis=0)
    folder = mount(network) / "placement"
    assert (folder / "unplaced/cells.csv").read_text().split()[1:] == ["0,0,,,,,,,,", "1,0,,,,,,,,"]
    assert_array_equal(np.load(folder / "unplaced/position.npy"), np.full((2, 3), np.nan))
    assert list(np.isnan(np.load(folder / "pyramidal/additional/depth.npy")).nonzero()[0]) == [
        38,
        39,
    ]
    assert [row["id"] for row in table(folder / "pyramidal/cells.csv") if not row["depth"]] == [
        "38",
        "39",
    ]


def store(file, name, content=b"x", **meta):
    file["files"][name] = np.bytes_(content)
    file["files"][name].attrs["meta"] = json.dumps(meta)


def test_names_that_cannot_be_shown_get_aliases(mount, network):
    with h5py.File(network, "a") as file:
        for name in ("folder/file.txt", "..", "é" * 200, "é" * 201, "100%", "a/b", "a%2Fb"):
            store(file, name, name.encode())
        file.copy("morphologies/short", "morphologies/tall.swc")
        file.move("placement/L2-3 básket", "placement/..")
        file["connectivity/inhibition"].attrs["pre"] = ".."
    mounted = mount(network, "rw")
    shown = {
        content.decode("latin-1"): name for name, content in contents(mounted / "files").items()
    }
    assert [shown[name] for name in ("folder/file.txt", "..", "100%", "a%2Fb")] == [
        "folder%2Ffile.txt",
        "%2E%2E",
        "100%",
        "a%2Fb",
    ]
    assert shown["a/b"].startswith("a%2Fb%~")
    assert len([name for name in shown.values() if name.startswith("é" * 100)]) == 2
    assert (mounted / "morphologies/tall.swc").is_file()
    [alias] = (mounted / "morphologies").glob("tall.swc%~*")
    assert contents(alias)["points.csv"] == (mounted / "morphologies/short/points.csv").read_bytes()
    assert strict_json(mounted / "connectivity/inhibition/pre/info.json")["cells"] == 257
    assert os.listdir(mount(network) / "files") == os.listdir(mounted / "files")
    with refused(errno.EACCES):
        (mounted / "files/folder%2Ffile.txt").write_text("new")
    with refused(errno.EPERM):
        (mounted / "files/folder%2Ffile.txt").unlink()


def test_sources_go_by_base_name(mount, network):
    sources = [
        "/a/same.dat",
        "file:///b/same.dat",
        "/same (2).dat",
        "https://example.org/my%20data.tar?v=2",
        "C:\\data\\cell.txt",
    ]
    with h5py.File(network, "a") as file:
        for number, source in enumerate(sources):
            store(file, f"id{number}", str(number).encode(), source=source)
    shown = contents(mount(network) / "sources")
    del shown["cell.swc"]
    assert shown == {
        "same.dat": b"0",
        "same (3).dat": b"1",
        "same (2).dat": b"2",
        "my data.tar": b"3",
        "cell.txt": b"4",
    }


def test_attributes_are_strict_json(mount, network):
    with h5py.File(network, "a") as file:
        store(file, "odd", gain=float("nan"), low=-np.inf, big=2**70, word='NaN \\" Infinity')
    files = mount(network) / "files"
    meta = json.loads(os.getxattr(files / "odd", "user.bsb.meta"))
    assert meta == {"gain": None, "low": None, "big": 2**70, "word": 'NaN \\" Infinity'}
    assert os.listxattr(files / "odd") == ["user.bsb.meta"]
    assert os.getxattr(files / "notes.txt", "user.bsb.encoding") == b"utf-8"


def test_damaged_object_gives_eio_and_the_rest_reads(tree, mount, network):
    with h5py.File(network, "a") as file:
        del file["placement/pyramidal/1/rotation"]
        file["placement/pyramidal/1/rotation"] = np.zeros((700, 2))
    mounted = mount(network)
    with refused(errno.EIO):
        (mounted / "placement/pyramidal/cells.csv").read_bytes()
    assert "placement/pyramidal/cells.csv: /placement/pyramidal/1/rotation" in mounted.errors()
    for path in ("connectivity/recurrent/out/1", "morphologies", "placement/pyramidal/chunks/0"):
        assert contents(mounted / path) == contents(tree / path)
    for path in ("connectivity/recurrent/connections.csv", "connectivity/inhibition/pre_xyz.npy"):
        assert (mounted / path).read_bytes() == (tree / path).read_bytes()
