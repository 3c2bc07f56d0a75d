"""The shortcuts past HDF5 give what the library's documented calls give, and can be turned off."""

import json

import h5py
import numpy as np
import pytest
from compare import assert_bsb_agrees, assert_same, raw, refused, stored, unchanged
from driver import LIBRARY_ONLY
from test_engine_format import CELL, LAYOUTS, ONE, POINT, add_a_little, rewrite_tables

from support.process import bsbfs


@pytest.mark.parametrize("layout", [None, "tiny tiles", "columns", "contiguous", "fill value"])
def test_tables_read_and_grow_as_through_the_library(both, layout):
    for engine in both if layout else ():
        rewrite_tables(engine.path, LAYOUTS[layout])
    assert_same(both[0].dump(), both[1].dump())
    for engine in both:
        add_a_little(engine)
        engine.placement_append(chunk=2, positions=np.arange(30_000).reshape(-1, 3), **CELL)
    assert_same(both[0].dump(), both[1].dump())
    assert_same(stored(both[0].path), stored(both[1].path))


def test_bsb_reads_what_is_written_without_shortcuts(both, bsb7):
    with both[1].writing():
        both[1].placement_create(type="new")
        both[1].placement_append(type="new", positions=ONE * 500)
        both[1].morphology_save(name="dot", **POINT)
    assert_bsb_agrees(bsb7, both[1])


def test_patched_text_is_what_the_library_would_store(both):
    for engine in both:
        engine.morphology_save(name="dot", **POINT)
        for length in (300, 10, 320, 900, 0):
            engine.morphology_set_meta(name="dot", meta=json.dumps({"note": "x" * length}))
            engine.placement_append(positions=ONE, **CELL)
    assert_same(stored(both[0].path), stored(both[1].path))
    assert raw(both[1].path)["morphology_meta"].endswith(b"}")


def test_version_is_the_same_before_and_after_a_commit_without_shortcuts(both):
    engine, path = both[1], "/placement/pyramidal"
    before = engine.object_version(path=path)
    with engine.writing():
        engine.placement_append(chunk=7, positions=ONE, **CELL)
        inside = engine.object_version(path=path)
    assert before != inside == engine.object_version(path=path)


def test_tile_of_the_wrong_size_is_damage_either_way(both):
    for engine in both:
        with h5py.File(engine.path, "a") as file:
            del file["placement/pyramidal/0/position"]
            table = file.create_dataset(
                "placement/pyramidal/0/position", (40, 3), "f8", chunks=(20, 3)
            )
            table[:] = 1
        entry = (480).to_bytes(8, "little") + (20).to_bytes(8, "little") + bytes(16)
        content = engine.path.read_bytes()
        assert content.count(entry) == 1
        engine.path.write_bytes(content.replace(entry, (8).to_bytes(8, "little") + entry[8:]))
        with refused("ECORRUPT", "wrong size"):
            engine.column("positions", **CELL)


def add_chunks(engine):
    """With no tile, one, several, and more than one node of the index holds."""
    with engine.writing():
        engine.placement_create(type="new")
        for chunk, cells in enumerate([0, 1, 10_000, 270_000]):
            values = np.arange(3.0 * cells).reshape(-1, 3)
            engine.placement_append(type="new", chunk=chunk, positions=values)
        engine.placement_append(chunk=9, positions=ONE, labels=[0], rotations=ONE, **CELL)
        engine.connectivity_create(tag="new", pre="new", post="new")
        ends = np.array([[1 + 80 * i, -1, -1] for i in range(3000)])
        engine.connect(tag="new", pre_locs=ends, post_locs=ends[::-1])


def test_encoded_chunks_are_what_the_library_would_make(both):
    def layouts(path):
        with h5py.File(path) as file:
            tables = [
                table
                for chunk in file["placement/new"].values()
                for table in chunk.values()
                if isinstance(table, h5py.Dataset)
            ]
            return [(one.dtype, one.maxshape, one.chunks, one.fillvalue) for one in tables]

    for engine in both:
        add_chunks(engine)
    assert_same(stored(both[0].path), stored(both[1].path))
    assert layouts(both[0].path) == layouts(both[1].path)
    reports = [
        json.loads(bsbfs("check", "--json", both[0].path, env=env, status=None).stdout)
        for env in ({}, LIBRARY_ONLY)
    ]
    assert reports[0] == reports[1]
    assert "damaged" not in {one["kind"] for one in reports[0]["findings"]}


