"""Each kind of finding, planted with h5py, and what --repair makes of it."""

import hashlib
import json
import re
import shutil
from itertools import count

import h5py
import numpy as np
import pytest
from checking import check, edit_json, findings, inject, replace

from support import networks
from support.judge import mostly_bsb
from support.process import BUILD, bsbfs, run

CELLS = "/placement/pyramidal"
LINKS = "/connectivity/recurrent"
TALL = "/morphologies/tall"
INDEX = "/morphology_meta"


def attribute(path, name, value):
    return lambda file: file[path].attrs.__setitem__(name, value)


def no_attribute(path, name):
    return lambda file: file[path].attrs.__delitem__(name)


def member(path, name, **values):
    return lambda file: edit_json(file[path], name, lambda json: json.update(values))


def element(path, where, value):
    return lambda file: file[path].__setitem__(where, value)


def rows(path, length):
    return lambda file: file[path].resize(length, axis=0)


def dataset(path, *arguments, **options):
    return lambda file: replace(file, path, *arguments, **options)


def removal(path):
    return lambda file: file.__delitem__(path)


def addition(path, value):
    return lambda file: file.__setitem__(path, value)


def both(*plants):
    return lambda file: [plant(file) for plant in plants]


def index(change):
    def plant(file):
        entries = json.loads(file[INDEX][()])
        change(entries)
        replace(file, INDEX, data=json.dumps(entries))

    return plant


def presynaptic(column, value):
    """Changes both copies of the first connection within chunk 0."""

    def plant(file):
        for side, name in [("out", "local_locs"), ("inc", "global_locs")]:
            local = file[f"{LINKS}/{side}/0"]
            local[name][local.attrs["0"], column] = value

    return plant


def postsynaptic_cell(file):
    for side, name in [("inc", "local_locs"), ("out", "global_locs")]:
        local = file[f"{LINKS}/{side}/0"]
        local[name][local.attrs["0"], 0] = -1


def swapped_partners(file):
    """Each table keeps its rows, but they no longer make the same pairs."""
    table = file[f"{LINKS}/inc/1/global_locs"]
    table[:2] = table[:2][::-1]


def one_copy_longer(file):
    for name in ("local_locs", "global_locs"):
        table = file[f"{LINKS}/out/1/{name}"]
        table.resize(len(table) + 1, axis=0)


def moved_pointer(file):
    file[f"{LINKS}/out/0"].attrs["1"] += 1


def configuration(change):
    def plant(file):
        (path,) = [one.name for one in file["files"].values() if "active" in one.attrs["meta"]]
        file.move(path, "/files/config")
        replace(file, "/files/config", data=np.bytes_(change(file["/files/config"][()])))

    return plant


def without_type(name):
    def change(text):
        parsed = json.loads(text)
        del parsed["cell_types"][name]
        return json.dumps(parsed).encode()

    return configuration(change)


def plant_in(network, plant):
    with h5py.File(network, "a") as file:
        plant(file)


def root_count(file):
    edit_json(file, "chunks", lambda counters: counters["1"]["connections"].update(inc=1))


MENDED = {
    "root cells": (
        member("/", "chunks", **{"7": {"placed": 2, "connections": {"inc": 0, "out": 0}}}),
        "counter /@chunks",
    ),
    "root connections": (root_count, "counter /@chunks"),
    "root JSON": (attribute("/", "chunks", "{"), "counter /@chunks"),
    "no root counters": (no_attribute("/", "chunks"), "counter /@chunks"),
    "cells": (attribute(CELLS, "len", 1), f"counter {CELLS}@len"),
    "length as text": (attribute(CELLS, "len", "many"), f"counter {CELLS}@len"),
    "cells of a chunk": (member(CELLS, "chunks", **{"0": 41}), f"counter {CELLS}@chunks"),
    "cells of no chunk": (member(CELLS, "chunks", **{"5": 3}), f"counter {CELLS}@chunks"),
    "cell JSON": (attribute(CELLS, "chunks", 3.5), f"counter {CELLS}@chunks"),
    "connections": (attribute(LINKS, "len", 9001), f"counter {LINKS}@len"),
    "connections of a chunk": (
        member(LINKS, "chunks", **{"0": {"inc": 0, "out": 0}}),
        f"counter {LINKS}@chunks",
    ),
    "connection JSON": (attribute(LINKS, "chunks", '{"0": []}'), f"counter {LINKS}@chunks"),
    "entry without group": (index(lambda all: all.update(gone={})), f"index {INDEX}"),
    "group without entry": (index(lambda all: all.pop("tall")), f"index {INDEX}"),
    "no index": (removal(INDEX), f"index {INDEX}"),
    "unlisted key": (
        attribute(CELLS, "additional_keys", ["axis"]),
        f"column {CELLS}@additional_keys",
    ),
}

