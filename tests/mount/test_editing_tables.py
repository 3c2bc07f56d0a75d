"""Tables and morphologies, edited and copied as people do."""

import errno
import os
import random

import numpy as np
import pandas as pd
import pytest
from shown import cat, contents, put, refused, shell, table

from support import networks
from support.process import bsbfs, run

CELLS = "placement/pyramidal/cells.csv"
BASKETS = "placement/L2-3 básket/cells.csv"
SPARE = "placement/unplaced/cells.csv"
STICK = "# a comment makes it longer than it reads back\n1 1 0 0 0 2 -1\n2 3 0 9 0 1 1\n"


def frame_of(path):
    return pd.read_csv(path, float_precision="round_trip")


@pytest.mark.parametrize("columns", [None, ["id", "x", "y", "z"], ["labels", "id"], ["id", "y"]])
def test_rows_with_an_id_may_come_in_any_order(rw, columns):
    before = contents(rw)
    frame_of(rw / CELLS).sort_values("z").to_csv(rw / CELLS, columns=columns, index=False)
    assert contents(rw) == before
    assert rw.errors() == "" and rw.stats()["commits"] == 1


@pytest.mark.parametrize("digits", [None, "%.15g", "%.3f", "%.0f"])
def test_sorted_rows_without_an_id_are_refused_while_cells_have_connections(rw, sample, digits):
    frame = frame_of(rw / BASKETS).sort_values("z").drop(columns="id")
    with refused(errno.EBUSY):
        (rw / BASKETS).write_text(frame.to_csv(index=False, float_format=digits))
    assert "another position, and no id" in rw.errors()
    assert rw.network.read_bytes() == sample.read_bytes()


def test_cells_without_an_id_stay_themselves_if_only_last_digits_change(rw):
    frame = frame_of(rw / BASKETS)[["x", "y", "z"]].assign(labels="kept")
    frame.to_csv(rw / BASKETS, index=False, float_format="%.8g")
    assert set(frame_of(rw / BASKETS)["labels"]) == {"kept"}


def test_a_new_cell_has_nothing_of_the_one_that_it_replaces(network):
    put(network, SPARE, "x,y,z,morphology,labels,gain\n1,1,1,tall,dead,7\n")
    put(network, SPARE, "x,y,z\n40,40,40\n")
    assert cat(network, SPARE).split()[1:] == [b"0,0,40.0,40.0,40.0,,,,,"]


def test_sorted_rows_without_an_id_do_not_take_each_others_labels(network):
    put(network, SPARE, "x,y,z,labels\n1,1,1,low\n9,9,9,high\n")
    put(network, SPARE, "x,y,z\n9,9,9\n1,1,1\n")
    assert [(row["x"], row["labels"]) for row in table(cat(network, SPARE))] == [
        ("9.0", ""),
        ("1.0", ""),
    ]


def test_dropping_the_id_is_not_advised_while_cells_have_connections(network):
    said = put(network, BASKETS, "id,x,y,z\n5,1,1,1\n", status=1).stderr
    assert "have connections" in said and "skip" not in said


def test_update_changes_only_the_named_values(judge, network):
    choose = random.Random(2)
    expected = table(cat(network, CELLS))
    values = {"labels": ["", "a;b"], "morphology": ["tall"], "rot_y": ["7.0"], "depth": ["0.5"]}
    for columns in (["labels"], ["morphology"], ["rot_y", "depth"], list(values)):
        text = ",".join(["id", *columns]) + "\n"
        for id in choose.sample(range(len(expected)), 30):
            changes = {name: choose.choice(values[name]) for name in columns}
            expected[id].update(changes)
            text += ",".join([str(id), *changes.values()]) + "\n"
        assert put(network, CELLS, text, "--update").stderr == ""
        assert table(cat(network, CELLS)) == expected
    cells = judge(networks.load, network)["placement"]["pyramidal"]
    assert cells["morphology"] == [row["morphology"] for row in expected]
    assert not np.isnan(cells["additional"]["axis"]).any()
    bsbfs("check", network)


