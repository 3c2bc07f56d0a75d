"""BSB and the engine read each other's networks, and take turns on one."""

import hashlib
import json

import h5py
import numpy as np
import pytest
import turns
from compare import assert_bsb_agrees, assert_same, raw, refused, unchanged
from driver import CHUNK_IDS, FILTERED_IDS, INC, OVERWRITE, chunk_id

from support import networks
from support.process import BUILD, run

BASKET = "L2-3 básket"
CONFIGURATION = {
    "storage": {"engine": "hdf5"},
    "network": {"x": 9, "y": 9, "z": 9, "chunk_size": 50},
    "cell_types": {"pyramidal": {"spatial": {"radius": 1, "count": 1}}},
    **{part: {} for part in ("partitions", "placement", "connectivity")},
}


@pytest.fixture(scope="session")
def written(judge, sample, tmp_path_factory):
    if judge.major == 7:
        return sample.read_bytes()
    path = tmp_path_factory.mktemp("written") / "network.hdf5"
    judge(networks.write_sample, path)
    return path.read_bytes()


@pytest.fixture
def theirs(written, filled):
    """An engine on the sample, as this test's version of BSB writes it."""
    filled.path.write_bytes(written)
    return filled


def carry_on(engine, name):
    random = np.random.default_rng(3)
    with engine.writing():
        engine.morphology_save(
            name=name,
            points=np.column_stack([random.random((5, 4)), [1, 1, 0, 4, 4], [1, 1, 2, 3, 3]]),
            branches=[[2, -1], [3, 0], [5, 0]],
            labelsets={1: ["soma"], 4: ["dendrites", "tip"]},
            properties=["tags"],
            meta='{"age": 1.0}',
        )
        engine.placement_require(type="pyramidal")
        for chunk in (0, 3, chunk_id(0, -7, 0)):
            engine.placement_append(
                type="pyramidal",
                chunk=chunk,
                chunk_size=[50] * 3,
                positions=random.random((60, 3)),
                rotations=random.uniform(-80, 80, (60, 3)),
                morphologies=[0] * 60,
                morphology_names=[name],
                additional={"depth": random.random(60), "axis": random.random((60, 3))},
            )
        count = engine.placement_count(type="pyramidal")
        engine.placement_label(type="pyramidal", labels=["ours", "deep"], rows=[1, count - 1])
        engine.placement_unlabel(type="pyramidal", labels=["deep"], mask=np.arange(count) < 9)
        engine.connectivity_require(tag="recurrent", pre="pyramidal", post="pyramidal")
        pre, post = random.integers(0, [count, 3, 3], (2, 400, 3))
        engine.connect(tag="recurrent", pre_locs=pre, post_locs=post)
        engine.connect_chunks(
            tag="recurrent", post_chunk=3, pre_locs=[[0, -1, -1]], post_locs=[[59, 1, 0]]
        )
        engine.file_store(content="grüße".encode(), encoding="utf-8", meta='{"by": "C"}')


def test_engine_reads_what_bsb_wrote(judge, theirs):
    with unchanged(theirs.path):
        assert_bsb_agrees(judge, theirs)


def test_filters_and_numberings_select_what_bsb_selects(judge, theirs):
    chunks, cells, links = [1, chunk_id(-1, 0, -2)], {"type": "pyramidal"}, {"tag": "recurrent"}
    found = judge(turns.select, theirs.path, chunks, ["=1+1", "deep"])
    found["incoming"] = np.array(sorted(found["incoming"].tolist()))
    incoming = theirs.connections(direction=INC, **links)
    ours = {
        "ids": theirs.column("ids", chunks=chunks, **cells),
        "positions": theirs.column("positions", chunks=[*chunks[::-1], 1, 77], **cells),
        "labelled": theirs.column("positions", chunks=chunks, having=["=1+1", "deep"], **cells),
        "incoming": np.array(sorted(incoming.tolist())),
        "from": theirs.connections(sources=chunks, **links),
        "to": theirs.connections(targets=chunks, **links),
        "scoped": theirs.connections(
            sources=chunks, targets=chunks, numbering=FILTERED_IDS, **links
        ),
        "locals": theirs.connectivity_local_chunks(direction=INC, **links),
        "partners": theirs.connectivity_partner_chunks(local=1, **links),
        "block": theirs.connections(
            sources=chunks[:1], targets=chunks[1:], numbering=CHUNK_IDS, **links
        ),
    }
    assert_same(ours, found)
    everything = theirs.connections(**links)
    for pre, post, first, rows in theirs.connectivity_blocks(**links):
        block = theirs.connections(sources=[pre], targets=[post], **links)
        assert_same(block, everything[first : first + rows])


