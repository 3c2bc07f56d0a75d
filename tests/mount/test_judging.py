"""No edit leaves a network that BSB misreads or cannot load, and none is refused for old flaws."""

import copy
import errno
import json
import shutil

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from shown import cat, put, refused, shell, table

from support import networks
from support.judge import JudgeError
from support.process import BUILD, bsbfs

CELLS = "placement/pyramidal/cells.csv"
BASKETS = "placement/L2-3 básket/cells.csv"
LINKS = "connectivity/recurrent/connections.csv"
ROW = "pre,pre_branch,pre_point,post\n"
FLAWS = {
    "no morphology": (CELLS, "x,y,z\n1,1,1\n", "--append", "wrong morphology"),
    "none in a new chunk": (CELLS, "x,y,z\n999,1,1\n", "--append", "wrong morphology"),
    "a first one": (BASKETS, "x,y,z,morphology\n999,1,1,tall\n", "--append", "wrong morphology"),
    "one taken away": (CELLS, "id,morphology\n5,\n", "--update", "wrong morphology"),
    "moved out": (CELLS, "id,x\n0,350\n", "--update", "would not find a cell"),
    "in a wrong chunk": (BASKETS, "chunk,x,y,z\n7,1,1,1\n", "--append", "would not find a cell"),
    "an entity": (BASKETS, "chunk\n7\n", "--append", "values to the wrong cells"),
    "smaller cell": (CELLS, "id,morphology\n5,spare\n", "--update", "branch that does not exist"),
    "no such branch": (LINKS, ROW + "0,99,0,1\n", "--append", "branch that does not exist"),
    "no such point": (LINKS, ROW + "0,0,99,1\n", "--append", "point that does not exist"),
    "in a replacement": (LINKS, ROW + "0,0,0,1\n0,99,0,1\n", "--replace", "branch that does not"),
    "on a bare cell": (
        "connectivity/inhibition/connections.csv",
        ROW + "0,0,0,1\n",
        "--append",
        "branch that does not exist",
    ),
}


def findings(network):
    return json.loads(bsbfs("check", "--json", network, status=None).stdout)["findings"]


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_refused_unless_it_is_forced_and_check_then_finds_it(network, sample, flaw):
    path, text, flag, harm = FLAWS[flaw]
    assert harm in put(network, path, text, flag, status=1).stderr
    assert network.read_bytes() == sample.read_bytes()
    put(network, path, text, flag, "--force")
    assert findings(network)


@pytest.mark.parametrize("flaw", [name for name in FLAWS if FLAWS[name][2] == "--append"])
def test_the_line_of_a_flaw_fails_its_write_in_a_mount(rw, sample, flaw):
    path, text, _, harm = FLAWS[flaw]
    shell('printf "$T" >> "$F"', rw, env={"T": text, "F": path}, status=1)
    assert "line 2: " in rw.errors() and harm in rw.errors()
    rw.close()
    assert rw.network.read_bytes() == sample.read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        f"echo bad >> {LINKS}",
        f"echo pre,bad >> {LINKS}",
        f"echo bad > {CELLS}",
        f"printf '{ROW}0,99,0,1\n' > {LINKS}",
        f"echo 7,,1,1,1,,,,tall >> {CELLS}",
        """echo '{"rate": 20}' > config.json""",
        """echo '{"a": }' > morphologies/tall/meta.json""",
    ],
)
def test_bash_hears_of_a_bad_line(rw, sample, command):
    assert "write error" in shell(command, rw, status=1).stderr
    rw.close()
    assert rw.network.read_bytes() == sample.read_bytes()


@pytest.mark.parametrize("flaw", FLAWS)
def test_what_was_wrong_before_is_no_reason_to_refuse(network, flaw):
    path, text, flag, _ = FLAWS[flaw]
    put(network, path, text, flag, "--force")
    for each in (CELLS, BASKETS, LINKS, "config.json"):
        put(network, each, cat(network, each))
    put(network, CELLS, "x,y,z,morphology\n2,2,2,tall\n777,1,1,tall\n", "--append")
    put(network, LINKS, "pre,post\n0,1\n", "--append")
    bsbfs("mv", network, "connectivity/recurrent", "loop")


def test_a_second_flaw_beside_an_old_one_is_refused(network):
    put(network, LINKS, ROW + "0,99,0,1\n", "--append", "--force")
    put(network, LINKS, ROW + "0,98,0,1\n", "--append", status=1)
    put(network, LINKS, cat(network, LINKS) + b"700,99,0,1,0,0\n", status=1)


def test_a_chunk_that_stands_for_the_others_does_not_refuse_by_itself(network):
    path = "placement/unplaced/cells.csv"
    rows = "".join(f"{50 * i + 1},1,1,{'tall' * (i == 5)}\n" for i in range(9))
    put(network, path, "x,y,z,morphology\n" + rows, "--force")
    put(network, path, "x,y,z,morphology\n999,1,1,tall\n", "--append")


def test_a_key_or_rotation_for_one_cell_reaches_that_cell_in_bsb(judge, network):
    put(network, BASKETS, "id,gain,rot_z\n256,7,45\n", "--update")
    put(network, BASKETS, "x,y,z\n-1,-1,-1\n", "--append")
    put(network, CELLS, "x,y,z,morphology\n-1,-1,-1,tall\n", "--append")
    placed = judge(networks.load, network)["placement"]
    baskets, cells = placed["L2-3 básket"], placed["pyramidal"]
    assert_array_equal(baskets["additional"]["gain"], [*[np.nan] * 256, 7, np.nan])
    assert_array_equal(baskets["rotation"], [*[[0, 0, 0]] * 256, [0, 0, 45], [0, 0, 0]])
    assert cells["additional"]["axis"].shape == (775, 3)
    assert np.isnan(cells["additional"]["axis"][-1]).all()
    assert findings(network) == []


