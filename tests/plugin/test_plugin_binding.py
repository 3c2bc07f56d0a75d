"""The binding, without the plugin."""

import gc
import pickle
import tracemalloc

import numpy as np
import pytest
from hosting import bsbstore
from numpy.testing import assert_equal

from support import networks

pytestmark = pytest.mark.usefixtures("binding_host")


def test_reads_what_bsb_loads(network):
    expected = networks.load(network)
    net = bsbstore.Network(network, read_only=True)
    assert net.cell_types() == sorted(expected["placement"])
    assert net.chunk_size() == (50, 50, 50)
    cells, theirs = net.cells("pyramidal"), expected["placement"]["pyramidal"]
    assert_equal(cells.positions(), theirs["position"])
    assert_equal(cells.rotations(), theirs["rotation"])
    assert_equal(
        {key: cells.additional(key) for key in cells.additional_keys()}, theirs["additional"]
    )
    names, labelsets = cells.morphology_names(), cells.labelsets()
    assert [names[index] for index in cells.morphologies()] == theirs["morphology"]
    assert [sorted(labelsets[key]) for key in cells.labels()] == theirs["labels"]
    assert cells.cells_per_chunk() == theirs["chunks"]
    assert net.connection_tags() == sorted(expected["connectivity"])
    for tag, links in expected["connectivity"].items():
        assert net.connections(tag).types() == (links["pre"], links["post"])
        assert_equal(net.connections(tag).read(), (links["pre_locs"], links["post_locs"]))
    for name, shape in expected["morphologies"].items():
        assert_equal(net.morphologies.load(name).points[:, :3], shape["points"])
        assert_equal(net.morphologies.meta(name), shape["meta"])
    assert net.files.read("blob.bin") == expected["files"]["blob.bin"][0]


def test_takes_lists_strided_arrays_and_whole_floats(tmp_path):
    net = bsbstore.Network(tmp_path / "é.hdf5", sync=False)
    net.create(chunk_size=10)
    cells, links = net.cells("a"), net.connections("a_to_a")
    strided = np.arange(24, dtype=">f4").reshape(3, 8).T[::2]
    cells.create()
    cells.append((-1, 0, 2), strided)
    cells.append(0, [[1, 2, 3]])
    cells.append(0, [])
    links.create("a", "a")
    links.connect([[0, -1, -1]], np.array([[4.0, -1, -1]]))
    assert_equal(cells.positions(), np.vstack([[1, 2, 3], strided]))
    assert_equal(links.read(), ([[0, -1, -1]], [[4, -1, -1]]))
    assert [bsbstore.chunk_coordinates(id) for id in cells.chunks()] == [(0, 0, 0), (-1, 0, 2)]


def test_arrays_are_not_copied_on_the_way(network):
    net = bsbstore.Network(network, sync=False)
    links = net.connections("silent")
    rows = np.zeros((200_000, 3), np.int64)
    positions = np.zeros((200_000, 3))
    tracemalloc.start()
    links.connect(rows, rows)
    net.cells("unplaced").append(0, positions)
    writing = tracemalloc.get_traced_memory()[1]
    links.read()
    reading = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert writing < 0.05 * rows.nbytes
    assert 2 * rows.nbytes <= reading < 2.05 * rows.nbytes


def test_an_array_outlives_its_result_and_its_network(network):
    with bsbstore.Network(network) as net:
        expected = net.morphologies.load("tall").points.copy()
        column = net.morphologies.load("tall").points[:, 3]
        gc.collect()
        for _ in range(50):
            net.morphologies.load("tall").points[:] = 0
    del net
    gc.collect()
    assert_equal(column, expected[:, 3])


def test_renames_and_removes(network):
    net = bsbstore.Network(network, sync=False)
    net.morphologies.rename("spare", "other")
    net.files.rename("notes.txt", "moved.txt")
    net.connections("silent").remove()
    net.cells("unplaced").remove()
    loaded = networks.load(network)
    assert sorted(loaded["morphologies"]) == ["other", "short", "tall"]
    assert loaded["files"]["moved.txt"][0] == "naïve text\n"
    assert "silent" not in loaded["connectivity"] and "unplaced" not in loaded["placement"]


