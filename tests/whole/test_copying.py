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
            put(new, kind, folder)
    after = bsb7(networks.load, new)
    for part in [*KINDS, "chunks"]:
        assert_equal(after[part], before[part])
    assert isinstance(after["morphologies"]["spare"]["meta"]["weights"], np.ndarray)
    for name in rarities.TYPES:
        assert_equal(rarities.stored_columns(new, name), rarities.stored_columns(rare, name))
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


def test_an_edit_to_an_array_counts_or_gets_a_warning(other, cells):
    for name in ("position.npy", "additional/axis.npy"):
        np.save(cells / name, np.zeros((774, 3)))
    [warning] = put(other, CELLS, cells).stderr.splitlines()
    assert "position.npy has other values than cells.csv" in warning
    for name, is_zero in [("position.npy", False), ("additional/axis.npy", True)]:
        values = np.load(io.BytesIO(bsbfs("cat", other, f"{CELLS}/{name}").stdout))
        assert (values == 0).all() == is_zero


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
        ("rm -r chunks/0", "774 rows, but the chunks have 734 cells"),
        ("rm -r chunks", "put the cells.csv alone"),
        ("sed -i s/50,/60,/ chunks/*/info.json", "chunks of 60,50,50, and the network has 50,"),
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
    done = put(target.network, "morphologies/spare.swc", "-", input=b"1 1 0 0 0 2 -1\n")
    assert "SWC cannot hold what the replaced morphology had: hillock" in done.stderr
    assert len((target / "morphologies/spare/points.csv").read_text().splitlines()) == 2


def test_connections_for_other_cells_are_refused(other, fetched):
    put("--append", other, f"{CELLS}/cells.csv", "-", input=b"x,y,z\n1,1,1\n")
    before = other.read_bytes()
    done = put(other, "connectivity", fetched / "connectivity/drive", status=1)
    assert "cells of 'pyramidal', and this network has" in done.stderr
    assert other.read_bytes() == before


def test_mv_renames_sets_and_references_follow(bsb7, mount, other, before):
    with h5py.File(other, "a") as file:
        file[CELLS].attrs["cell_type"] = "pyramidal"  # as BSB 8 has it
    rw = mount(other, "rw", "nosync")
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
    config = bsbfs("cat", other, "config.json").stdout.replace(b'"pyramidal"', b'"principal"')
    put(other, "config.json", "-", input=config.replace(b'"gappy"', b'"holes"'))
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
