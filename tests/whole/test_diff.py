"""bsbfs diff finds what was changed, and nothing that is only stored in another way."""

import json
import uuid
from collections import Counter

import h5py
import numpy as np
import pytest

from support.process import bsbfs

LINKS = "connectivity/recurrent/connections.csv"
COLUMNS = ["pre", "pre_branch", "pre_point", "post", "post_branch", "post_point"]


def diff(a, b):
    done = bsbfs("diff", "--json", a, b, status=None)
    report = json.loads(done.stdout, parse_constant=pytest.fail)
    assert done.returncode == (not report["equal"]) == bool(report["differences"])
    return report["differences"]


def put(network, path, text, *flags):
    flags = ["--force", *(flags or ["--replace"])]
    bsbfs("put", "-o", "nosync", *flags, network, path, "-", input=text.encode())


def table(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [COLUMNS, *rows])


def test_layout_and_order_do_not_count(rare, other):
    header, *rows = bsbfs("cat", rare, LINKS).stdout.decode().splitlines(keepends=True)
    put(other, LINKS, "".join([header, *reversed(rows)]))
    put(other, "files/notes.txt", "naïve text\n")
    config = json.loads(bsbfs("cat", rare, "config.json").stdout)
    config["storage"]["root"] = "elsewhere.hdf5"
    put(other, "config.json", json.dumps(config, sort_keys=True, indent=2))
    with h5py.File(other, "a") as file:
        cells = file["placement/pyramidal"]
        sets = json.loads(cells.attrs["labelsets"])
        cells.attrs["labelsets"] = json.dumps({int(key) * 2: sets[key] for key in sets})
        for chunk in cells.values():
            chunk["labels"][:] *= 2
    bsbfs("compact", other)
    assert bsbfs("cat", other, LINKS).stdout != bsbfs("cat", rare, LINKS).stdout
    assert diff(rare, other) == []
    assert bsbfs("diff", rare, other).stdout == b""


def test_cells_give_their_first_and_largest_difference(rare, other, before):
    old = before["placement"]["pyramidal"]
    y, z = old["position"][3, 1], old["position"][700, 2]
    cells = "placement/pyramidal/cells.csv"
    put(other, cells, f"id,y\n3,{y + 0.25}\n", "--update")
    put(other, cells, f"id,z\n700,{z - 2}\n", "--update")
    put(other, cells, "id,morphology,labels,new\n5,spare,a;b,1\n", "--update")
    with h5py.File(other, "a") as file:
        file["placement/pyramidal/0/additional/axis"][2, 1] = np.nan
    found = {entry["what"]: entry for entry in diff(rare, other)}
    assert list(found) == ["position", "morphology", "labels", "additional/axis", "additional/new"]
    assert found["position"] == {
        "path": "placement/pyramidal",
        "what": "position",
        "unit": "cell",
        "count": 2,
        "of": 774,
        "first": {"id": 3, "column": "y", "a": y, "b": y + 0.25},
        "largest": {"id": 700, "column": "z", "a": z, "b": z - 2},
    }
    assert found["morphology"]["first"] == {"id": 5, "a": old["morphology"][5], "b": "spare"}
    assert found["labels"]["first"] == {"id": 5, "a": "", "b": "a;b"}
    axis = old["additional"]["axis"][2, 1]
    assert found["additional/axis"]["first"] == {"id": 2, "column": 1, "a": axis, "b": None}
    assert found["additional/new"]["only_in"] == "b"


@pytest.mark.parametrize("sizes", [(10, 10), (7, 30), (100, 3)])
def test_connections_are_a_multiset_whatever_the_chunks(tmp_path, sizes):
    random = np.random.default_rng(sizes[0])
    rows = random.integers(0, [60, 2, 1, 5, 1, 1], (900, 6))
    sides = [rows[:800], random.permutation(rows[50:])]
    paths = [tmp_path / "a", tmp_path / "b"]
    for path, size, own in zip(paths, sizes, sides, strict=True):
        bsbfs("create", path, "--chunk-size", size)
        put(path, "placement/c/cells.csv", "x,y,z\n" + "".join(f"{x},0,0\n" for x in range(60)))
        put(path, "connectivity/c_to_c/connections.csv", table(own))
    a, b = (Counter(map(tuple, side.tolist())) for side in sides)
    subject = {"path": "connectivity/c_to_c", "what": "connections"}
    assert diff(*paths) == [
        {**subject, "a": 800, "b": 850},
        *(
            {
                **subject,
                "only_in": side,
                "count": left.total(),
                "first": dict(zip(COLUMNS, min(left), strict=True)),
            }
            for side, left in [("a", a - b), ("b", b - a)]
        ),
    ]