ONE = [[0, -1, -1]]
REFUSALS = [
    ("net.cells('nope').count()", "NotFoundError", "nope"),
    ("net.cells('pyramidal').create()", "ExistsError", "pyramidal"),
    ("net.cells('pyramidal').clear()", "InUseError", "connect"),
    ("net.cells('pyramidal', labels=['deep']).clear(force=True)", "InvalidError", "whole chunks"),
    ("net.cells('pyramidal\\0tail').remove(force=True)", "InvalidError", "NUL"),
    ("net.cells('x' * 2000).create()", "Error", "1024|1,024"),
    ("cells.append(0, [1, 2, 3])", "InvalidError", r"\(N, 3\), not \(3,\)"),
    ("cells.append(0, np.zeros((3, 2)))", "InvalidError", r"not \(3, 2\)"),
    ("cells.append(0, np.zeros((3, 0)))", "InvalidError", r"not \(3, 0\)"),
    ("cells.append(0, ONE, rotations=ONE * 2)", "InvalidError", "2 rows of rotations"),
    ("cells.append(0, ONE, additional={'k': np.zeros([1] * 10)})", "LimitError", "axes"),
    ("cells.append(0, ONE, chunk_size=7)", "InvalidError", "chunk size"),
    ("cells.append(0, ONE, chunk_size=[50, 50])", "InvalidError", "1 or 3"),
    ("cells.append(0, entities=-1)", "InvalidError", "-1 entities"),
    ("cells.append((0, 0, 40000), ONE)", "RangeError", "40000"),
    ("cells.append((0, 0.5, 0), ONE)", "InvalidError", "whole"),
    ("cells.append((0, 0), ONE)", "InvalidError", "3 coordinates"),
    ("cells.append(-1, ONE)", "RangeError", "-1"),
    ("cells.label(['a'], [774])", "RangeError", "774"),
    ("cells.label(['a'], [True])", "InvalidError", "mask"),
    ("links.connect(ONE, [[774, -1, -1]])", "RangeError", "774"),
    ("links.connect(ONE, [[np.nan, -1, -1]])", "InvalidError", "whole"),
    ("links.connect(ONE, [[2**70, -1, -1]])", "InvalidError", "whole"),
    ("links.connect(ONE, np.full((1, 3), 2**64 - 1, np.uint64))", "InvalidError", "whole"),
    ("links.connect(ONE, ONE * 2)", "InvalidError", "do not match"),
    ("links.select(direction='in')", "InvalidError", "out, inc"),
    ("net.morphologies.remove('tall')", "InUseError", "tall"),
    ("net.files.store(b'', 'a/b')", "InvalidError", "slash"),
    ("net.create()", "ExistsError", "exists"),
    (
        "bsbstore.Network(net.path, read_only=True).files.remove('imported')",
        "ReadOnlyError",
        "only",
    ),
    ("bsbstore.Network(net.path + '.not').cell_types()", "NoFileError", r"\.not"),
    ("bsbstore.Network(__file__).recognize()", "NotANetworkError", "HDF5"),
    ("bsbstore.Network(net.path, timeout=-1)", "InvalidError", "timeout"),
    ("net.close() or cells.count()", "InvalidError", "closed"),
]


@pytest.mark.parametrize(("code", "error", "cause"), REFUSALS, ids=[row[0] for row in REFUSALS])
def test_bad_input_names_its_cause_and_changes_nothing(network, code, error, cause):
    before = network.read_bytes()
    net = bsbstore.Network(network)
    names = {"net": net, "cells": net.cells("pyramidal"), "links": net.connections("recurrent")}
    with pytest.raises(getattr(bsbstore, error), match=cause) as caught:
        eval(code, globals(), names)
    assert network.read_bytes() == before
    # BSB sends the exception of a job to rank 0.
    assert repr(pickle.loads(pickle.dumps(caught.value))) == repr(caught.value)


def test_one_label_is_not_taken_for_its_letters(network):
    with pytest.raises(TypeError, match="list of names"):
        bsbstore.Network(network).cells("pyramidal").label("deep", [0])


def test_every_status_and_warning_of_the_library_has_a_class():
    from bsbstore import _library, errors

    def values(enum):
        return set(_library.ffi.typeof(enum).elements)

    # A wait is interrupted only by an exception, which is raised in its own right.
    assert values("bsb_status") - set(errors.ERRORS) == {0, _library.lib.BSB_EINTR}
    assert values("bsb_warning") == set(errors.WARNINGS)
    assert values("bsb_counter") == set(range(len(bsbstore.Counters._fields)))


def test_one_cells_synapses_and_their_places(network):
    expected = networks.load(network)["connectivity"]
    net = bsbstore.Network(network, read_only=True)
    for cell in (0, 41, 42, 773):
        for found, own, tags in [
            (net.inputs("pyramidal", cell), "post", ["inhibition", "recurrent"]),
            (net.outputs("pyramidal", cell), "pre", ["recurrent", "silent"]),
        ]:
            assert list(found) == tags
            for tag, synapses in found.items():
                links = expected[tag]
                rows = np.hstack([links["pre_locs"], links["post_locs"]])
                rows = rows[links[f"{own}_locs"][:, 0] == cell].tolist()
                assert sorted(np.hstack([synapses.pre, synapses.post]).tolist()) == sorted(rows)
                assert synapses.partner_type == links["pre" if own == "post" else "post"]
                assert_equal(synapses.xyz, net.points("pyramidal", getattr(synapses, own)))
    somata = net.points("pyramidal", [[5, -1, -1], [774, -1, -1]])
    assert_equal(somata, [net.cells("pyramidal").positions()[5], [np.nan] * 3])
    for cell in (-1, 774):
        with pytest.raises(bsbstore.RangeError):
            net.inputs("pyramidal", cell)


def test_a_cells_synapses_follow_writes_in_a_scope(network):
    net = bsbstore.Network(network, sync=False)
    with net.write_scope():
        before = net.inputs("pyramidal", 50)["recurrent"]
        net.connections("recurrent").connect([[1, 0, 0]], [[50, -1, -1]])
        net.cells("pyramidal").append(0, [[1, 2, 3]])
        after = net.inputs("pyramidal", 51)["recurrent"]
        assert len(after.pre) == len(before.pre) + 1
        assert net.cells("pyramidal").positions()[51].tolist() in after.xyz.tolist()
        assert_equal(net.points("pyramidal", [[40, -1, -1]]), [[1, 2, 3]])