@pytest.mark.parametrize("first", ["engine", "BSB"])
def test_engine_and_bsb_take_turns(judge, theirs, first):
    if first == "engine":
        theirs.network_create(flags=OVERWRITE)
    carry_on(theirs, "first")
    cells, links = (
        theirs.placement_count(type="pyramidal"),
        theirs.connectivity_count(tag="recurrent"),
    )
    judge(turns.carry_on, theirs.path)
    carry_on(theirs, "second")
    assert theirs.placement_count(type="pyramidal") == cells + 210 + 180
    assert theirs.connectivity_count(tag="recurrent") == links + 500 + 401
    assert_bsb_agrees(judge, theirs)


def prepare_wide_set(engine, chunks):
    engine.placement_create(type="pyramidal")
    for chunk in range(chunks):
        engine.placement_append(type="pyramidal", chunk=chunk, positions=[1, 2, 3])
    engine.connectivity_create(tag="wide", pre="pyramidal", post="pyramidal")


def test_bsb_carries_on_with_a_chunk_that_has_many_partners(judge, empty):
    """HDF5 keeps the attributes of such a group in an index."""
    with empty.writing():
        prepare_wide_set(empty, 71)
        empty.connect(
            tag="wide", pre_locs=[[0, 0, 0]] * 70, post_locs=[[n, 0, 0] for n in range(70)]
        )
    judge(turns.connect_first_chunk, empty.path, [3, 70])
    assert empty.connections(tag="wide")[:, 3].tolist() == sorted([3, *range(71)])


def test_bsb_and_small_commits_take_turns_in_one_chunks_index(judge, empty):
    with empty.writing():
        prepare_wide_set(empty, 30)
    for first in (15, 0):
        for partner in range(first, first + 13):
            empty.connect(tag="wide", pre_locs=[[0, 0, 0]], post_locs=[[partner, 0, 0]])
        judge(turns.connect_first_chunk, empty.path, [first + 13, first + 14])
    assert empty.connections(tag="wide")[:, 3].tolist() == list(range(30))
    assert_bsb_agrees(judge, empty)


def test_bsb_agrees_after_removals_and_renames(judge, theirs):
    theirs.connectivity_remove(tag="inhibition")
    theirs.connectivity_clear(tag="recurrent")
    theirs.placement_clear(type="pyramidal", chunks=[0])
    theirs.placement_clear(type=BASKET)
    theirs.placement_remove(type="unplaced")
    theirs.morphology_rename(name="spare", to="moved")
    theirs.morphology_set_meta(name="moved", meta='{"note": "x"}')
    theirs.morphology_save(name="tall", points=[1, 2, 3, 4, 0], branches=[1, -1], flags=OVERWRITE)
    theirs.morphology_save(name="brief", points=[1, 2, 3, 4, 0], branches=[1, -1])
    theirs.morphology_remove(name="brief")
    theirs.file_rename(name="notes.txt", to="imported", flags=OVERWRITE)
    theirs.file_remove(name="blob.bin")
    assert theirs.morphology_list() == ["moved", "short", "tall"]
    assert theirs.placement_locate(type="pyramidal")[0] == [1, 0, 700]
    assert_bsb_agrees(judge, theirs)
    theirs.clear_connectivity()
    theirs.clear_placement()
    carry_on(theirs, "again")
    assert_bsb_agrees(judge, theirs)


def test_new_network_with_a_configuration_loads_in_bsb(judge, empty):
    with refused("ENOENT", "no active configuration"):
        empty.config_id()
    empty.config_store(json="{}")
    id = empty.config_store(json=json.dumps(CONFIGURATION))
    assert empty.file_list() == [empty.config_id()] == [id]
    assert judge(turns.open_stored, empty.path) == {"pyramidal": 0}
    assert json.loads(empty.content(empty.config_id()))["network"]["x"] == 9


