"""Sets and morphologies go from one network to another with nothing lost, and can be renamed."""

import io
import json
import os
import shutil

import h5py
import numpy as np
import pytest
import rarities
from numpy.testing import assert_equal

from support import networks
from support.process import bsbfs, run

KINDS = ["morphologies", "placement", "connectivity"]
CELLS = "placement/pyramidal"


@pytest.fixture(scope="module")
def fetched(rare, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fetched")
    for kind in KINDS:
        bsbfs("get", rare, kind, folder)
    return folder


@pytest.fixture
def cells(fetched, tmp_path):
    """The directory of a placement set, to edit."""
    return shutil.copytree(fetched / CELLS, tmp_path / "pyramidal")


def put(*words, **options):
    return bsbfs("put", "-o", "nosync", *words, **options)


def diff(a, b):
    return bsbfs("diff", a, b, status=None).stdout.decode().splitlines()


def edit(path, change):
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))


def test_put_takes_all_that_get_wrote(bsb7, rare, before, fetched, tmp_path):
    new = tmp_path / "new.hdf5"
    bsbfs("create", new)
    for kind in KINDS:
        for folder in (path for path in (fetched / kind).iterdir() if path.is_dir()):
            put(new, kind, folder, *["--force"] * (folder.name == "gappy"))
    after = bsb7(networks.load, new)
    gap = after["placement"]["gappy"]["additional"]
    assert_equal(gap["w"], [np.nan, np.nan, np.inf, np.nan])
    gap["w"] = gap["w"][:-1]
    for part in [*KINDS, "chunks"]:
        assert_equal(after[part], before[part])
    assert isinstance(after["morphologies"]["spare"]["meta"]["weights"], np.ndarray)
    for name in rarities.TYPES:
        copied, original = (rarities.stored_columns(path, name) for path in (new, rare))
        filled_in = {"2/additional/w": [np.nan]} if name == "gappy" else {}
        assert_equal(copied, ({**original[0], **filled_in}, original[1]))
    assert all(line.startswith(("files/", "config.json")) for line in diff(rare, new))
    bsbfs("check", new)


def test_a_set_is_replaced_and_keeps_its_connections(rare, other, cells):
    put(other, f"{CELLS}/cells.csv", "--update", "-", input=b"id,labels,extra\n1,new,2\n")
    assert put(other, CELLS, cells).stderr == ""
    assert diff(rare, other) == []


def test_an_edit_to_a_table_counts(rare, other, fetched, cells, tmp_path):
    edit(cells / "cells.csv", lambda lines: [line.rsplit(",", 1)[0] + "\n" for line in lines])
    edit(cells / "cells.csv", lambda lines: [*lines[:3], lines[3][:-1] + "new\n", *lines[4:]])
    links = shutil.copytree(fetched / "connectivity/drive", tmp_path / "drive", symlinks=True)
    edit(links / "connections.csv", lambda lines: lines[:-1])
    assert put(other, CELLS, cells).stderr + put(other, "connectivity", links).stderr == ""
    assert [line for line in diff(rare, other) if not line.startswith(" ")] == [
        f"{CELLS}: labels: 1 of 774 cells differs",
        f"{CELLS}: additional/depth: only in {rare}",
        "connectivity/drive: connections: 60 -> 59",
        f"connectivity/drive: connections: 1 only in {rare}",
    ]


def shown(network, path):
    return np.load(io.BytesIO(bsbfs("cat", network, path).stdout))


@pytest.mark.parametrize(
    "name", ["position.npy", "rotation.npy", "additional/depth.npy", "additional/axis.npy"]
)
def test_an_edit_to_an_array_counts(other, cells, name):
    edited = np.load(cells / name)
    edited[3] = edited[4]
    np.save(cells / name, edited)
    np.save(cells / "additional/new.npy", np.arange(774.0))
    assert put(other, CELLS, cells).stderr == ""
    assert_equal(shown(other, f"{CELLS}/{name}"), edited)
    assert_equal(shown(other, f"{CELLS}/additional/new.npy"), np.arange(774.0))