REPORTED = {
    "pointer past the end": (attribute(f"{LINKS}/out/0", "1", 10**9), f"pointer {LINKS}/out/0"),
    "no pointer": (no_attribute(f"{LINKS}/inc/0", "1"), f"pointer {LINKS}/inc/0"),
    "no partners": (no_attribute(f"{LINKS}/inc/0", "chunk_list"), f"pointer {LINKS}/inc/0"),
    "uneven tables": (
        rows(f"{LINKS}/inc/1/local_locs", 8000),
        f"pointer {LINKS}/inc/1",
        "counter /@chunks",
    ),
    "moved pointer": (moved_pointer, f"mirror {LINKS}/inc/0", f"mirror {LINKS}/inc/1"),
    "one copy changed": (element(f"{LINKS}/out/0/global_locs", (0, 2), 3), f"mirror {LINKS}/inc/0"),
    "swapped partners": (swapped_partners, f"mirror {LINKS}/inc/1"),
    "one copy longer": (
        one_copy_longer,
        f"mirror {LINKS}/inc/281466386841599",
        f"counter {LINKS}@len",
        f"counter {LINKS}@chunks",
        "counter /@chunks",
    ),
    "one copy gone": (
        removal(f"{LINKS}/inc/0"),
        f"mirror {LINKS}/inc/0",
        f"counter {LINKS}@chunks",
        "counter /@chunks",
    ),
    "presynaptic cell": (presynaptic(0, 40), f"cell {LINKS}/out/0/local_locs"),
    "postsynaptic cell": (postsynaptic_cell, f"cell {LINKS}/inc/0/local_locs"),
    "float locations": (
        dataset(f"{LINKS}/out/0/global_locs", data=np.zeros((5, 3))),
        f"damaged {LINKS}/out/0",
    ),
    "no direction": (removal("/connectivity/silent/inc"), "missing /connectivity/silent/inc"),
    "no types": (no_attribute(LINKS, "pre"), f"damaged {LINKS}"),
    "label key": (element(f"{CELLS}/1/labels", 699, 4), f"label {CELLS}/1/labels"),
    "label JSON": (attribute(CELLS, "labelsets", '{"1": 2}'), f"label {CELLS}@labelsets"),
    "loader index": (element(f"{CELLS}/0/morphology", 3, 2), f"morphology {CELLS}/0/morphology"),
    "loader name": (
        attribute(f"{CELLS}/0", "morphology_loaders", ["tall", "gone"]),
        f"morphology {CELLS}/0@morphology_loaders",
    ),
    "short rotations": (rows(f"{CELLS}/0/rotation", 39), f"column {CELLS}/0/rotation"),
    "short morphologies": (rows(f"{CELLS}/0/morphology", 1), f"column {CELLS}/0/morphology"),
    "short data": (rows(f"{CELLS}/1/additional/axis", 5), f"column {CELLS}/1/additional/axis"),
    "long labels": (rows(f"{CELLS}/0/labels", 41), f"column {CELLS}/0/labels"),
    "data of two shapes": (
        dataset(f"{CELLS}/1/additional/axis", data=np.zeros((700, 2))),
        f"damaged {CELLS}/1/additional/axis",
    ),
    "data as a group": (
        both(
            removal(f"{CELLS}/1/additional/axis"),
            lambda file: file.create_group(f"{CELLS}/1/additional/axis"),
        ),
        f"damaged {CELLS}/1/additional/axis",
    ),
    "version": (attribute("/", "bsb_version", 7), "damaged /@bsb_version"),
    "flat positions": (dataset(f"{CELLS}/0/position", data=np.zeros(120)), f"damaged {CELLS}/0"),
    "huge positions": (
        dataset(f"{CELLS}/0/position", (10**14, 3), float, chunks=(9, 3)),
        f"damaged {CELLS}/0",
    ),
    "no positions": (removal(f"{CELLS}/0/position"), f"missing {CELLS}/0/position"),
    "not a chunk": (addition(f"{CELLS}/notes", [1]), f"stray {CELLS}/notes"),
    "misnamed chunk": (
        lambda file: file.move("/placement/L2-3 básket/0", "/placement/L2-3 básket/00"),
        "stray /placement/L2-3 básket/00",
        "counter /placement/L2-3 básket@len",
        "counter /placement/L2-3 básket@chunks",
        "counter /@chunks",
        "cell /connectivity/inhibition/out/0/local_locs",
    ),
    "no chunk size": (no_attribute("/", "chunk_size"), "missing /@chunk_size"),
    "negative chunk size": (attribute("/", "chunk_size", [1, -1, 1]), "damaged /@chunk_size"),
    "unconfigured type": (
        without_type("L2-3 básket"),
        "type /connectivity/inhibition@pre",
        "type /connectivity/silent@post",
    ),
    "type without cells": (
        both(removal("/placement/unplaced"), attribute("/connectivity/silent", "pre", "unplaced")),
        "type /connectivity/silent@pre",
    ),
    "later parent": (element(f"{TALL}/graph", (1, 1), 5), f"graph {TALL}"),
    "branch past the points": (element(f"{TALL}/graph", (6, 0), 29), f"graph {TALL}"),
    "point label": (element(f"{TALL}/data", (0, 4), 9), f"graph {TALL}"),
    "no point labels": (
        both(element(f"{TALL}/data", np.s_[:, 4], 0), no_attribute(f"{TALL}/data", "labels")),
        f"missing {TALL}/data@labels",
    ),
    "index JSON": (dataset(INDEX, data='{"tall": '), f"index {INDEX}"),
    "index entry": (index(lambda all: all.update(tall=3)), f"index {INDEX}"),
    "two configurations": (
        member("/files/notes.txt", "meta", active_config=True),
        "configuration /files",
    ),
    "configuration JSON": (configuration(lambda text: text[:-1]), "configuration /files/config"),
    "hash": (
        member("/files/blob.bin", "meta", content_sha256=hashlib.sha256(b"").hexdigest()),
        "hash /files/blob.bin",
    ),
    "file meta": (attribute("/files/blob.bin", "meta", "{'a'}"), "damaged /files/blob.bin"),
    "no files": (removal("/files"), "missing /files"),
}

