"""cells/TYPE/ID and the places of synapses, against BSB's rotate and translate."""

import errno
import os
from collections import Counter

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shown import cat, column, locked, put, refused, strict_json, table, text_of

from support.anatomy import TAG, locate
from support.process import bsbfs

# BSB keeps the points in float32.
CLOSE = {"rtol": 0, "atol": 1e-4}
PLACES = ["pre_branch", "pre_point", "post_branch", "post_point"]
CELLS = [
    *[("pyramidal", id) for id in (0, 39, 40, 295, 296, 739, 773)],
    *[("turned", id) for id in (1, 2, 256, 299)],
    ("L2-3 básket", 256),
    ("afferent", 0),
    ("afferent", 4),
]


@pytest.mark.parametrize("end", ["pre", "post"])
def test_synapses_lie_where_bsb_has_them(awkward_tree, answers, end):
    for tag, links in answers["connectivity"].items():
        xyz = np.load(awkward_tree / "connectivity" / tag / f"{end}_xyz.npy")
        assert (xyz.dtype, xyz.shape) == (np.float64, links[f"{end}_locs"].shape)
        assert_allclose(xyz, locate(answers, links[end], links[f"{end}_locs"]), **CLOSE)
        assert tag != TAG or 0.1 < np.isnan(xyz).mean() < 0.9


def synapses_of(answers, cell_type, id, own, other):
    """Rows of set, partner type, partner, the four places and xyz."""
    rows = []
    for tag, links in answers["connectivity"].items():
        mine = links[f"{own}_locs"][:, 0] == id if links[own] == cell_type else []
        xyz = locate(answers, links[own], links[f"{own}_locs"][mine])
        places = np.hstack([links["pre_locs"][mine, 1:], links["post_locs"][mine, 1:]]).tolist()
        cells = answers["placement"][links[other]]["count"]
        for partner, place, point in zip(links[f"{other}_locs"][mine, 0], places, xyz, strict=True):
            shown = str(partner) if 0 <= partner < cells else ""
            rows.append(((tag, links[other], shown, *map(str, place)), point))
    return sorted(rows, key=lambda row: row[0])


@pytest.mark.parametrize("cell_type, id", CELLS)
def test_a_cell_has_bsbs_connections(awkward_tree, answers, cell_type, id):
    folder = awkward_tree / "cells" / cell_type / str(id)
    partners = Counter()
    for name, direction, own, other in [
        ("inputs", "in", "post", "pre"),
        ("outputs", "out", "pre", "post"),
    ]:
        headings = ["set", f"{other}_type", other, *PLACES]
        heading = ",".join(headings) + ",x,y,z,labels\n"
        assert (folder / f"{name}.csv").read_text().startswith(heading)
        rows = sorted(
            table(folder / f"{name}.csv"), key=lambda row: [text_of(row[key]) for key in headings]
        )
        expected = synapses_of(answers, cell_type, id, own, other)
        found = [tuple(text_of(row[key]) for key in headings) for row in rows]
        assert found == [fields for fields, _ in expected]
        xyz = np.reshape([point for _, point in expected], (-1, 3))
        assert_allclose(column(rows, *"xyz"), xyz, **CLOSE)
        assert strict_json(folder / "info.json")[name] == len(rows)
        partners.update((direction, *fields[:3]) for fields in found)
    rows = table(folder / "partners.csv")
    assert sorted(tuple(map(text_of, row.values())) for row in rows) == sorted(
        (*key, str(count)) for key, count in partners.items()
    )
    assert not rows or list(rows[0]) == ["direction", "set", "type", "id", "synapses"]


@pytest.mark.parametrize("cell_type, id", CELLS)
def test_a_cell_has_its_row_and_its_morphology(awkward_tree, answers, cell_type, id):
    folder = awkward_tree / "cells" / cell_type / str(id)
    row = table(awkward_tree / "placement" / cell_type / "cells.csv")[id]
    info = strict_json(folder / "info.json")
    assert list(info) == [*row, "inputs", "outputs"]
    assert info.pop("labels") == answers["placement"][cell_type]["labels"][id]
    assert info.pop("morphology") == (row["morphology"] or None)
    assert all(info[key] == (float(row[key]) if row[key] else None) for key in info.keys() & row)
    assert ("morphology.swc" in os.listdir(folder)) == (cell_type in answers["placed"])
    if cell_type in answers["placed"]:
        root, *children = answers["placed"][cell_type][id]
        samples = np.loadtxt(folder / "morphology.swc")
        unplaced = np.loadtxt(awkward_tree / f"morphologies/{row['morphology']}.swc")
        assert_allclose(samples[:, 2:5], np.vstack([root, *(c[1:] for c in children)]), **CLOSE)
        assert_array_equal(samples[:, [0, 1, 5, 6]], unplaced[:, [0, 1, 5, 6]])