def test_hdf5_goes_on_in_encoded_chunks(both):
    for engine in both:
        engine.placement_create(type="new")
        engine.placement_append(type="new", positions=ONE * 30)
        with h5py.File(engine.path, "a") as file:
            chunk = file["placement/new/0"]
            for name in ("position", "rotation"):
                chunk[name].resize(3000, axis=0)
                chunk[name][20:] = np.arange(3 * 2980).reshape(-1, 3)
            for number in range(20):
                chunk["additional"][f"key {number}"] = np.arange(3000.0)
                for item in (chunk, chunk["labels"], chunk["additional"]):
                    item.attrs[f"note {number}"] = number
    assert_same(stored(both[0].path), stored(both[1].path))
    assert_same(both[0].cells("new"), both[1].cells("new"))
    both[0].placement_remove(type="new")
    assert "placement/new" not in raw(both[0].path)


def connect_in_small_commits(engine, partners, rows):
    for partner in partners:
        ends = np.arange(3 * rows).reshape(-1, 3) % [1, 7, 11]
        engine.connect_chunks(
            tag="new", pre_chunk=0, post_chunk=partner, pre_locs=ends, post_locs=ends[::-1]
        )


def annotate(engine):
    with h5py.File(engine.path, "a") as file:
        chunk = file["connectivity/new/out/0"]
        chunk.attrs["note"] = "x" * 300
        chunk["local_locs"].attrs["note"] = 1


BETWEEN_COMMITS = {
    "nothing": lambda engine: None,
    "h5py": annotate,
    "compact": lambda engine: bsbfs("compact", "-o", "nosync", engine.path),
    "compress": lambda engine: bsbfs("compact", "--compress", "-o", "nosync", engine.path),
}


@pytest.mark.parametrize("between", BETWEEN_COMMITS)
def test_amended_headers_are_what_the_library_would_make(both, between):
    """A chunk's index outgrows its first block and then its header, and its tables their tiles."""
    for engine in both:
        with engine.writing():
            engine.connectivity_create(tag="new", pre="pyramidal", post="pyramidal")
            for chunk in range(70):
                engine.placement_append(chunk=chunk, positions=ONE, **CELL)
    for partners, rows in [
        (range(12), 3),
        ([5, 0, 11], 900),
        (range(60, 8, -1), 40),
        (range(58, 70), 9000),
    ]:
        for engine in both:
            connect_in_small_commits(engine, partners, rows)
            BETWEEN_COMMITS[between](engine)
        assert_same(stored(both[0].path), stored(both[1].path))
    assert_same(both[0].dump(), both[1].dump())
    bsbfs("check", both[0].path, env=LIBRARY_ONLY)


@pytest.mark.parametrize("env", [{}, LIBRARY_ONLY])
def test_changed_byte_in_a_chunks_header_is_damage_either_way(engines, filled, env):
    filled.placement_append(chunk=77, positions=ONE, **CELL)
    content = bytearray(filled.path.read_bytes())
    content[content.rindex(b"\x06labels") + 1] ^= 1
    filled.path.write_bytes(content)
    leaky = {"LSAN_OPTIONS": "detect_leaks=0"}  # HDF5 leaks when it cannot load a header
    with refused("ECORRUPT", "checksum"):
        engines(filled.path, env=env | leaky).column("positions", **CELL)


def connect_past_the_buffer(engine):
    """Chunk 0 gets more rows and partners after its first two million rows have been stored."""
    blocks = {partner: [] for partner in range(4)}
    engine.connectivity_create(tag="new", pre="pyramidal", post="pyramidal")
    for partner in blocks:
        engine.placement_append(chunk=partner, positions=ONE, **CELL)
    for call, (partner, rows) in enumerate([(1, 9), *[(2, 300_000)] * 7, (0, 5), (1, 7), (3, 4)]):
        ends = np.column_stack([np.zeros(rows, int), np.full(rows, call), np.arange(rows)])
        engine.connect_chunks(
            tag="new", pre_chunk=0, post_chunk=partner, pre_locs=ends, post_locs=ends
        )
        blocks[partner].append(ends)
    return {partner: np.vstack(parts) for partner, parts in blocks.items()}


@pytest.mark.parametrize("frees_space", [False, True])
def test_scope_goes_on_after_its_buffer_of_connections_is_stored(filled, frees_space):
    with filled.writing():
        filled.morphology_save(name="dot", **POINT)
        if frees_space:
            filled.morphology_remove(name="dot")
        expected = connect_past_the_buffer(filled)
    with h5py.File(filled.path) as file:
        chunk = file["connectivity/new/out/0"]
        for partner, ends in expected.items():
            assert_same(chunk["global_locs"][chunk.attrs[str(partner)] :][: len(ends)], ends)
            assert_same(file[f"connectivity/new/inc/{partner}/local_locs"][()], ends)
        assert ("morphologies/dot" in file) != frees_space
    bsbfs("check", filled.path, env=LIBRARY_ONLY)


def test_abort_takes_back_a_stored_buffer_of_connections(filled):
    with unchanged(filled.path):
        filled.scope_write()
        connect_past_the_buffer(filled)
        filled.scope_abort()