NOTED = {
    "outside": (element(f"{CELLS}/0/position", (7, 1), 50.5), f"outside {CELLS}"),
    "nowhere": (element(f"{CELLS}/0/position", (7, 1), np.nan), f"outside {CELLS}"),
    "short labels": (rows(f"{CELLS}/0/labels", 3), f"column {CELLS}/0/labels"),
    "chunk without rotations": (rows(f"{CELLS}/0/rotation", 0), f"column {CELLS}"),
    "branch": (presynaptic(1, 7), f"branch {LINKS}/out/0/local_locs"),
    "point": (presynaptic(2, 4), f"point {LINKS}/out/0/local_locs"),
    "branch without morphology": (
        element(f"{CELLS}/0/morphology", np.s_[:], -1),
        f"branch {LINKS}",
        "branch /connectivity/inhibition",
        f"morphology {CELLS}",
    ),
    "breadth first": (
        element(f"{TALL}/graph", np.s_[:, 1], [-1, 0, 0, 1, 1, 2, 2]),
        f"graph {TALL}",
    ),
    "unconfigured cells": (without_type("unplaced"), "type /placement/unplaced"),
    "no configuration": (
        both(configuration(bytes), removal("/files/config")),
        "configuration /files",
    ),
    "from 2022": (both(removal(INDEX), no_attribute("/", "bsb_hdf5_version")), f"index {INDEX}"),
    "foreign object": (addition("/cells", [1]), "stray /cells"),
    "external link": (addition(f"{TALL}/far", h5py.ExternalLink("a", "/b")), f"link {TALL}/far"),
}


def named(report, severity):
    return {f"{kind} {path}" for kind, path in findings(report, severity)}


@mostly_bsb
def test_what_bsb_writes_passes(sample, bsb8, tmp_path):
    bsb8(networks.write_sample, tmp_path / "new.hdf5")
    assert check(sample)["findings"] == check(tmp_path / "new.hdf5")["findings"] == []


