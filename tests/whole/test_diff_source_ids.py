"""bsbfs diff follows source_id where the cells bear it out, and nowhere else."""

import json
import shutil
from collections import Counter

import numpy as np
import pytest

from support.process import bsbfs

COLUMNS = ["pre", "pre_branch", "pre_point", "post", "post_branch", "post_point"]
SIZES = {"cell": 60, "other": 30, "drive": 12}
SETS = [("cell", "cell"), ("other", "cell"), ("drive", "cell"), ("other", "drive")]
CELLS = "placement/cell/cells.csv"


def diff(a, b):
    done = bsbfs("diff", "--json", a, b, status=None)
    found = json.loads(done.stdout)["differences"]
    assert done.returncode == bool(found)
    return found


def put(network, path, header, rows, *flags):
    text = "".join(",".join(map(str, row)) + "\n" for row in [[header], *rows])
    bsbfs("put", "-o", "nosync", "--force", *flags, network, path, "-", input=text.encode())


def build(path, seed):
    """Two types in a row of chunks, and entities. Returns the rows of each set."""
    random = np.random.default_rng(seed)
    bsbfs("create", path, "--chunk-size", 10)
    for name in ("cell", "other"):
        places = np.sort(random.uniform(0, 60, SIZES[name]))
        put(path, f"placement/{name}/cells.csv", "x,y,z,w", [(x, 1, 1, -x) for x in places])
    put(path, "placement/drive/cells.csv", "chunk", [[i // 4] for i in range(SIZES["drive"])])
    sets = {}
    for pre, post in SETS:
        sets[pre, post] = random.integers(0, [SIZES[pre], 2, 1, SIZES[post], 2, 1], (400, 6))
        path_in_tree = f"connectivity/{pre}_to_{post}/connections.csv"
        put(path, path_in_tree, ",".join(COLUMNS), sets[pre, post])
    return sets


def cut(source, name, **dropped):
    options = []
    for cell_type, ids in dropped.items():
        listing = source.with_name(f"{name}-{cell_type}.txt")
        listing.write_text("".join(f"{i}\n" for i in ids))
        options += ["--drop", f"{cell_type}={listing}"]
    bsbfs("extract", "-o", "nosync", source, source.with_name(name), *options)
    return source.with_name(name)


def expected(sets, *lacking):
    """What two parts of the network differ in, from the ids that each lacks."""
    kept = [
        {
            name: [i for i in range(size) if i not in gone.get(name, [])]
            for name, size in SIZES.items()
        }
        for gone in lacking
    ]
    found = []
    for name in sorted(SIZES):
        subject = {"path": f"placement/{name}", "what": "cells"}
        a, b = (side[name] for side in kept)
        found += [{**subject, "a": len(a), "b": len(b)}] * (len(a) != len(b))
        for side, own, others in [("a", a, b), ("b", b, a)]:
            if alone := [i for i, source in enumerate(own) if source not in others]:
                how = {"only_in": side, "matched_by": "source_id", "unit": "cell"}
                found.append({**subject, **how, "count": len(alone), "first": {"id": alone[0]}})
    for pre, post in sorted(sets):
        subject = {"path": f"connectivity/{pre}_to_{post}", "what": "connections"}
        rows = [tuple(row) for row in sets[pre, post].tolist()]
        a, b = (Counter(r for r in rows if r[0] in own[pre] and r[3] in own[post]) for own in kept)
        found += [{**subject, "a": a.total(), "b": b.total()}] * (a.total() != b.total())
        for side, own, alone in zip("ab", kept, [a - b, b - a], strict=True):
            if alone:
                first = dict(zip(COLUMNS, min(alone), strict=True))
                first.update(pre=own[pre].index(first["pre"]), post=own[post].index(first["post"]))
                found.append({**subject, "only_in": side, "count": alone.total(), "first": first})
    return found


def followed(found):
    return {entry["path"].removeprefix("placement/") for entry in found if "matched_by" in entry}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "source"
    return path, build(path, 0)


@pytest.fixture
def source(built, tmp_path):
    return shutil.copyfile(built[0], tmp_path / "source")


@pytest.mark.parametrize(
    "gone",
    [
        {"cell": [0]},
        {"cell": [59]},
        {"drive": [2]},
        {"cell": range(45), "other": range(0, 30, 2), "drive": [0, 7]},
        {"cell": range(1, 60)},
    ],
)
def test_an_extract_lacks_only_its_cells_and_their_connections(built, source, gone):
    part = cut(source, "part", **gone)
    assert diff(source, part) == expected(built[1], {}, gone)
    assert diff(part, source) == expected(built[1], gone, {})


def test_two_extracts_of_one_network(built, source):
    left, right = {"cell": range(20), "drive": [1]}, {"cell": [3, 25, 40], "drive": [5]}
    found = diff(cut(source, "left", **left), cut(source, "right", **right))
    assert found == expected(built[1], left, right)


@pytest.mark.parametrize("name, late", [("cell", 55), ("drive", 9)])
@pytest.mark.parametrize("again", [[], [1]])
def test_an_extract_of_an_extract_names_cells_of_its_own_source(built, source, name, late, again):
    """Most of its source ids happen to be right for the first network too."""
    first = cut(source, "first", **{name: [late]})
    second = cut(first, "second", other=[4], **({name: again} if again else {}))
    both = {name: [late, *again], "other": [4]}
    assert diff(first, second) == expected(built[1], {name: [late]}, both)
    assert diff(second, first) == expected(built[1], both, {name: [late]})
    assert followed(diff(source, second)) == followed(diff(second, source)) == {"other"}


def test_unrelated_networks_are_matched_by_id(source, tmp_path):
    build(tmp_path / "stranger", 1)
    theirs = cut(tmp_path / "stranger", "theirs", cell=[0], drive=[0])
    for ours in (source, cut(source, "ours", cell=[5, 6], drive=[5, 6])):
        for found in (diff(ours, theirs), diff(theirs, ours)):
            assert not followed(found)
            assert not any("id_in_b" in entry.get("first", {}) for entry in found)
            keys = {entry["path"] for entry in found if entry["what"] == "additional/source_id"}
            assert keys >= {"placement/cell", "placement/drive"}


def test_cells_at_one_position_prove_nothing(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    bsbfs("create", a, "--chunk-size", 10)
    put(a, CELLS, "x,y,z,source_id", [(1, 1, 1, i) for i in (2, 0, 1)])
    shutil.copyfile(a, b)
    assert diff(a, b) == []
    put(b, CELLS, "id,source_id", [(0, 0), (1, 2)], "--update")
    assert [entry["what"] for entry in diff(a, b)] == ["additional/source_id"]


@pytest.mark.parametrize("value, follows", [(9, False), (0.5, True), (-1, True), (1e300, True)])
def test_a_source_id_that_is_repeated_or_no_id(source, value, follows):
    part = cut(source, "part", cell=[0])
    put(part, CELLS, "id,y,source_id", [(20, 2, value)], "--update")
    found = [(e["only_in"], e["count"]) for e in diff(source, part) if "matched_by" in e]
    assert found == [("a", 2), ("b", 1)] * follows


def test_edits_to_an_extract_are_found(source):
    part = cut(source, "part", cell=[0])
    old = float(bsbfs("cat", source, CELLS).stdout.decode().splitlines()[8].split(",")[-1])
    put(part, CELLS, "id,w", [(6, 2)], "--update")
    put(part, CELLS, "x,y,z", [(99, 1, 1)], "--append")
    put(
        part, "connectivity/cell_to_cell/connections.csv", "pre,post", [(59, 1), (4, 5)], "--append"
    )
    text = bsbfs("diff", "source", "part", status=1, cwd=source.parent).stdout.decode()
    assert text.startswith(
        "placement/cell: cells: 1 only in source, by source_id\n"
        "  first: cell 0\n"
        "placement/cell: cells: 1 only in part, by source_id\n"
        "  first: cell 59\n"
        "placement/cell: additional/w: 1 of 59 cells differs\n"
        f"  first: cell 7 (6 in part): {old} -> 2\n"
    )
    assert (
        "connectivity/cell_to_cell: connections: 2 only in part\n"
        "  first: pre 4, pre_branch -1, pre_point -1, post 5, post_branch -1, post_point -1\n"
    ) in text


@pytest.mark.parametrize("has_source_ids", [False, True])
def test_cells_that_moved_to_other_chunks_keep_their_connections(source, has_source_ids):
    before = cut(source, "before", cell=[9]) if has_source_ids else source
    after = shutil.copyfile(before, source.with_name("after"))
    put(after, CELLS, "id,x", [(1, 55.5), (57, 0.5)], "--update", "--renumber")
    for found in (diff(before, after), diff(after, before)):
        assert [entry["what"] for entry in found] == ["id", "position"]
        assert found[1]["count"] == 2


def test_more_cells_than_are_read_at_once_in_any_order(tmp_path):
    a, b = tmp_path / "a", tmp_path / "b"
    order = np.random.default_rng(0).permutation(100_000)
    for path in (a, b):
        bsbfs("create", path, "--chunk-size", 1e6)
    put(a, CELLS, "x,y,z", [(i, 0, 0) for i in range(len(order))])
    put(b, CELLS, "x,y,z,source_id", [(i, int(i == 77_777), 0, i) for i in order])
    ids, position = diff(a, b)
    assert (ids["what"], ids["count"]) == ("id", np.sum(order != np.arange(len(order))))
    assert (position["count"], position["of"]) == (1, len(order))
    there = order.tolist().index(77_777)
    assert position["first"] == {"id": 77_777, "id_in_b": there, "column": "y", "a": 0, "b": 1}
