"""bsbfs extract gives what numpy cuts from all that BSB loads, or nothing."""

import io
import json
import os
import pty
import resource
import signal
import subprocess

import h5py
import numpy as np
import pytest
import rarities
from numpy.testing import assert_equal

from support import networks
from support.process import BSBFS, BUILD, bsbfs, wait_until


def array(network, path):
    return np.load(io.BytesIO(bsbfs("cat", network, path).stdout))


def test_cuts_mix_and_bsb_goes_on_connecting(judge, rare, before, tmp_path):
    old = before["placement"]
    positions = old["pyramidal"]["position"]
    low, high = [positions[5, 0], -np.inf, -100], [positions[400, 0], np.inf, 50]
    (tmp_path / "ids").write_text("id\r\n41\r\n4.2e1\r\n41\r\n50\r\n")
    types = ["pyramidal", "L2-3 básket", "afferent"]
    keep = {
        name: ((old[name]["position"] >= low) & (old[name]["position"] < high)).all(axis=1)
        for name in types[:2]
    }
    assert keep["pyramidal"][5] and not keep["pyramidal"][400]
    keep["pyramidal"] &= ["deep" not in labels for labels in old["pyramidal"]["labels"]]
    keep["pyramidal"][[41, 42, 50]] = False
    keep["afferent"] = np.arange(7) != 0
    unchanged, new = rare.read_bytes(), tmp_path / "new.hdf5"
    said = bsbfs(
        *("extract", rare, new, "--box", ",".join(map(str, [*low, *high]))),
        *(f"--type={name}" for name in types),
        *("--drop", f"pyramidal={tmp_path}/ids", "--drop", "afferent=-"),
        *("--drop-label", "pyramidal=deep"),
        input=b"0",
    )
    assert said.stdout.startswith(b"kept %d of " % sum(mask.sum() for mask in keep.values()))
    assert rare.read_bytes() == unchanged and sorted(os.listdir(tmp_path)) == ["ids", "new.hdf5"]
    bsbfs("check", new)

    after = judge(networks.load, new)
    assert sorted(after["placement"]) == sorted(types)
    for name in types[:2]:
        cells, ids = after["placement"][name], np.flatnonzero(keep[name])
        assert_equal(cells["additional"].pop("source_id"), ids)
        assert_equal(cells["additional"], {k: v[ids] for k, v in old[name]["additional"].items()})
        for column in ("position", "rotation", "morphology", "labels"):
            values = old[name][column]
            assert_equal(cells[column], None if values is None else [values[i] for i in ids])
    assert_equal(array(new, "placement/afferent/additional/source_id.npy"), range(1, 7))
    for tag, links in before["connectivity"].items():
        ends = {end: links[f"{end}_locs"].copy() for end in ("pre", "post")}
        stays = keep[links["pre"]][ends["pre"][:, 0]] & keep[links["post"]][ends["post"][:, 0]]
        for end, locations in ends.items():
            locations[:, 0] = (np.cumsum(keep[links[end]]) - 1)[locations[:, 0]]
            assert_equal(after["connectivity"][tag][f"{end}_locs"], locations[stays])
    assert len(after["connectivity"]["drive"]["pre_locs"]) > 0
    assert_equal(after["morphologies"], before["morphologies"])
    for id, (content, *rest) in before["files"].items():
        if rest[1].get("active_config"):
            storage = {"engine": "hdf5", "root": str(new)}
            assert json.loads(after["files"][id][0]) == {**json.loads(content), "storage": storage}
            content = after["files"][id][0]
        assert after["files"].pop(id) == (content, *rest)
    assert not after["files"]

    rows = judge(rarities.connect_further, new).tolist()
    assert len(rows) == len(after["connectivity"]["recurrent"]["pre_locs"]) + 1
    assert [keep["pyramidal"].sum() - 1, 7, 7, 0, 9, 9] in rows
    bsbfs("check", new)


def test_without_a_cut_nothing_is_lost(other, tmp_path):
    with h5py.File(other, "a") as file:
        for group, name in [("files", "notes.txt"), ("placement", "gappy")]:
            file[group].move(name, f"L2/3 {name}")
        file["morphologies"].move("spare", "L2/3")
        cells = file["placement/pyramidal"]
        cells.attrs["labelsets"] = cells.attrs["labelsets"].replace("deep", r"d\udce9")
        cells["0/rotation"].resize(0, axis=0)
    new = tmp_path / "new.hdf5"
    bsbfs("extract", other, new)
    lines = bsbfs("diff", other, new, status=1).stdout.decode().splitlines()
    assert [line.split(": ")[1] for line in lines] == ["additional/source_id"] * 4
    found, chunks = rarities.stored_columns(new, "L2/3 gappy")
    found = {name: values for name, values in found.items() if "source_id" not in name}
    assert_equal((found, chunks), rarities.stored_columns(other, "L2/3 gappy"))