def test_what_the_engine_writes_passes(tmp_path):
    run(BUILD / "examples/cortex", tmp_path / "cortex.hdf5")
    assert check(tmp_path / "cortex.hdf5")["findings"] == []


def test_what_the_commands_write_passes(network, tmp_path):
    def put(path, text, *flags):
        (tmp_path / "input").write_text(text)
        bsbfs("put", *flags, network, path, tmp_path / "input")

    put("morphologies/new.swc", "1 1 0 0 0 2 -1\n2 3 0 4 0 1 1\n")
    put(
        f"{CELLS[1:]}/cells.csv", "x,y,z,morphology,labels\n1,1,1,new,a\n-70,1,1,new,\n", "--append"
    )
    put("placement/L2-3 básket/cells.csv", "x,y,z,gain\n1,1,1,7\n", "--append")
    put(f"{LINKS[1:]}/connections.csv", "pre,post\n0,775\n775,40\n", "--append")
    put("files/empty", "")
    bsbfs("rm", network, "morphologies/spare.swc")
    bsbfs("rm", network, "connectivity/inhibition")
    assert check(network)["faults"] == 0


def counters(path):
    """Every counter that is not zero, and the morphology index."""

    def pruned(value):
        if not isinstance(value, dict):
            return value
        return {key: kept for key, inner in value.items() if (kept := pruned(inner))}

    with h5py.File(path) as file:
        groups = [file, *file["placement"].values(), *file["connectivity"].values()]
        return json.loads(file[INDEX][()]), {
            group.name: (
                group.attrs.get("len", 0),
                pruned(json.loads(group.attrs.get("chunks", "{}"))),
                sorted(group.attrs.get("additional_keys", [])),
            )
            for group in groups
        }


@pytest.mark.parametrize("case", MENDED)
def test_repair_mends_what_follows_from_the_rest(network, sample, case):
    plant, *expected = MENDED[case]
    plant_in(network, plant)
    assert named(check(network), "fault") == set(expected)
    repair = check(network, "--repair")
    assert (named(repair, "repaired"), repair["faults"]) == (set(expected), 0)
    assert check(network)["findings"] == []
    assert counters(network) == counters(sample)


@pytest.mark.parametrize("case", REPORTED)
def test_repair_reports_and_leaves_what_it_would_have_to_guess(network, case):
    plant, *expected = REPORTED[case]
    plant_in(network, plant)
    before = network.read_bytes()
    report = check(network)
    assert named(report, "fault") == set(expected)
    assert check(network, "--repair") == report
    assert network.read_bytes() == before


@pytest.mark.parametrize("case", NOTED)
def test_a_note_is_not_a_fault(network, case):
    plant, *expected = NOTED[case]
    plant_in(network, plant)
    report = check(network)
    assert (named(report, "note"), report["faults"]) == (set(expected), 0)


def test_the_order_within_a_block_plays_no_part(network):
    with h5py.File(network, "a") as file:
        for table in file[f"{LINKS}/inc/1"].values():
            table[:2] = table[:2][::-1]
    assert check(network)["findings"] == []


def test_counters_that_alone_know_of_entities_are_not_rebuilt(network):
    with h5py.File(network, "a") as file:
        file["/placement/unplaced"].create_dataset("0/position", (0, 3), float)
        file["/placement/unplaced"].attrs.update(len=5, chunks='{"0": 5')
    report = check(network, "--repair")
    assert ("counter", "/placement/unplaced@chunks") in findings(report, "fault")
    assert report["repaired"] == 0


def leave_traces(path):
    """Clears and refills a set, adds entities and removes a morphology, all with BSB."""
    from bsb import Chunk

    network = networks.scaffold(path, ["pyramidal", "L2-3 básket", "unplaced", "inputs"])
    chunks = [Chunk((x, 0, 0), [50] * 3) for x in range(3)]
    cells = network.get_placement_set("unplaced")
    for x, chunk in enumerate(chunks):
        cells.append_data(chunk, np.full((9, 3), 1.0) + [50 * x, 0, 0])
    cells.clear()
    for x, chunk in list(enumerate(chunks))[1:]:
        cells.append_data(chunk, np.full((2, 3), 1.0) + [50 * x, 0, 0])
    links = network.require_connectivity_set(cells.cell_type, cells.cell_type, "again")
    links.connect(cells, cells, np.array([[3, -1, -1]]), np.array([[1, -1, -1]]))
    network.get_placement_set("inputs").append_entities(chunks[0], 5)
    network.morphologies.remove("spare")


