"""What put takes from a pipe, what it says, and tables that have ids of their own."""

import os
import pty
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from shown import cat, put, table

from support import networks
from support.process import bsbfs

CELLS = "placement/pyramidal/cells.csv"
SPARE = "placement/unplaced/cells.csv"
LINKS = "connectivity/recurrent/connections.csv"
OWN_LINKS = "connectivity/unplaced_to_unplaced/connections.csv"


def pipe(network, path, text, *flags, status=0):
    return bsbfs("put", *flags, network, path, "-", input=text.encode(), status=status)


@pytest.mark.parametrize(
    "path, text",
    [
        (LINKS, "pre,post\n0,0\n"),
        ("files/notes.txt", "12"),
        ("files/notes.txt", '{"cut": '),
        ("files/notes.txt", ""),
        ("morphologies/spare.swc", "1 1 0 0 0 2 -1\n"),
    ],
)
def test_a_pipe_replaces_only_when_told_to(network, sample, path, text):
    assert "from a pipe" in pipe(network, path, text, status=1).stderr
    assert network.read_bytes() == sample.read_bytes()
    pipe(network, path, text, "--replace")
    assert cat(network, path) != cat(sample, path)


@pytest.mark.parametrize(
    "path, text, flags",
    [
        (SPARE, "x,y,z\n1,2,3\n", []),
        ("files/new", "text", []),
        ("files/notes.txt", ' {"whole": [1]}\n', []),
        ("files/notes.txt", "more", ["--append"]),
        ("morphologies/spare/meta.json", '{"by": "lab"}', []),
        (CELLS, "id,labels\n0,new\n", ["--update"]),
    ],
)
def test_a_pipe_that_can_lose_nothing_needs_no_flag(network, sample, path, text, flags):
    pipe(network, path, text, *flags)
    assert bsbfs("diff", network, sample, status=1).stdout


def test_replace_stores_just_the_columns_of_the_table(judge, network, loaded):
    rows = table(cat(network, CELLS))
    text = "".join(f"{row['id']},{row['x']},{row['y']},{row['z']},tall\n" for row in rows)
    put(network, CELLS, "id,x,y,z,morphology\n" + text, "--replace")
    now = judge(networks.load, network)
    cells = now["placement"]["pyramidal"]
    assert list(cells["additional"]) == ["axis"] and not any(cells["labels"])
    assert not cells["rotation"].any() and set(cells["morphology"]) == {"tall"}
    np.testing.assert_equal(now["connectivity"], loaded["connectivity"])
    assert b"0 faults, 0 notes" in bsbfs("check", network).stdout


TOLD = [
    (["put", LINKS, "pre,post\n0,0\n"], "9,000 connections, now 1"),
    (["put", "--append", SPARE, "x,y,z\n1,2,3\n"], "0 cells, now 1"),
    (["put", "--append", SPARE, "x,y,z\n"], "no rows, so nothing changes"),
    (["put", "--update", CELLS, "id,labels\n0,a\n"], "774 cells, now 774; wrote labels of 1 cell"),
    (["put", "files/new", "four"], "nothing, now 4 bytes"),
    (["put", "morphologies/spare.swc", "1 1 0 0 0 2 -1\n"], "4 points, now 1"),
    (["rm", "connectivity/recurrent"], "9,000 connections, now removed"),
    (["rm", "files/notes.txt"], "12 bytes, now removed"),
]


@pytest.mark.parametrize("words, line", TOLD)
def test_a_terminal_and_a_dry_run_are_told_what_changes(network, sample, tmp_path, words, line):
    verb, *rest = words
    if verb == "put":
        (tmp_path / "input").write_text(rest.pop())
        rest.append(tmp_path / "input")
    assert bsbfs(verb, network, *rest, "--dry-run").stdout.decode() == line + "\n"
    assert network.read_bytes() == sample.read_bytes()
    screen, terminal = pty.openpty()
    bsbfs(verb, network, *rest, stdout=terminal)
    assert os.read(screen, 1000).decode() == line + "\r\n"
    for fd in (screen, terminal):
        os.close(fd)
    assert (network.read_bytes() == sample.read_bytes()) == ("nothing changes" in line)


def test_a_script_is_told_nothing_and_a_dry_run_is_judged(network):
    assert put(network, LINKS, "pre,post\n0,0\n").stdout == b""
    put(network, CELLS, "id,x\n0,350\n", "--update", "--dry-run", status=1)


