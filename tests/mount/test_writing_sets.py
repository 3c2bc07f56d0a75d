"""Placement and connectivity sets on a writable mount."""

import errno
import json
import os
import signal
import sys

import numpy as np
import pandas as pd
import pytest
from shown import VIM, assert_network, cat, contents, put, refused, shell, table

from support import networks
from support.process import bsbfs, run, wait_until

CELLS = "placement/pyramidal/cells.csv"
LINKS = "connectivity/silent/connections.csv"


def pairs(network):
    return [(int(row["pre"]), int(row["post"])) for row in table(cat(network, LINKS))]


def summary(path):
    from bsb import from_storage

    network = from_storage(str(path))
    cells = network.get_placement_set("cell")
    pre, post = network.get_connectivity_set("cell_to_cell").load_connections().all()
    return (
        cells.load_positions().tolist(),
        cells.load_morphologies().names,
        pre.tolist(),
        post.tolist(),
    )


def test_network_built_from_nothing_loads_in_bsb(judge, mount, tmp_path):
    network = tmp_path / "network.hdf5"
    config = {
        "storage": {"engine": "hdf5", "root": "network.hdf5"},
        "network": {"x": 100, "y": 100, "z": 100, "chunk_size": 40},
        "partitions": {},
        "cell_types": {"cell": {"spatial": {"radius": 1, "count": 2}}},
        "placement": {},
        "connectivity": {},
    }
    (tmp_path / "model.json").write_text(json.dumps(config))
    (tmp_path / "stick.swc").write_text("1 1 0 0 0 1 -1\n2 3 0 5 0 1 1\n")
    (tmp_path / "cells.csv").write_text("x,y,z,morphology\n50,1,1,stick\n1,2,3,stick\n")
    bsbfs("create", network)
    mounted = mount(network, "rw")
    script = """
        cp model.json $M/config.json
        cp stick.swc $M/morphologies/
        mkdir $M/placement/cell $M/connectivity/cell_to_cell
        cat cells.csv >> $M/placement/cell/cells.csv
        echo 0,0,1,1,0,0 >> $M/connectivity/cell_to_cell/connections.csv
    """
    shell(script, tmp_path, env={"M": str(mounted)})
    assert mounted.errors() == ""
    assert [row["chunk"] for row in table(mounted / "placement/cell/chunks.csv")] == ["0", "1"]
    bsbfs("check", network)
    assert judge(summary, network) == ([[1, 2, 3], [50, 1, 1]], ["stick"], [[0, 0, 1]], [[1, 0, 0]])


def test_copying_the_csv_files_reproduces_a_network(bsb7, tree, mount, tmp_path):
    bsbfs("create", tmp_path / "copy.hdf5")
    copy = mount(tmp_path / "copy.hdf5", "rw", "nosync")
    run("cp", tree / "config.json", copy)
    for kind, name in [
        ("morphologies", "points.csv"),
        ("placement", "cells.csv"),
        ("connectivity", "connections.csv"),
    ]:
        for path in (tree / kind).glob(f"*/{name}"):
            if kind == "connectivity":
                info = json.loads(path.with_name("info.json").read_text())
                bsbfs("add-set", copy.network, info["tag"], info["pre"], info["post"])
            (copy / kind / path.parent.name).mkdir(exist_ok=True)
            run("cp", path, copy / kind / path.parent.name)
        for path, content in contents(tree / kind).items():
            if path.endswith((".csv", ".swc", "position.npy", "rotation.npy", "locs.npy")):
                assert (copy / kind / path).read_bytes() == content, path
    assert_network(copy, bsb7(networks.load, copy.network))


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/,deep,/,buried,/ $F",
        "sed s/,deep,/,buried,/ $F > new; cp new $F",
        "sed s/,deep,/,buried,/ $F > new; rsync -a new $F",
        "sed s/,deep,/,buried,/ $F > new; cat new > $F",
        "sed s/,deep,/,buried,/ $F > new; mv new $F",
        "sed s/,deep,/,buried,/ $F > new; install new $F",
        "sed s/,deep,/,buried,/ $F > cells.csv; tar c cells.csv | tar x -C ${F%/*}",
        "sed s/,deep,/,buried,/ $F > new; { head -n 1 new; tail -n +2 new | sort -r; } | cat > $F",
        f"{VIM} -c %s/,deep,/,buried,/ -c wq $F",
        f"{VIM} -c 'set backupcopy=no' -c %s/,deep,/,buried,/ -c wq $F",
    ],
)
def test_relabelling_keeps_connections_and_hidden_data(bsb7, rw, tmp_path, command):
    expected = {
        path: content.replace(b",deep,", b",buried,") if path.endswith("cells.csv") else content
        for path, content in contents(rw).items()
    }
    shell(command, tmp_path, env={"F": str(rw / CELLS)})
    found = contents(rw)
    assert found.keys() == expected.keys()
    assert {path for path in found if found[path] != expected[path]} == {
        "neuroglancer/cells/properties/info",
        "placement/pyramidal/info.json",
        "placement/pyramidal/cells.parquet",
        "sonata/node_sets.json",
        "summary/labels.csv",
        "summary/report.html",
        "summary/summary.txt",
    }
    assert rw.stats()["commits"] == 1
    assert bsb7(networks.load, rw.network)["placement"]["pyramidal"]["labels"][3] == ["buried"]