@pytest.mark.parametrize(
    "path, text, flags, cause",
    [
        (CELLS, "id,labels\n774,a\n", ["--update"], "line 2: the id is 774, but the set has 774"),
        (CELLS, "id,labels\n1,a\n1,b\n", ["--update"], "line 3: the id 1 is repeated from line 2"),
        (CELLS, "x,y,z\n1,2,3\n", ["--update"], "line 2: an update needs the id"),
        (CELLS, "id,chunk\n0,1\n", ["--update"], "cannot take cell 0 out of its chunk"),
        (CELLS, "id,rot_x\n0,\n", ["--update"], "line 2: a rotation needs all"),
        (CELLS, "id,labels\n1,a\n", [], "put --update changes some of the cells"),
        ("placement/new/cells.csv", "id,labels\n", ["--update"], "nothing to update"),
        ("connectivity/silent/connections.csv", "pre,post\n", ["--update"], "only cells.csv"),
        ("files/a", "id\n", ["--skip", "id"], "no columns"),
        ("config.json", "{}", ["--skip", "id"], "no columns"),
        (SPARE, "x,y,z\n1,2,3\n", ["--skip", "note"], "no column 'note' to skip"),
        (SPARE, "x,y,z,note\n1,2,3,fine\n", [], "--skip"),
        ("config.json", "", [], "empty"),
        ("config.json", "{ }\n", [], "expected an object as storage, found none"),
        ("config.json", "\n\n[]", [], "line 3: the configuration is not a JSON object"),
        (SPARE, "", [], "empty"),
        ("morphologies/cell.asc", "(", [], "morph-tool convert file cell.asc"),
        ("morphologies/cell.H5", "x", [], "morph-tool convert file cell.h5"),
    ],
)
def test_put_names_the_cause_and_changes_nothing(network, sample, path, text, flags, cause):
    assert cause in put(network, path, text, *flags, status=1).stderr
    assert network.read_bytes() == sample.read_bytes()


def test_skipped_columns_are_left_out(network):
    put(network, SPARE, "id,x,note,y,z\n7,1,fine,2,3\n", "--skip", "note", "--skip", "id")
    assert cat(network, SPARE).splitlines()[1:] == [b"0,0,1.0,2.0,3.0,,,,,"]


@pytest.mark.parametrize("command", ["mv $N $F", "install $N $F", "tar c $N | tar x -C ${F%/*}"])
@pytest.mark.parametrize("path", ["config.json", CELLS, "morphologies/spare.swc"])
def test_tool_that_removes_first_leaves_the_file_when_the_new_one_is_bad(
    rw, sample, tmp_path, path, command
):
    name = os.path.basename(path)
    (tmp_path / name).write_text("{ 1 2 3\n")
    done = shell(command, tmp_path, env={"N": name, "F": str(rw / path)}, status=None)
    assert done.returncode != 0 and "Invalid argument" in done.stderr
    assert (rw / path).read_bytes() == cat(sample, path)
    assert rw.network.read_bytes() == sample.read_bytes()


@pytest.mark.parametrize("path", ["morphologies/new.swc", CELLS])
def test_mv_of_an_empty_file_fails_and_keeps_it(rw, tmp_path, path):
    (tmp_path / "empty").touch()
    run("mv", tmp_path / "empty", rw / path, status=1)
    assert (tmp_path / "empty").exists()


def test_archive_that_is_cut_short_replaces_nothing(rw, sample, tmp_path):
    (tmp_path / "connections.csv").write_text("pre,post\n" + "1,00002\n" * 9000)
    script = "tar cf all.tar connections.csv; head -c 20480 all.tar | tar x -C $D"
    shell(script, tmp_path, env={"D": str(rw / "connectivity/silent")}, status=2)
    rw.close()
    assert rw.losses() and rw.network.read_bytes() == sample.read_bytes()


def test_cp_makes_a_backup(rw, tmp_path):
    before = (rw / SPARE).read_bytes()
    (tmp_path / "new").write_text("x,y,z\n1,2,3\n")
    run("cp", "-b", tmp_path / "new", rw / SPARE)
    assert len(table(rw / SPARE)) == 1 and (rw / f"{SPARE}~").read_bytes() == before


def test_mv_takes_a_morphology_out(rw, tmp_path):
    run("mv", rw / "morphologies/spare.swc", tmp_path)
    assert "spare.swc" not in os.listdir(rw / "morphologies")


@pytest.mark.parametrize(
    "name, flags", [("new.swc", []), ("spare.swc", ["--local-no-set-modtime"]), ("LOUD.SWC", [])]
)
def test_rclone_copies_a_morphology(rw, tmp_path, name, flags):
    (tmp_path / "from").mkdir()
    (tmp_path / "from" / name).write_text(STICK)
    run(
        "rclone",
        "copy",
        "--config=/dev/null",
        "--retries=1",
        *flags,
        tmp_path / "from",
        rw / "morphologies",
    )
    path = rw / "morphologies" / name.replace(".SWC", ".swc")
    assert path.name in os.listdir(path.parent)
    assert path.read_text().splitlines()[1:] == STICK.splitlines()[1:]
    assert path.stat().st_size == len(path.read_bytes())


def test_partial_is_a_scratch_name(rw):
    partial = rw / "morphologies/new.swc.1a2b3c4d.partial"
    partial.write_text(STICK)
    assert partial.stat().st_size == len(STICK)
    partial.rename(rw / "morphologies/new.SWC")
    assert len(table(rw / "morphologies/new/points.csv")) == 2