def test_example_builds_a_cortex_that_bsb_loads(judge, engines, tmp_path):
    engine = engines(tmp_path / "cortex.hdf5")
    run(BUILD / "examples/cortex", engine.path)
    counts = {type: engine.placement_count(type=type) for type in engine.placement_list()}
    assert judge(turns.open_stored, engine.path) == counts and all(counts.values())
    with unchanged(engine.path):
        assert "exists" in run(BUILD / "examples/cortex", engine.path, status=1).stderr


def test_entities_are_counted_by_both_and_can_be_connected(judge, theirs):
    judge(turns.add_entities, theirs.path, 5)
    theirs.placement_append(type="unplaced", chunk=7, entities=3)
    theirs.connectivity_create(tag="input", pre="pyramidal", post="unplaced")
    theirs.connect(tag="input", pre_locs=[[0, -1, -1]] * 2, post_locs=[[4, -1, -1], [7, -1, -1]])
    assert theirs.placement_locate(type="unplaced") == [[2, 0, 5], [7, 5, 3]]
    assert theirs.connections(tag="input")[:, 3].tolist() == [4, 7]
    assert theirs.connections(tag="input", numbering=CHUNK_IDS)[:, 3].tolist() == [4, 2]
    found = raw(theirs.path)
    assert json.loads(found["placement/unplaced@chunks"]) == {"2": 5, "7": 3}


def test_what_bsb_leaves_stale_misleads_nobody(bsb7, filled):
    bsb7(turns.clear, filled.path)
    assert raw(filled.path)[f"placement/{BASKET}@len"] > 0
    assert filled.placement_count(type=BASKET) == filled.connectivity_count(tag="inhibition") == 0
    assert filled.morphology_list() == ["short", "tall"]
    filled.placement_append(type=BASKET, chunk=1, positions=np.ones((4, 3)))
    assert filled.column("ids", type=BASKET).tolist() == [0, 1, 2, 3]
    assert json.loads(raw(filled.path)[f"placement/{BASKET}@chunks"])["1"] == 4


def test_writes_advance_the_provenance_of_bsb8(bsb8, engines, tmp_path):
    engine = engines(tmp_path / "n.hdf5")
    bsb8(networks.write_sample, engine.path)
    old = raw(engine.path)
    carry_on(engine, "new")
    engine.file_store(name="notes.txt", content=b"other", flags=OVERWRITE)
    new = raw(engine.path)
    before, after = (json.loads(found["@bsb_provenance"]) for found in (old, new))
    assert after == {**before, "state_id": before["state_id"] + 2}
    for name in ("placement/pyramidal", "connectivity/recurrent"):
        assert new[f"{name}@revision"] == old[f"{name}@revision"] + 1
    meta = json.loads(new["files/notes.txt@meta"])
    assert meta["content_sha256"] == hashlib.sha256(b"other").hexdigest()


def test_foreign_attributes_and_json_values_survive(filled):
    odd = '"odd": [NaN, -Infinity, 12345678901234567890, 1.0, "\\u00e9\\ud83d\\ude00"]'
    objects = [
        "/",
        "placement/pyramidal",
        "placement/pyramidal/0",
        "placement/pyramidal/0/position",
        "connectivity/recurrent",
        "connectivity/recurrent/out/0",
        "connectivity/recurrent/out/0/local_locs",
        "files/notes.txt",
        "morphologies/spare",
        "morphologies/spare/data",
        "morphologies/spare/graph",
        "morphology_meta",
    ]
    with h5py.File(filled.path, "a") as file:
        for name in objects:
            file[name].attrs.update(lab="ours", scale=np.arange(3, dtype="f4"))
        file.attrs["chunks"] = file.attrs["chunks"].replace('"0": {', f'"0": {{{odd}, ')
        file["files/notes.txt"].attrs["meta"] = f"{{{odd}}}"
        file["morphology_meta"][()] = (
            file["morphology_meta"][()].decode().replace('"tall": {', f'"tall": {{{odd}, ')
        )
    carry_on(filled, "new")
    filled.file_store(name="notes.txt", content=b"other", flags=OVERWRITE)
    filled.morphology_save(name="spare", points=[1, 2, 3, 4, 0], branches=[1, -1], flags=OVERWRITE)
    with h5py.File(filled.path, "r") as file:
        for name in objects:
            assert file[name].attrs["lab"] == "ours" and file[name].attrs["scale"].dtype == "f4"
        assert odd in file.attrs["chunks"]
        assert odd in file["files/notes.txt"].attrs["meta"]
        assert odd in file["morphology_meta"][()].decode()