def test_an_edit_to_the_locations_counts(other, fetched, tmp_path):
    links = shutil.copytree(fetched / "connectivity/drive", tmp_path / "drive", symlinks=True)
    edited = np.load(links / "post_locs.npy") * [1, 1, 0]
    np.save(links / "post_locs.npy", edited)
    put(other, "connectivity", links)
    assert_equal(shown(other, "connectivity/drive/post_locs.npy"), edited)


@pytest.mark.parametrize("keeps_times", [True, False])
def test_an_array_and_a_table_that_may_both_be_edited_must_agree(rare, other, cells, keeps_times):
    np.save(cells / "rotation.npy", np.zeros((774, 3)))
    if keeps_times:
        edit(cells / "cells.csv", lambda lines: lines)
    else:
        run("cp", "-r", cells, cells := cells.with_name("copy"))
    assert "rotation.npy and cells.csv differ" in put(other, CELLS, cells, status=1).stderr
    assert other.read_bytes() == rare.read_bytes()


@pytest.mark.parametrize(
    "folder, name",
    [("morphologies/spare", "data.npy"), ("connectivity/drive", "pre_xyz.npy")],
)
def test_an_edit_to_an_array_that_is_never_stored_is_refused(
    other, fetched, tmp_path, folder, name
):
    copy = shutil.copytree(fetched / folder, tmp_path / "copy", symlinks=True)
    np.save(copy / name, np.load(copy / name) + 1)
    assert f"{name} has been edited" in put(other, folder, copy, status=1).stderr


def test_rows_can_go_if_the_table_shows_all(other, fetched, tmp_path):
    folder = shutil.copytree(fetched / "placement/L2-3 básket", tmp_path / "basket")
    edit(folder / "cells.csv", lambda lines: [lines[0], *lines[2:]])
    put(other, "placement/fewer", folder, "--skip", "id")
    assert json.loads(bsbfs("cat", other, "placement/fewer/info.json").stdout)["cells"] == 256


@pytest.mark.parametrize(
    "script, message",
    [
        ("sed -i '$d' cells.csv", "'axis', which the CSV does not show, would be lost"),
        ("sed -i '9s/,[ts][a-z]*,/,golgi,/' cells.csv", "cells.csv: line 9: there is no morph"),
        ("truncate -s -8 additional/axis.npy", "axis.npy is cut short"),
        ("echo text > rotation.npy", "not a .npy file"),
        ("sed -i /^0,/d chunks.csv", "774 rows, but the chunks have 734 cells"),
        ("rm chunks.csv", "put the cells.csv alone"),
        ("sed -i s/50,/60,/ info.json", "chunks of 60,50,50, and the network has 50,"),
    ],
)
def test_a_bad_directory_changes_nothing(rare, other, cells, script, message):
    run("sh", "-c", script, cwd=cells)
    assert message in put(other, "placement/new", cells, status=1).stderr
    assert other.read_bytes() == rare.read_bytes()


@pytest.mark.parametrize(
    "path, folder, message",
    [
        (CELLS, "placement/gappy", "have connections"),
        ("connectivity/recurrent", "connectivity/drive", "joins 'pyramidal' to 'pyramidal'"),
        ("connectivity/new", "placement/gappy", "has no connections.csv"),
        ("morphologies/tall", "morphologies/spare", "have the morphology"),
        (f"{CELLS}/cells.csv", CELLS, "is a directory"),
    ],
)
def test_a_wrong_target_stays(rare, other, fetched, path, folder, message):
    assert message in put(other, path, fetched / folder, status=1).stderr
    assert other.read_bytes() == rare.read_bytes()


def test_get_leaves_no_link_dangling(rare, fetched, tmp_path):
    bsbfs("get", rare, "connectivity/drive", tmp_path)
    assert not any(path.is_symlink() for path in tmp_path.rglob("*"))
    assert (fetched / "connectivity/drive/pre").resolve() == fetched / "placement/afferent"


