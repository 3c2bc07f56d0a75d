"""An object's version, and the calls that take rows back."""

import h5py
import numpy as np
import pytest
from compare import assert_bsb_agrees, assert_same, refused, unchanged
from driver import OVERWRITE, chunk_id

from support.process import bsbfs

ONE = [[1.0, 2.0, 3.0]]
END = [[0, -1, -1]]
STICK = {"points": [[0, 0, 0, 1, 0]], "branches": [[1, -1]]}
STORES = {
    "/files/new": lambda engine: engine.file_store(name="new", content=b"same", mtime=5),
    "/placement/new": lambda engine: (
        engine.placement_create(type="new"),
        engine.placement_append(type="new", positions=ONE),
    ),
    "/connectivity/new": lambda engine: (
        engine.connectivity_create(tag="new", pre="pyramidal", post="pyramidal"),
        engine.connect(tag="new", pre_locs=END, post_locs=END),
    ),
}
REMOVALS = {
    "/files/new": lambda engine: engine.file_remove(name="new"),
    "/morphologies/new": lambda engine: engine.morphology_remove(name="new"),
    "/placement/new": lambda engine: engine.placement_remove(type="new"),
    "/connectivity/new": lambda engine: engine.connectivity_remove(tag="new"),
}


@pytest.mark.parametrize("path", STORES)
def test_version_differs_after_a_removal_and_a_new_store(filled, path):
    others = ["/files/blob.bin", "/morphologies/tall", "/placement/pyramidal"]
    before = [filled.object_version(path=other) for other in others]
    seen = set()
    for round in range(4):
        with filled.writing():
            if round:
                REMOVALS[path](filled)
            STORES[path](filled)
            promised = filled.object_version(path=path)
        assert filled.object_version(path=path) == promised
        seen.add(promised)
    assert len(seen) == 4
    assert [filled.object_version(path=other) for other in others] == before
    REMOVALS[path](filled)
    with refused("ENOENT"):
        filled.object_version(path=path)


def test_version_follows_labels_shifted_ids_and_rows_of_other_programs(filled):
    def versions():
        paths = ["/placement/pyramidal/0/position", "/connectivity/recurrent"]
        return np.array([filled.object_version(path=path) for path in paths])

    def changed(before):
        return (versions() != before).tolist()

    before = versions()
    filled.placement_label(type="pyramidal", names=["deep"], rows=[2])
    assert changed(before) == [True, False]
    before = versions()
    filled.placement_append(type="pyramidal", positions=ONE)
    assert changed(before) == [True, True]
    before = versions()
    with h5py.File(filled.path, "a") as file:
        file["placement/pyramidal/1/additional/depth"].resize(3, axis=0)
    assert changed(before) == [True, False]


def test_version_in_a_write_scope_foresees_the_revision_of_bsb_8(filled):
    with h5py.File(filled.path, "a") as file:
        file["placement/pyramidal"].attrs["revision"] = 3
    with filled.writing():
        filled.placement_append(type="pyramidal", positions=ONE)
        promised = filled.object_version(path="/placement/pyramidal")
    assert filled.object_version(path="/placement/pyramidal") == promised


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_file_is_overwritten_from_its_own_bytes(empty, size):
    empty.file_store(name="a", size=size)
    before = empty.content("a")
    empty.file_store(name="a", size=size - 1, copy_of="a", flags=OVERWRITE)
    assert empty.content("a") == before[:-1]


def test_source_that_fails_leaves_the_old_file_and_the_scope(empty):
    empty.file_store(name="a", content=b"old")
    with empty.writing():
        with refused("EIO", "ran dry"):
            empty.file_store(name="a", size=3_000_000, fail_at=2_000_000, flags=OVERWRITE)
        assert empty.content("a") == b"old"


@pytest.mark.parametrize("chunk", [0, 1, chunk_id(7)])
def test_added_cell_and_connection_can_be_taken_back(judge, filled, chunk):
    before = filled.dump()
    had = before["placement"]["pyramidal"]["chunks"].get(chunk, 0)
    cells = {"type": "pyramidal", "chunk": chunk}
    link = {"tag": "recurrent", "pre_chunk": chunk, "post_chunk": 0}
    link |= {"pre_locs": [[had, 1, 1]], "post_locs": END}
    filled.placement_append(positions=ONE, morphologies=[0], morphology_names=["spare"], **cells)
    filled.connect_chunks(**link)
    with unchanged(filled.path):
        with refused("EINUSE"):
            filled.placement_truncate(cells=had, **cells)
        with refused("ERANGE"):
            filled.placement_truncate(cells=had + 2, **cells)
        with refused("ENOENT"):
            filled.disconnect_chunks(**{**link, "post_locs": [[0, 5, 5]]})
    filled.disconnect_chunks(**link)
    filled.placement_truncate(cells=had, **cells)
    assert_same(filled.dump(), before)
    filled.morphology_remove(name="spare")
    bsbfs("check", filled.path)
    assert_bsb_agrees(judge, filled)


def test_a_renamed_set_keeps_what_its_scope_has_yet_to_store(filled):
    def grow(cell_type, tag):
        filled.placement_append(type=cell_type, chunk=0, positions=ONE)
        filled.connect_chunks(tag=tag, pre_chunk=0, post_chunk=0, pre_locs=END, post_locs=END)

    with filled.writing():
        grow("L2-3 básket", "inhibition")
        filled.placement_rename(type="L2-3 básket", to="a")
        filled.connectivity_rename(tag="inhibition", to="b")
        grow("a", "b")
        with refused("EEXIST"):
            filled.placement_rename(type="a", to="pyramidal")
        filled.placement_rename(type="a", to="L2-3 básket")
    after = filled.dump()
    assert len(after["placement"]["L2-3 básket"]["position"]) == 259
    assert filled.connectivity_count(tag="b") == 302
    assert after["connectivity"]["b"]["pre"] == "L2-3 básket"
    bsbfs("check", filled.path)