def test_a_circuit_with_its_own_ids_is_wired_rightly(judge, network):
    choose = random.Random(1)
    places = {
        id: [choose.uniform(-99, 99) for _ in "xyz"] for id in choose.sample(range(10**15), 300)
    }
    edges = [choose.choices(list(places), k=2) for _ in range(2000)]
    text = "id,chunk,x,y,z\n" + "".join(f"{id},7,{x},{y},{z}\n" for id, (x, y, z) in places.items())
    assert "--renumber" in put(network, SPARE, text, status=1).stderr
    put(network, SPARE, text, "--renumber")
    put(
        network,
        OWN_LINKS,
        "Pre Source Id,post_source_id\n" + "".join(f"{a},{b}\n" for a, b in edges),
    )
    now = judge(networks.load, network)
    cells, links = now["placement"]["unplaced"], now["connectivity"]["unplaced_to_unplaced"]
    ids = cells["additional"]["source_id"].astype(int)
    assert cells["position"].tolist() == [places[id] for id in ids]
    wired = np.column_stack([ids[links[f"{end}_locs"][:, 0]] for end in ("pre", "post")])
    assert sorted(wired.tolist()) == sorted(edges)


@pytest.mark.parametrize(
    "row, cause",
    [("8,0", "line 3: pre: no cell has the source_id 8"), ("6,0", "several cells have the")],
)
def test_an_unknown_or_repeated_source_id_is_refused(network, row, cause):
    put(network, SPARE, "id,x,y,z\n5,1,1,1\n6,2,2,2\n6,3,3,3\n", "--renumber")
    for _ in ("while the set is missing", "and once it is there"):
        assert (
            cause in put(network, OWN_LINKS, f"pre_source_id,post\n5,0\n{row}\n", status=1).stderr
        )
        put(network, OWN_LINKS, "pre_source_id,post\n5,2\n")


def test_an_id_never_hides_a_source_id(network):
    text = "id,x,y,z,source_id\n5,1,1,1,6\n"
    assert "--skip" in put(network, SPARE, text, "--renumber", status=1).stderr
    put(network, SPARE, text, "--renumber", "--skip", "source_id")
    assert table(cat(network, SPARE))[0]["source_id"] == "5"


def test_cells_that_move_keep_all_that_they_have(judge, network, loaded):
    choose = random.Random(3)
    old = loaded["placement"]["pyramidal"]
    positions = old["position"].copy()
    # The last chunk is left by all its cells.
    moved = sorted({*choose.sample(range(774), 200), *range(765, 774)})
    positions[moved] = [[choose.uniform(0, 149), 1, choose.uniform(0, 99)] for _ in moved]
    text = "".join(f"{id},{x},{y},{z}\n" for id in moved for x, y, z in [positions[id]])
    put(network, CELLS, "id,x,y,z\n" + text, "--update", "--renumber")
    now = judge(networks.load, network)
    cells = now["placement"]["pyramidal"]
    was = cells["additional"].pop("source_id").astype(int)
    assert sorted(was) == list(range(774))
    assert_array_equal(cells["position"], positions[was])
    assert_array_equal(cells["rotation"], old["rotation"][was])
    for name in ("morphology", "labels"):
        assert cells[name] == [old[name][id] for id in was]
    for key, values in old["additional"].items():
        assert_array_equal(cells["additional"][key], values[was])
    for tag in ("recurrent", "inhibition"):
        links, before = now["connectivity"][tag], loaded["connectivity"][tag]
        for end in ("pre", "post"):
            if links[end] == "pyramidal":
                links[f"{end}_locs"][:, 0] = was[links[f"{end}_locs"][:, 0]]
        ours, theirs = (np.hstack([set["pre_locs"], set["post_locs"]]) for set in (links, before))
        assert sorted(ours.tolist()) == sorted(theirs.tolist())
    assert b"0 faults, 0 notes" in bsbfs("check", network).stdout


def test_entities_move_by_their_chunk_and_keep_their_source_ids(network):
    put(network, SPARE, "id,chunk,labels\n70,0,a\n71,0,b\n", "--renumber")
    put(network, SPARE, "id,chunk\n0,3\n", "--update", "--renumber")
    rows = table(cat(network, SPARE))
    assert [(row["chunk"], row["labels"], row["source_id"]) for row in rows] == [
        ("0", "b", "71"),
        ("3", "a", "70"),
    ]