def test_source_id_is_the_id_in_the_source_itself(rare, tmp_path):
    for source, new in [(rare, "first"), ("first", "second")]:
        bsbfs("extract", source, new, "--drop", "gappy=-", input=b"0\n", cwd=tmp_path)
    assert_equal(array(tmp_path / "second", "placement/gappy/additional/source_id.npy"), [1, 2])


def dropped(source, target, text):
    bsbfs("extract", source, target, "-o", "nosync", "--drop", "pyramidal=-", input=text.encode())
    kept = array(target, "placement/pyramidal/additional/source_id.npy")
    return sorted(set(range(774)) - set(kept.astype(int)))


@pytest.mark.parametrize(
    "text",
    [
        "3\n741",
        "\ufeff3\r\n\r\n741\r\n",
        "# id\n3.000000000000000000e+00\n7.410000000000000000e+02\n",
        "# id,chunk,x\n3.0e+00,0,0.5\n7.41e+02,1,0.25\n",
        "ID\n3\n741\n",
        ",id\n0,3\n1,741\n",
        '"","id"\n"1",3\n"2",741\n',
        '"X","id","x"\n1,3,0.5\n2,741,0.5\n',
        'why,id,rate\n"slow, then silent",3,\nburst,741,n/a\n',
        "rate;Id\n0,5;3\n1,5;741\n",
        "id\tlabels\n3\ta;b\n741\t\n",
        pytest.param("id,why\n" + "3,silent\n" * 200_000 + "741,last\n", id="long table"),
        pytest.param("3\n" * 700_000 + "741\n", id="long list"),
    ],
)
def test_ids_come_from_any_table(sample, tmp_path, text):
    assert dropped(sample, tmp_path / "new", text) == [3, 741]


@pytest.mark.parametrize("lines", [[0, 1, 742], [1, 742], [0], []])
def test_ids_come_from_filtered_lines_of_the_cells(sample, tmp_path, lines):
    text = bsbfs("cat", sample, "placement/pyramidal/cells.csv").stdout.decode().splitlines(True)
    ids = dropped(sample, tmp_path / "new", "".join(text[line] for line in lines))
    assert ids == [line - 1 for line in lines if line]


def compile_afresh(path):
    """In each way that BSB has of finding a network's configuration."""
    from bsb import Scaffold, from_storage, parse_configuration_file

    network = from_storage(str(path))
    network.sync_config()
    path.with_suffix(".json").write_text(json.dumps(network.configuration.__tree__()))
    Scaffold(parse_configuration_file(str(path.with_suffix(".json")))).compile(clear=True)


def test_compiling_the_configuration_of_an_extract_spares_the_source(judge, network, tmp_path):
    (tmp_path / "model.json").write_bytes(bsbfs("cat", network, "config.json").stdout)
    model = json.loads((tmp_path / "model.json").read_text())
    model["storage"]["root"] = str(network)
    (tmp_path / "model.json").write_text(json.dumps(model))
    bsbfs("put", network, "config.json", tmp_path / "model.json")
    with h5py.File(network, "a") as file:
        for stored in file["files"].values():
            if (meta := json.loads(stored.attrs["meta"])).get("active_config"):
                stored.attrs["meta"] = json.dumps({**meta, "path": str(tmp_path / "model.json")})
    unchanged = network.read_bytes()
    bsbfs("extract", network, "slice.hdf5", cwd=tmp_path)
    judge(compile_afresh, tmp_path / "slice.hdf5")
    assert network.read_bytes() == unchanged
    assert not len(array(tmp_path / "slice.hdf5", "placement/pyramidal/position.npy"))


@pytest.mark.parametrize(
    "storage", ["", '"storage": {"root": "a", "engine": "hdf5", "root": "b"},']
)
def test_the_rest_of_the_configuration_stays(network, tmp_path, storage):
    text = "{" + storage + f'"b": [1.0, NaN, {2**70}, "\\u0000\\udce9é"], "a": {{"root": "x"}}}}'
    with h5py.File(network, "a") as file:
        del file["files"]
        file["files/model"] = np.bytes_(text.encode())
        file["files/model"].attrs["meta"] = '{"active_config": true}'
    bsbfs("extract", network, tmp_path / "new")
    expected = json.loads(text)
    expected["storage"] = {"engine": "hdf5", "root": str(tmp_path / "new")}
    assert repr(json.loads(bsbfs("cat", tmp_path / "new", "config.json").stdout)) == repr(expected)