def test_sets_morphologies_and_files(rare, other, before):
    bsbfs("rm", other, "connectivity/silent")
    bsbfs("add-set", other, "silent", "gappy", "L2-3 básket")
    bsbfs("rm", other, "placement/unplaced")
    put(other, "placement/afferent/cells.csv", "chunk\n2\n", "--append")
    put(other, "morphologies/new.swc", "1 1 0 0 0 2 -1\n")
    put(other, "files/notes.txt", "naïve tests\n")
    with h5py.File(other, "a") as file:
        file["morphologies/tall/data"][6, 3] = 9
        file["morphologies/tall/data"][7, 4:] = file["morphologies/tall/data"][0, 4:]
    radius = before["morphologies"]["tall"]["radii"][6]
    assert bsbfs("diff", "rare.hdf5", other, status=1, cwd=rare.parent).stdout.decode() == (
        "placement/afferent: cells: 7 -> 8\n"
        "placement/unplaced: only in rare.hdf5\n"
        'connectivity/silent: pre: "pyramidal" -> "gappy"\n'
        f"morphologies/new: only in {other}\n"
        "morphologies/tall: radius: 1 of 28 points differs\n"
        f"  first: point 6: {radius} -> 9\n"
        f"  largest: point 6: {radius} -> 9\n"
        "morphologies/tall: labels: 1 of 28 points differs\n"
        '  first: point 7: "axon" -> "soma"\n'
        "morphologies/tall: property/tags: 1 of 28 points differs\n"
        "  first: point 7: 2 -> 1\n"
        "  largest: point 7: 2 -> 1\n"
        "files/notes.txt: bytes: 12 -> 13\n"
        "files/notes.txt: content: differs from offset 9\n"
    )


def test_the_configuration_by_key_and_to_the_last_digit(tmp_path):
    paths = [tmp_path / "a", tmp_path / "b"]
    texts = [
        '{"x": 1, "n": {"seed": 9223372036854775807, "l": [1, 2], "v": NaN, "w": NaN}, "old": {}}',
        '{"n": {"seed": 9223372036854775806, "l": [1, "2", 3], "v": null, "w": NaN}, "x": 1.0}',
    ]
    for path, text in zip(paths, texts, strict=True):
        bsbfs("create", path)
        put(path, "config.json", text)
    assert len(diff(*paths)) == 5
    assert bsbfs("diff", "a", "b", status=1, cwd=tmp_path).stdout.decode().splitlines() == [
        "config.json: n.seed: 9223372036854775807 -> 9223372036854775806",
        'config.json: n.l[1]: 2 -> "2"',
        "config.json: n.l[2]: only in b: 3",
        "config.json: n.v: NaN -> null",
        "config.json: old: only in a: {}",
    ]


def test_files_with_random_ids_are_paired(network, tmp_path):
    paths = [network, tmp_path / "second.hdf5"]
    paths[1].write_bytes(network.read_bytes())
    for path, ending in zip(paths, "12", strict=True):
        with h5py.File(path, "a") as file:
            for text, meta in [("same", {}), (f"cell {ending}", {"source": "cell.swc"})]:
                made = file["files"].create_dataset(str(uuid.uuid4()), data=np.bytes_(text))
                made.attrs["meta"] = json.dumps({**meta, "mtime": int(ending)})
    assert [(entry["what"], entry["offset"]) for entry in diff(*paths)] == [("content", 5)]


def test_trouble_is_status_2_and_names_the_file(rare, other, tmp_path):
    assert "absent: " in bsbfs("diff", rare, tmp_path / "absent", status=2).stderr
    with h5py.File(other, "a") as file:
        del file["morphologies/tall/graph"]
    done = bsbfs("diff", "--json", other, rare, status=2)
    assert f"{other}: " in done.stderr and "tall" in json.loads(done.stdout)["error"]
    with open("/dev/full", "w") as full:
        bsbfs("diff", "--json", rare, rare, status=2, stdout=full)