def test_pandas_adds_a_column_and_moves_cells(judge, rw, loaded):
    frame = pd.read_csv(rw / CELLS, float_precision="round_trip")
    frame["score"] = frame["id"] / 2
    frame["x"] += 0.001
    frame.to_csv(rw / CELLS)
    now = judge(networks.load, rw.network)
    assert_network(rw, now)
    cells, before = now["placement"]["pyramidal"], loaded["placement"]["pyramidal"]
    assert np.array_equal(cells["additional"]["score"], np.arange(774) / 2)
    assert np.array_equal(cells["additional"]["axis"], before["additional"]["axis"])
    assert np.array_equal(cells["position"], before["position"] + [0.001, 0, 0])


def test_appended_cells_shift_later_ids_and_connections_follow(bsb7, rw, loaded):
    shell("echo 'x,y,z\n1,1,1' >> 'placement/L2-3 básket/cells.csv'", rw)
    before = loaded["connectivity"]["inhibition"]["pre_locs"][:, 0]
    now = bsb7(networks.load, rw.network)
    assert np.array_equal(
        now["connectivity"]["inhibition"]["pre_locs"][:, 0], before + (before >= 13)
    )
    assert now["placement"]["L2-3 básket"]["position"][13].tolist() == [1, 1, 1]


def test_replacing_cells_is_busy_while_ids_would_lose_something(rw):
    with refused(errno.EBUSY):
        (rw / "placement/L2-3 básket/cells.csv").write_text("x,y,z\n1,2,3\n")
    bsbfs("rm", rw.network, "connectivity/inhibition")
    bsbfs("rm", rw.network, "connectivity/recurrent")
    (rw / "placement/L2-3 básket/cells.csv").write_text("x,y,z\n1,2,3\n")
    assert len(table(rw / "placement/L2-3 básket/cells.csv")) == 1
    with refused(errno.EBUSY):
        (rw / CELLS).write_text("x,y,z\n1,2,3\n")
    assert "'axis', which the CSV does not show" in rw.errors()


def test_entities_are_rows_with_only_a_chunk(rw):
    path = rw / "placement/unplaced/cells.csv"
    path.write_text("chunk\n0\n0\n")
    path.write_text(path.read_text().replace("1,0,,,,,,,,", "1,0,,,,,,,,last"))
    assert [row["labels"] for row in table(path)] == ["", "last"]
    bsbfs("check", rw.network)


def test_writing_nothing_changes_nothing(rw, sample):
    shell(f": > {CELLS}; : >> {CELLS}; touch {CELLS}; : > config.json", rw)
    wait_until(lambda: rw.errors().count("not stored: nothing was written") == 2)
    assert rw.network.read_bytes() == sample.read_bytes()
    assert (rw / CELLS).read_bytes() == cat(sample, CELLS)


def test_truncation_and_staged_rows_are_private(rw):
    before = (rw / "connectivity/inhibition/connections.csv").read_bytes()
    with open(rw / "connectivity/inhibition/connections.csv", "w+b", buffering=0) as file:
        file.write(b"pre,post\n1,2\n")
        assert os.pread(file.fileno(), 99, 0) == b"pre,post\n1,2\n"
        assert (rw / "connectivity/inhibition/connections.csv").read_bytes() == before
        os.pwrite(file.fileno(), b"3", 9)
    assert (
        (rw / "connectivity/inhibition/connections.csv")
        .read_text()
        .endswith("point\n3,-1,-1,2,-1,-1\n")
    )


def test_writer_does_not_disturb_a_reader_that_has_mapped_the_file(rw):
    whole = (rw / CELLS).read_bytes()
    script = f"""if True:
        import mmap, os, sys
        mapped = mmap.mmap(os.open("{CELLS}", os.O_RDONLY), 0, prot=mmap.PROT_READ)
        os.open("{CELLS}", os.O_WRONLY | os.O_TRUNC)
        sys.stdout.buffer.write(mapped[:])
    """
    assert run(sys.executable, "-c", script, cwd=rw).stdout == whole
    with (
        open(rw / CELLS, "rb", buffering=0) as reader,
        open(rw / CELLS, "ab", buffering=0) as writer,
    ):
        writer.write(b"x,y,z\n")
        assert reader.read() == whole


def test_header_written_first_does_not_clear_the_set(rw, tmp_path):
    before = (rw / CELLS).read_bytes()
    shell(
        "cut -d, -f1-5 $F > new; { ! head -n 1 new; tail -n +2 new; } > $F",
        tmp_path,
        env={"F": str(rw / CELLS)},
    )
    assert (rw / CELLS).read_bytes() == before
    assert "not stored" not in rw.errors()