def test_versions_say_who_wrote_what(network, tmp_path):
    def versions(path):
        info = json.loads(bsbfs("cat", path, "info.json").stdout)
        return info["bsb_version"], info["bsb_hdf5_version"]

    ours = "bsbstore " + bsbfs("--version").stdout.decode().split()[1]
    with h5py.File(network, "a") as file:
        file.attrs["bsb_version"] = "4.1.1"
    bsbfs("extract", network, tmp_path / "part")
    bsbfs("create", tmp_path / "new")
    assert versions(tmp_path / "part") == ("4.1.1", ours)
    assert versions(tmp_path / "new") == (ours, ours)


def test_a_connection_without_its_cell_is_reported(other, tmp_path):
    with h5py.File(other, "a") as file:
        file["connectivity/recurrent/out/0/local_locs"][:2, 0] = [40, -1]
    done = bsbfs("extract", other, tmp_path / "new")
    assert "left out 2 connections to cells that do not exist" in done.stderr
    assert b"9,358 of 9,360 connections" in done.stdout


@pytest.mark.parametrize(
    "options, ids, status, message",
    [
        ("--type golgi", "", 1, "there is no cell type 'golgi'"),
        ("--drop golgi=-", "", 1, "there is no cell type 'golgi'"),
        ("--drop gappy=-", "1\n4\n", 1, "line 2: the id is 4, but 'gappy' has 4 cells"),
        ("--drop gappy=-", "-1", 1, "the id is -1"),
        ("--drop gappy=-", "1.5", 1, "line 1"),
        ("--drop gappy=-", "one\n2\n", 1, "line"),
        ("--drop gappy=-", "1 2 3\n", 1, "line 1"),
        ("--drop gappy=-", "1,2\n", 1, "line 1"),
        ("--drop gappy=-", "1\n2,3\n", 1, "line 2"),
        ("--drop gappy=-", "# dead\n\n1\n9\n", 1, "line 4: the id is 9"),
        ("--drop gappy=-", "0,0,1\n", 1, "no row of the cells.csv of 'gappy'"),
        ("--drop gappy=-", "id,why\n1,old\n,new\n", 1, "line 3: the id is missing"),
        ("--drop gappy=-", "pre,post\n1,2\n", 1, "no header that names columns among id"),
        ("--drop gappy=-", "id,ID\n1,2\n", 1, "id"),
        ("--drop gappy=absent", "", 1, "cannot open absent"),
        ("--drop-label pyramidal=depe", "", 1, "has the label 'depe'"),
        ("--drop gappy", "", 2, "TYPE=FILE"),
        ("--box 0,0,0,1,1", "", 2, "--box takes"),
        ("--box 0,2,0,1,1,1", "", 2, "--box takes"),
        ("--box 0,nan,0,1,1,1", "", 2, "--box takes"),
    ],
)
def test_a_mistake_writes_nothing(rare, tmp_path, options, ids, status, message):
    words = ["extract", rare, "new", *options.split()]
    assert message in bsbfs(*words, input=ids.encode(), status=status, cwd=tmp_path).stderr
    assert os.listdir(tmp_path) == []


def test_a_target_that_exists_stays(rare, tmp_path):
    (tmp_path / "file").write_text("mine")
    (tmp_path / "link").symlink_to("nowhere")
    for name in ("file", "link"):
        done = bsbfs("extract", rare, name, status=1, cwd=tmp_path)
        assert done.stderr == f"bsbfs: {name}: the file exists\n"
    assert (tmp_path / "file").read_text() == "mine" and len(os.listdir(tmp_path)) == 2


@pytest.mark.parametrize("room", [100, 200_000, 900_000])
def test_a_full_disk_leaves_nothing(rare, tmp_path, room):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = bsbfs("extract", rare, tmp_path / "new", status=1, preexec_fn=limit)
    assert "too large" in done.stderr and os.listdir(tmp_path) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_it_shows_progress_and_a_signal_leaves_no_target(rare, tmp_path, number):
    ours, theirs = pty.openpty()
    slow = {"LD_PRELOAD": str(BUILD / "tests/check/preload_brake.so"), "BRAKE": str(rare)}
    with subprocess.Popen(
        [BSBFS, "extract", rare, tmp_path / "new"],
        env={**os.environ, **slow, "TERM": "xterm"},
        stderr=theirs,
    ) as process:
        os.close(theirs)
        assert wait_until(lambda: b"extracting" in os.read(ours, 100))
        process.send_signal(number)
        assert process.wait(20) == -number
    os.close(ours)
    left = os.listdir(tmp_path)
    assert "new" not in left and (number == signal.SIGKILL or left == [])