def test_cp_copies_a_morphology_between_mounts(bsb7, mount, rare, before, tmp_path):
    bsbfs("create", tmp_path / "new.hdf5")
    source, target = mount(rare), mount(tmp_path / "new.hdf5", "rw", "nosync")
    folder = target / "morphologies"
    run("cp", "-r", source / "morphologies/spare", source / "morphologies/short", folder)
    run("cp", "-a", source / "morphologies/tall", folder)
    assert sorted(os.listdir(folder / "spare")) == sorted(os.listdir(source / "morphologies/spare"))
    assert "meta.stored" not in os.listdir(folder / "tall")
    with pytest.raises(PermissionError):
        (folder / "tall/data.npy").write_bytes(b"lost")
    # An edit keeps what strict JSON cannot show.
    run("sed", "-i", "s/lab/us/", folder / "spare/meta.json")
    expected = {**before["morphologies"]}
    expected["spare"] = {**expected["spare"], "meta": {**expected["spare"]["meta"], "by": "us"}}
    after = bsb7(networks.load, target.network)["morphologies"]
    assert_equal(after, expected)
    assert isinstance(after["spare"]["meta"]["weights"], np.ndarray)


def test_own_swc_keeps_a_morphology_and_another_names_what_is_lost(mount, rare, tmp_path):
    bsbfs("create", tmp_path / "new.hdf5")
    source, target = mount(rare), mount(tmp_path / "new.hdf5", "rw", "nosync")
    run("cp", "-r", *sorted((source / "morphologies").iterdir()), target / "morphologies")
    assert not [line for line in diff(rare, target.network) if line.startswith("morphologies")]
    assert (target / ".bsbfs/errors.log").read_text() == ""
    run("sed", "-i", "s/,soma,/,hillock,/", target / "morphologies/spare/points.csv")
    (swc := tmp_path / "spare.swc").write_text("1 1 0 0 0 2 -1\n")
    done = put(target.network, "morphologies/spare.swc", swc, status=1)
    assert "SWC cannot hold what the morphology has (hillock)" in done.stderr
    put(target.network, "morphologies/spare.swc", swc, "--replace")
    assert len((target / "morphologies/spare/points.csv").read_text().splitlines()) == 2


def test_connections_for_other_cells_are_refused(other, fetched):
    put("--append", other, f"{CELLS}/cells.csv", "-", input=b"x,y,z,morphology\n1,1,1,tall\n")
    before = other.read_bytes()
    done = put(other, "connectivity", fetched / "connectivity/drive", status=1)
    assert "cells of 'pyramidal', and this network has" in done.stderr
    assert other.read_bytes() == before


def test_mv_renames_sets_and_references_follow(bsb7, mount, other, before):
    with h5py.File(other, "a") as file:
        file[CELLS].attrs["cell_type"] = "pyramidal"  # as BSB 8 has it
    rw = mount(other, "rw", "nosync")
    assert "not permitted" in run("mv", rw / CELLS, rw / "placement/principal", status=1).stderr
    config = json.loads((rw / "config.json").read_text())
    config["cell_types"] |= dict.fromkeys(["principal", "holes"], config["cell_types"]["gappy"])
    (rw / "config.json").write_text(json.dumps(config))
    run("mv", rw / CELLS, rw / "placement/principal")
    assert "the configuration still has the old name 'pyramidal'" in rw.errors()
    assert not (rw / CELLS).exists() and (rw / "connectivity/drive/post/cells.csv").exists()
    for source, target in [
        ("placement/gappy", "placement/unplaced"),
        ("placement/gappy", "files/x"),
    ]:
        with pytest.raises(OSError):
            (rw / source).rename(rw / target)
    rw.close()
    assert bsbfs("mv", other, "connectivity/recurrent", "connectivity/loop").stderr == ""
    assert "old name 'gappy'" in bsbfs("mv", other, "placement/gappy", "holes").stderr
    assert "already" in bsbfs("mv", other, "connectivity/loop", "drive", status=1).stderr
    del config["cell_types"]["pyramidal"], config["cell_types"]["gappy"]
    put(other, "config.json", "-", input=json.dumps(config).encode())
    bsbfs("check", other)
    after = bsb7(networks.load, other)
    names = {"pyramidal": "principal", "gappy": "holes", "recurrent": "loop"}
    for kind in ("placement", "connectivity"):
        assert sorted(after[kind]) == sorted(names.get(name, name) for name in before[kind])
        for name, old in before[kind].items():
            ends = {end: names.get(old[end], old[end]) for end in ("pre", "post") if end in old}
            assert_equal(after[kind][names.get(name, name)], {**old, **ends})
    with h5py.File(other) as file:
        assert file["placement/principal"].attrs["cell_type"] == "principal"