def test_all_cells_can_lose_their_morphology(judge, network):
    path = "placement/unplaced/cells.csv"
    put(network, path, "x,y,z,morphology\n1,1,1,spare\n60,1,1,spare\n")
    put(network, path, "id,morphology\n0,\n1,\n", "--update")
    assert judge(networks.load, network)["placement"]["unplaced"]["morphology"] is None
    bsbfs("rm", network, "morphologies/spare")
    assert findings(network) == []


def test_only_an_append_makes_no_set_for_an_unknown_type(network, tmp_path):
    path, text = "placement/baskte/cells.csv", "x,y,z\n1,1,1\n"
    assert "check the name" in put(network, path, text, "--append", status=1).stderr
    put(network, path, text)
    put(network, path, text, "--append")
    bsbfs("mv", network, "placement/baskte", "basket")
    bsbfs("add-set", network, "links", "basket", "basket", status=1)
    bsbfs("create", bare := tmp_path / "bare.hdf5", "--chunk-size", "50")
    put(bare, path, text, "--append")
    bsbfs("add-set", bare, "links", "baskte", "baskte")


def test_a_type_stays_in_the_configuration_while_it_has_cells(network):
    config = json.loads(cat(network, "config.json"))
    del config["cell_types"]["unplaced"]
    other = shutil.copy(network, network.with_name("other.hdf5"))
    put(other, "config.json", json.dumps(config))
    put(network, "placement/unplaced/cells.csv", "x,y,z\n1,1,1\n")
    assert "'unplaced'" in put(network, "config.json", json.dumps(config), status=1).stderr
    bsbfs("mv", network, "placement/unplaced", "new", status=1)


def test_the_configuration_cannot_go_by_its_id(rw, sample):
    with h5py.File(sample) as file:
        [id] = [id for id, item in file["files"].items() if "active_config" in item.attrs["meta"]]
    with refused(errno.EPERM):
        (rw / "files" / id).unlink()
    with refused(errno.EINVAL):
        (rw / "files" / id).write_text("{}")
    bsbfs("rm", rw.network, f"files/{id}", status=1)
    assert rw.network.read_bytes() == sample.read_bytes()
    (rw / "files" / id).rename(rw / "files/model.json")


MODEL = {
    "storage": {"engine": "hdf5"},
    "network": {"x": 100, "y": 100, "z": 100},
    "regions": {"stack": {"children": ["layer"]}},
    "partitions": {"layer": {"thickness": 100}},
    "cell_types": {
        "a": {"spatial": {"radius": 2, "count": 5}},
        "b": {"spatial": {"relative_to": "a"}},
        "fiber": {"entity": True},
    },
    "placement": {
        "all": {
            "strategy": "bsb.placement.RandomPlacement",
            "cell_types": ["a"],
            "partitions": ["layer"],
        }
    },
    "connectivity": {
        "links": {
            "strategy": "bsb.connectivity.AllToAll",
            "presynaptic": {"cell_types": ["a"]},
            "postsynaptic": {"cell_types": ["b"]},
        }
    },
}


def variants(config):
    """Without each of its members, with another name in each list, and with one more section."""

    def places(item, path):
        for key, value in item.items():
            yield (*path, key)
            if isinstance(value, dict):
                yield from places(value, (*path, key))

    yield "as it is", config
    yield "rate", {**config, "rate": 20}
    for *above, key in places(config, ()):
        parent = changed = copy.deepcopy(config)
        for step in above:
            parent = parent[step]
        if isinstance(parent[key], list):
            parent[key] = ["ghost"]
            yield (*above, key, "ghost"), copy.deepcopy(changed)
        del parent[key]
        yield (*above, key), changed


def open_in_bsb(path):
    from bsb import from_storage

    from_storage(str(path))


def test_a_configuration_is_refused_just_when_bsb_cannot_open_it(judge, tmp_path):
    for number, (change, config) in enumerate(variants(MODEL)):
        bsbfs("create", "-o", "nosync", network := tmp_path / f"{number}.hdf5")
        is_taken = not put(network, "config.json", json.dumps(config), status=None).returncode
        put(network, "config.json", json.dumps(config), "--force")
        assert bool(findings(network)) != is_taken, change
        try:
            judge(open_in_bsb, network)
        except JudgeError:
            assert not is_taken, change
        else:
            assert is_taken, change


def test_the_judge_reads_little_of_a_large_set(tmp_path):
    path, row = "placement/cell/cells.csv", "x,y,z,morphology\n1,1,1,stick\n"

    def reads(chunks):
        (folder := tmp_path / str(chunks)).mkdir()
        bsbfs("create", network := folder / "network.hdf5", "--chunk-size", "10")
        put(network, "morphologies/stick.swc", "1 1 0 0 0 1 -1\n")
        cells = "".join(f"{10 * i + 1},1,1,stick\n" for i in range(chunks))
        put(network, path, "x,y,z,morphology\n" + cells)
        env = {"LD_PRELOAD": str(BUILD / "tests/engine/preload_faults.so"), "FAULT_READS": "1"}
        env |= {"FAULT_FOLDER": str(folder), "FAULT_LOG": str(log := tmp_path / f"{chunks}.log")}
        put(network, path, row, "--append", env=env)
        assert len(table(cat(network, path))) == chunks + 1
        return log.read_text().count("read")

    assert 0 < reads(2000) < 2 * reads(20)