def test_edit_of_cells_that_changed_meanwhile_is_refused(rw):
    path = "placement/unplaced/cells.csv"
    put(rw.network, path, "x,y,z\n1,2,3\n")
    with refused(errno.ESTALE), open(rw / path, "r+b", buffering=0) as file:
        file.seek(file.read().index(b"1.0,2.0,3.0"))
        put(rw.network, path, "x,y,z\n4,5,6\n", "--append")
        file.write(b"7")
    assert [row["x"] for row in table(rw / path)] == ["1.0", "4.0"]


def test_append_outlasts_a_replacement(rw):
    with open(rw / LINKS, "a") as file:
        shell(f"perl -i -pe '$_ .= qq(1,0,0,2,-1,-1\\n)' {LINKS}", rw)
        file.write("3,0,0,4,-1,-1\n")
    assert pairs(rw.network) == [(1, 2), (3, 4)]


def test_morphologies_get_rotations(network):
    path = "placement/unplaced/cells.csv"
    put(network, path, "x,y,z\n1,2,3\n")
    assert put(network, path, "x,y,z,morphology\n1,2,3,tall\n").stderr == ""
    assert cat(network, path).endswith(b"\n0,0,1.0,2.0,3.0,0.0,0.0,0.0,tall,\n")


def test_write_to_a_set_that_has_gone_is_logged(rw, elsewhere):
    with refused(errno.ENOENT), open(rw / LINKS, "ab", buffering=0) as file:
        file.write(b"1,0,0,2,-1,-1\n")
        elsewhere(bsbfs, "rm", rw.network, "connectivity/silent")
    assert f"{LINKS}: there is no connectivity set" in rw.errors()


def test_shell_block_stores_whole_rows_once(rw):
    shell(
        f"for part in 'pre,post\n' '1,2\n3,1' '0\n' 5,6; do /bin/printf \"$part\"; done >> {LINKS}",
        rw,
    )
    assert pairs(rw.network) == [(1, 2), (3, 10), (5, 6)]
    shell(f"{{ /bin/echo pre,post; /bin/echo 7,8; /bin/echo 9,10; }} > {LINKS}", rw)
    assert pairs(rw.network) == [(7, 8), (9, 10)]


@pytest.mark.parametrize("mode, stored", [("ab", [(0, 0), (1, 2)]), ("wb", [(0, 0)])])
def test_killed_writer_leaves_no_part_of_a_row(rw, mode, stored):
    put(rw.network, LINKS, "pre,post\n0,0\n")
    script = (
        f"import os; file = open('{LINKS}', '{mode}', 0)\n"
        "file.write(b'pre,post\\n1,2\\n3,1'); os.kill(os.getpid(), 9)"
    )
    run(sys.executable, "-c", script, cwd=rw, status=-signal.SIGKILL)
    assert "the writer was killed" in rw.errors()
    rw.close()
    assert pairs(rw.network) == stored


def test_bad_row_fails_the_write_so_that_a_shell_sees_it(rw):
    done = shell(f"echo 'pre,post\n1,2\n1,999' >> {LINKS}", rw, status=1)
    assert "Invalid argument" in done.stderr
    assert f"{LINKS}: line 3: post is 999" in rw.errors()
    rw.close()
    assert pairs(rw.network) == []


def test_mkdir_and_rmdir(rw):
    (rw / "placement/a_to").mkdir()
    assert "placement/a_to: warning: the configuration has no cell type 'a_to'" in rw.errors()
    with refused(errno.EPERM):
        (rw / "connectivity/a_to_to_pyramidal").mkdir()
    config = json.loads((rw / "config.json").read_text())
    config["cell_types"]["a_to"] = {"spatial": {"radius": 1}}
    (rw / "config.json").write_text(json.dumps(config))
    (rw / "connectivity/a_to_to_pyramidal").mkdir()
    assert os.readlink(rw / "connectivity/a_to_to_pyramidal/pre") == "../../placement/a_to"
    for name in ("a", "to_pyramidal"):
        (rw / "placement" / name).mkdir()
    with refused(errno.EBUSY):
        (rw / "placement/a_to").rmdir()
    (rw / "connectivity/a_to_to_pyramidal").rmdir()
    for name in ("a_to_to_pyramidal", "ghost_to_pyramidal", "links"):
        with refused(errno.EINVAL):
            (rw / "connectivity" / name).mkdir()
    (rw / "placement/a_to").rmdir()
    with refused(errno.ENOTEMPTY):
        (rw / "connectivity/recurrent").rmdir()


def test_rm_r_removes_no_set(rw, sample):
    run("rm", "-rf", rw / "placement", rw / "connectivity", status=1)
    assert rw.network.read_bytes() == sample.read_bytes()