def test_after_repair_bsb_and_bsbfs_agree_on_every_id(bsb7, network):
    bsb7(leave_traces, network)
    assert named(check(network), "fault") == {
        "counter /placement/unplaced@len",
        "counter /placement/unplaced@chunks",
        f"index {INDEX}",
    }
    check(network, "--repair")
    assert check(network)["findings"] == []
    loaded = bsb7(networks.load, network)
    assert sorted(loaded["morphologies"]) == ["short", "tall"]
    assert loaded["connectivity"]["again"]["pre_locs"].tolist() == [[3, -1, -1]]
    for tag, links in loaded["connectivity"].items():
        text = bsbfs("cat", network, f"connectivity/{tag}/connections.csv").stdout
        shown = [[int(field) for field in line.split(b",")] for line in text.splitlines()[1:]]
        assert shown == np.hstack([links["pre_locs"], links["post_locs"]]).tolist()


def test_a_killed_repair_mends_all_or_nothing_and_its_journal_is_found(network, tmp_path):
    plant_in(network, both(*(MENDED[case][0] for case in ["cells", "root JSON", "no index"])))
    planted = named(check(network), "fault")
    (folder := tmp_path / "victim").mkdir()
    seen = set()
    for step in count(1):
        victim = shutil.copyfile(network, folder / "network.hdf5")
        killer = inject(folder, "kill", step)
        if bsbfs("check", victim, "--repair", env=killer, status=None).returncode == 0:
            break
        report = check(victim)
        assert named(report, "fault") in (planted, planted | {"journal /"}, set())
        seen |= {one["severity"] for one in report["findings"] if one["kind"] == "journal"}
        repair = check(victim, "--repair")
        assert named(repair, "repaired") == named(report, "fault") | named(report, "note")
        assert list(folder.iterdir()) == [victim]
    assert seen == {"fault", "note"}


def test_a_fault_is_one_line_whatever_the_name(network):
    name = b'two\nlines "\\\x1b[31m \xff'
    with h5py.File(network, "a") as file:
        file["placement"].create_group(name).attrs["len"] = 3
    lines = bsbfs("check", network, status=1).stdout.splitlines()
    shown = b'/placement/two\\x0alines "\\\\x1b[31m \xff'
    assert lines[0] == b"fault: counter: " + shown + b"@len: expected 0 cells, found 3"
    assert lines[2] == b"1 fault, 1 note"
    path = f"/placement/{name.decode(errors='replace')}@len"
    assert findings(check(network), "fault") == [("counter", path)]


def test_json_is_whole_when_the_file_cannot_be_read(tmp_path):
    (tmp_path / "text").write_text("not a network, but longer than a superblock " * 9)
    done = bsbfs("check", tmp_path / "text", "--json", status=1)
    assert json.loads(done.stdout) == {"findings": [], "error": "not an HDF5 file"}
    assert done.stderr.count("\n") == 1


def test_the_bytes_are_those_that_hdf5_counts(network):
    with h5py.File(network, "a") as file:
        tables = []
        file.visititems(lambda _, one: tables.append(one) if hasattr(one, "chunks") else None)
        padding = sum(one.id.get_storage_size() - one.nbytes for one in tables if one.chunks)
        texts = len(file[INDEX][()])
        data = sum(one.nbytes for one in tables)
    counted = int(re.search(rb"File metadata: (\d+)", run("h5stat", "-S", network).stdout)[1])
    before = check(network)["bytes"]
    assert (before["file"], before["padding"]) == (network.stat().st_size, padding)
    assert before["data"] == pytest.approx(data + texts, abs=40)
    assert counted < before["metadata"] < counted + 4000  # h5stat leaves out strings

    with h5py.File(network, "a") as file:
        file["junk"] = np.zeros(100_000)
        file["last"] = np.zeros(1000)
        del file["junk"]
    assert check(network)["bytes"]["leaked"] - before["leaked"] == pytest.approx(800_000, abs=5000)
