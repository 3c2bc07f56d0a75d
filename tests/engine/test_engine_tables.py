"""Tables that only HDF5 can read: of any layout, large and compressed, or of a later version."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from compare import assert_same, refused, unchanged
from test_engine_format import CELL, LAYOUTS, ONE, rewrite_tables

from support.process import SANITIZED, bsbfs

POSITIONS = "/placement/pyramidal/0/position"
MANY = {"type": "many"}
LEAKY = {"LSAN_OPTIONS": "detect_leaks=0"}  # HDF5 leaks when it cannot decode a header


def peak_bytes(engine):
    status = Path(f"/proc/{engine.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


@pytest.mark.parametrize("layout", [None, *LAYOUTS])
def test_a_connection_goes_from_the_middle_of_a_table(filled, layout):
    links = {"tag": "new", "pre_chunk": 0, "post_chunk": 0}
    ends = np.column_stack([np.zeros(500, int), np.arange(500), np.arange(500) % 7])
    filled.connectivity_create(tag="new", pre="pyramidal", post="pyramidal")
    filled.connect_chunks(pre_locs=ends, post_locs=ends, **links)
    if layout:
        rewrite_tables(filled.path, LAYOUTS[layout])
    with filled.writing():
        for row in (499, 3, 250):
            filled.disconnect_chunks(pre_locs=ends[[row]], post_locs=ends[[row]], **links)
        filled.connect_chunks(pre_locs=ends[:2], post_locs=ends[:2], **links)
    expected = np.vstack([np.delete(ends, [499, 3, 250], axis=0), ends[:2]])
    assert_same(filled.connections(tag="new"), np.hstack([expected, expected]))
    with h5py.File(filled.path) as file:
        assert_same(file["connectivity/new/inc/0/local_locs"][()], expected)


@pytest.mark.parametrize("growable", [True, False])
def test_a_row_comes_and_goes_in_a_large_compressed_table_in_little_memory(empty, growable):
    positions = np.arange(6_000_000.0).reshape(-1, 3)
    empty.placement_create(**MANY)
    empty.placement_append(positions=ONE, **MANY)
    with h5py.File(empty.path, "a") as file:
        chunk = file["placement/many/0"]
        del chunk["position"]
        limit = (None, 3) if growable else None
        chunk.create_dataset("position", data=positions, maxshape=limit, compression=1)
    before = peak_bytes(empty)
    empty.placement_append(positions=ONE, **MANY)
    empty.placement_truncate(chunk=0, cells=len(positions) - 1, **MANY)
    assert SANITIZED or peak_bytes(empty) - before < positions.nbytes / 2
    with h5py.File(empty.path) as file:
        table = file["placement/many/0/position"]
        assert np.array_equal(table, positions[:-1])
        assert table.compression == ("gzip" if growable else None)


def hdf5_major(engine):
    """HDF5 2 began with the library version 320."""
    maps = Path(f"/proc/{engine.process.pid}/maps").read_text()
    return 2 if int(re.search(r"libhdf5\w*\.so\.(\d+)", maps)[1]) >= 320 else 1


def findings(path, *flags):
    report = json.loads(bsbfs("check", "--json", path, *flags, status=None, env=LEAKY).stdout)
    return {(one["severity"], one["kind"], one["path"]) for one in report["findings"]}


def test_a_dataset_of_a_later_hdf5_is_named_as_that(engines, network):
    filled = engines(network, env=LEAKY)
    if hdf5_major(filled) >= h5py.version.hdf5_version_tuple[0]:
        pytest.skip("h5py's HDF5 has no later format than ours")
    before = findings(filled.path)
    with h5py.File(filled.path, "a", libver="latest") as file:
        values = file.pop(POSITIONS)[()]
        file.create_dataset(POSITIONS, data=values, maxshape=(None, 3), compression="gzip")
    cause = f"{POSITIONS} was written by a later HDF5"
    with unchanged(filled.path):
        with refused("EVERSION", cause):
            filled.column("positions", **CELL)
        with refused("EVERSION", cause):
            filled.placement_append(positions=ONE, **CELL)
        assert cause in bsbfs("compact", filled.path, status=1, env=LEAKY).stderr
        for flags in ([], ["--repair"]):
            new = findings(filled.path, *flags) - before
            assert {one[:2] for one in new} == {("note", "version")}
    assert filled.object_version(path="/placement/pyramidal")
    filled.placement_append(chunk=77, positions=ONE, **CELL)
    assert filled.column("positions", chunks=[77], **CELL).tolist() == ONE


def test_a_wrong_version_in_a_header_without_a_checksum_is_damage(engines, network):
    with h5py.File(network, "a", libver="earliest") as file:
        values = file.pop(POSITIONS)[()]
        address = file.create_dataset(POSITIONS, data=values).id.get_offset()
    layout = b"\3\1" + address.to_bytes(8, "little")
    content = network.read_bytes()
    assert content.count(layout) == 1
    network.write_bytes(content.replace(layout, b"\x45" + layout[1:]))
    with refused("ECORRUPT", "version number"):
        engines(network, env=LEAKY).column("positions", **CELL)
