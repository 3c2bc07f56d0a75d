"""Many small commits by one engine, each of which builds on what the one before has learnt."""

import json
import random

import h5py
import pytest
from compare import assert_same, refused, stored
from driver import OVERWRITE
from test_engine_format import CELL, LINKS, LOC, ONE, POINT

from support.process import bsbfs, share


def test_text_beside_the_counters_does_not_bring_back_old_ones(empty):
    """Both lie in one heap, of which HDF5 writes its own copy."""
    empty.placement_create(**CELL)
    for cells in range(1, 9):
        empty.placement_append(positions=ONE, **CELL)
        empty.file_store(name=str(cells), content=b"x")
        assert json.loads(stored(empty.path)["placement/pyramidal@chunks"]) == {"0": cells}


def test_file_ends_after_tiles_that_only_the_engine_has_added(empty):
    empty.placement_create(**CELL)
    for chunk in range(300):
        empty.placement_append(chunk=chunk, positions=ONE * 100, **CELL)
    for chunk in range(3):
        empty.placement_append(chunk=chunk, positions=ONE * 100, **CELL)
        with h5py.File(empty.path) as file:
            assert file[f"placement/pyramidal/{chunk}/position"][:].tolist() == ONE * 200


def test_writes_go_on_after_a_read_has_met_damage(engines, filled):
    filled.placement_append(chunk=77, positions=ONE, **CELL)
    content = bytearray(filled.path.read_bytes())
    content[content.rindex(b"\x06labels") + 1] ^= 1
    filled.path.write_bytes(content)
    # HDF5 leaks when it cannot load a header.
    engine = engines(filled.path, env={"LSAN_OPTIONS": "detect_leaks=0"})
    for name in "abc":
        engine.file_store(name=name, content=name.encode())
        with refused("ECORRUPT", "checksum"):
            engine.column("positions", **CELL)
    assert [filled.content(name) for name in "abc"] == [b"a", b"b", b"c"]


def add_something(dice, number):
    cells = {"chunk": dice.randrange(60), "positions": ONE * dice.choice([1, 40, 900]), **CELL}
    return dice.choice(
        [
            ("placement_append", cells),
            ("placement_append", cells | {"chunk": 100 + number}),
            ("placement_label", {"labels": [f"label {number}"], "rows": [number], **CELL}),
            ("connect", {"pre_locs": LOC * 50, "post_locs": [[number, 1, 2]] * 50, **LINKS}),
            ("file_store", {"name": str(number), "content": dice.randbytes(number), "mtime": 7}),
            ("morphology_save", {"name": f"shape {number}", **POINT}),
            ("network_set_attribute", {"name": f"note {number % 3}", "text": "x" * number}),
            ("file_list", {}),
            ("placement_labelsets", CELL),
        ]
    )


@pytest.mark.parametrize("seed", share(range(4)))
def test_each_of_many_small_commits_is_whole_on_disk(both, seed):
    dice = random.Random(seed)
    for number in range(200):
        call, arguments = add_something(dice, number)
        for engine in both:
            getattr(engine, call)(**arguments)
        with h5py.File(both[0].path) as file:
            assert file["placement/pyramidal"].attrs["len"] == both[1].placement_count(**CELL)
        if number % 100 == 99:
            assert_same(stored(both[0].path), stored(both[1].path))
    assert_same(both[0].dump(), both[1].dump())
    bsbfs("check", both[0].path)


@pytest.mark.parametrize("content", [b"", b"\0", b"x", b"{}"])
@pytest.mark.parametrize(
    "attributes",
    [{}, {"encoding": "latin-1", "mode": 0o640, "mtime": -5, "meta": '{"source": "a \\u00f6"}'}],
)
def test_stored_file_is_described_as_another_program_finds_it(engines, empty, content, attributes):
    other = engines(empty.path)
    for given in (attributes, {}):
        empty.file_store(name="a", content=content, flags=OVERWRITE, **given)
        assert empty.file_describe(name="a") == other.file_describe(name="a")
        assert empty.object_version(path="/files/a") == other.object_version(path="/files/a")