def test_cells_are_found_by_their_id_alone(awkward_tree):
    cells = awkward_tree / "cells"
    assert os.listdir(cells) == os.listdir(awkward_tree / "placement")
    assert os.listdir(cells / "turned") == ["README.txt"]
    assert "0 to 299." in (cells / "turned/README.txt").read_text()
    assert "no cells" in (cells / "unplaced/README.txt").read_text()
    for name in ["300", "-1", "+1", "01", "1.0", " 1", "1 ", "0x1", "٣", "9" * 30, "../unplaced/0"]:
        with refused(errno.ENOENT):
            os.stat(cells / "turned" / name)
    with refused(errno.ENOENT):
        os.stat(cells / "afferent/0/morphology.swc")
    assert awkward_tree.errors() == ""


def test_a_cell_needs_only_its_own_chunk(sample, network, tmp_path):
    with h5py.File(network, "a") as file:
        for direction in ("inc", "out"):
            del file[f"connectivity/recurrent/{direction}/1/local_locs"]
        file["placement/pyramidal/1/morphology"][:] = 99
    for path, name in (sample, "sound"), (network, "damaged"):
        bsbfs("get", path, "cells/pyramidal/39", tmp_path / name)
    for file in (tmp_path / "sound").iterdir():
        assert file.read_bytes() == (tmp_path / "damaged" / file.name).read_bytes()
    bsbfs("cat", network, "cells/pyramidal/40/inputs.csv", status=1)


def test_places_follow_cells_and_morphologies(rw):
    """An open file must go stale as well, though its own set has not changed."""
    links = rw / "connectivity/recurrent"
    before = np.load(links / "post_xyz.npy")
    cells = np.load(links / "post_locs.npy")[:, 0]
    put(rw.network, "placement/pyramidal/cells.csv", "id,rot_x\n700,33\n", "--update")
    turned = np.load(links / "post_xyz.npy")
    assert set(cells[(turned != before).any(axis=1)]) == {700}
    inputs = [row for row in table(rw / "cells/pyramidal/700/inputs.csv") if row["set"][0] == "r"]
    assert sorted(column(inputs, *"xyz").tolist()) == sorted(turned[cells == 700].tolist())
    with open(links / "pre_xyz.npy", "rb") as file:
        with locked(rw.network), h5py.File(rw.network, "a", locking=False) as stored:
            del stored["morphologies/short"]
            stored.copy("morphologies/tall", "morphologies/short")
        with refused(errno.ESTALE):
            file.read()


def test_cells_without_a_rotation_or_with_a_removed_morphology(network):
    with h5py.File(network, "a") as file:
        file["placement/pyramidal/0/rotation"].resize(0, axis=0)
        del file["morphologies/short"]
    rows = table(cat(network, "placement/pyramidal/cells.csv"))[:40]
    tall, short = (next(r for r in rows if r["morphology"] == name) for name in ("tall", "short"))
    swc = cat(network, f"cells/pyramidal/{tall['id']}/morphology.swc").splitlines()
    unplaced = np.loadtxt(cat(network, "morphologies/tall.swc").splitlines())
    assert_array_equal(np.loadtxt(swc)[:, 2:5], unplaced[:, 2:5] + column([tall], *"xyz"))
    folder = f"cells/pyramidal/{short['id']}"
    assert b"morphology.swc" not in bsbfs("ls", network, folder).stdout
    assert {row["x"] for row in table(cat(network, f"{folder}/inputs.csv"))} == {""}
    assert b"<svg" in cat(network, f"{folder}/plot.svg")


def test_keys_keep_clear_of_the_cells_own_names(network):
    put(network, "placement/new/cells.csv", "x,y,z,inputs,additional/x\n1,2,3,4,5\n")
    bsbfs("get", network, "cells/new/0/info.json", network.with_name("info.json"))
    info = strict_json(network.with_name("info.json"))
    assert [info[key] for key in ("x", "additional/x", "inputs", "additional/inputs")] == [
        1,
        5,
        0,
        4,
    ]
