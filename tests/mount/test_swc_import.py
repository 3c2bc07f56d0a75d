"""Morphologies, written as SWC and as points.csv."""

import errno
import os
import random

import h5py
import pytest
from shown import VIM, assert_points, cat, contents, put, refused, shell, strict_json, table

from support import networks
from support.process import bsbfs, run

FORK = [
    (1, 1, 0, 0, 0, 4, -1),
    (2, 2, 0, -7, 0, 0.5, 1),
    (3, 3, 0, 9, 0, 1.5, 1),
    (4, 3, 2, 12, 1, 1, 3),
    (5, 7, -2, 12, 1, 1, 3),
]


def swc(rows, gap=" ", end="\n", spelling="{}"):
    return "".join(gap.join(spelling.format(value) for value in row) + end for row in rows)


def renumbered(rows, change):
    return [(change(row[0]), *row[1:6], -1 if row[6] < 0 else change(row[6])) for row in rows]


SPELLINGS = {
    "tabs": swc(FORK, gap="\t"),
    "crlf": swc(FORK, end="\r\n"),
    "cr": swc(FORK, end="\r"),
    "byte-order mark": "\ufeff" + swc(FORK),
    "comments": "# 37 °C\n\n" + swc(FORK, end="  # note\n\n  "),
    "latin-1 comment": b"# 5 \xb5m\n" + swc(FORK).encode(),
    "floats": swc(FORK, spelling="{:+.6e}"),
    "from 0": swc(renumbered(FORK, lambda id: id - 1)),
    "descending ids": swc(renumbered(FORK, lambda id: 100 - 10 * id)),
    "children first": swc([FORK[index] for index in (3, 4, 1, 2, 0)]),
    "no last newline": swc(FORK).strip(),
    "commas": swc(FORK, gap=","),
    "commas and spaces": swc(FORK, gap=" , "),
    "spreadsheet": "\ufeffn,T,x,y,z,R,P,\r\n,,,,,,,\r\n" + swc(FORK, gap=",", end=",\r\n"),
    "heading": "# a cell\nid type x y z r parent\n" + swc(FORK),
    "R's heading": '"PointNo","Label","X","Y","Z","Radius","Parent"\n' + swc(FORK, gap=","),
    "further columns": swc(FORK, end=" 0 0.25 spine\n"),
    "further columns of words": swc(FORK, gap=",", end=",seen twice\n"),
    "root with parent 0": swc(FORK).replace(" -1\n", " 0\n"),
    "19-digit ids": swc(renumbered(FORK, lambda id: 2**63 - id)),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_swc_reads_as_people_have_it(network, spelling):
    put(network, "morphologies/new.swc", SPELLINGS[spelling])
    assert cat(network, "morphologies/new/points.csv").decode().splitlines() == [
        "branch,point,parent_branch,x,y,z,radius,labels,tags",
        "0,0,-1,0.0,0.0,0.0,4.0,soma,1",
        "1,0,0,0.0,0.0,0.0,4.0,axon,2",
        "1,1,0,0.0,-7.0,0.0,0.5,axon,2",
        "2,0,0,0.0,0.0,0.0,4.0,dendrites,3",
        "2,1,0,0.0,9.0,0.0,1.5,dendrites,3",
        "3,0,2,0.0,9.0,0.0,1.5,dendrites,3",
        "3,1,2,2.0,12.0,1.0,1.0,dendrites,3",
        "4,0,2,0.0,9.0,0.0,1.5,tag_7,7",
        "4,1,2,-2.0,12.0,1.0,1.0,tag_7,7",
    ]


def parse_with_bsb(text):
    from bsb import parse_morphology_content

    return networks.describe_morphology(parse_morphology_content(text))


def random_forest(choose):
    rows = []
    for id in range(1, choose.randrange(2, 60)):
        parent = choose.choice([id - 1, id - 1, id - 1, choose.randrange(id)]) or -1
        place = [choose.choice([0, round(choose.uniform(-9, 9), 3)]) for _ in range(3)]
        rows.append((id, choose.choice([0, 1, 1, 1, 2, 3, 4, 18]), *place, choose.random(), parent))
    choose.shuffle(rows)
    return rows


def test_swc_import_equals_bsbs_parser_and_survives_export(judge, rw):
    choose = random.Random(5)
    for number in range(25):
        rows = random_forest(choose)
        folder = rw / f"morphologies/cell{number}"
        folder.with_suffix(".swc").write_text(swc(rows))
        expected = judge(parse_with_bsb, swc(rows))
        root_types = [row[1] for row in rows if row[6] == -1]
        start = 0
        for length, parent in zip(expected["lengths"], expected["parents"], strict=True):
            if parent == -1:
                tag = expected["properties"]["tags"][start] = root_types.pop(0)
                label = {1: "soma", 2: "axon", 3: "dendrites"}.get(tag, f"tag_{tag}")
                expected["labels"][start] = [label]
            start += length
        assert_points(table(folder / "points.csv"), expected)
        before = contents(folder)
        folder.with_suffix(".swc").write_bytes(folder.with_suffix(".swc").read_bytes())
        assert contents(folder) == before
    assert_points(
        table(folder / "points.csv"), judge(networks.load, rw.network)["morphologies"][folder.name]
    )


@pytest.mark.parametrize(
    "text, cause",
    [
        (
            swc([FORK[0], (2, 3, 0, 0, 0, 1, 3), (3, 3, 0, 0, 0, 1, 3)]),
            "line 3: the id 3 is its own ancestor",
        ),
        (swc([FORK[0], FORK[3]]), "line 2: the parent 3 is missing"),
        (swc([*FORK, FORK[1]]), "line 6: the id 2 is repeated from line 2"),
        ('; V3 text file\n("CellBody"\n', "line 1: this is a Neurolucida file"),
        ('("CellBody"\n', "line 1: this is a Neurolucida file; convert it to SWC: pip install"),
        (b"\x89HDF\r\n\x1a\n\0\0", "line 1: this is an HDF5 file; convert it to SWC: pip install"),
        ("id type x y z parent r\n", "line 1: the heading 'parent' stands where SWC has radius"),
        ("id type x y z diameter parent\n", "line 1: the heading 'diameter' stands where"),
        (",id,type,x,y,z,r,parent\n0,1,1,0,0,0,1,-1\n", "line 1: the heading 'type' stands where"),
        (swc(FORK) + "id type x y z r parent\n", "line 6: the id 'id' is not a number"),
        (
            swc(FORK[:2]) + swc(FORK[2:4], end=" "),
            "line 3: 14 fields, but the points before it have 7",
        ),
        ("1,1,0,,0,1,-1\n", "line 1: the y '' is not a number"),
        ("1 1 0,5 0,5 0,5 0,5 -1 0,1 0,2\n", "line 1: the x '0,5' is not a number"),
        ("7.2e17 1 0 0 0 1 -1\n", "line 1: the id '7.2e17' is too large to be read exactly"),
        (f"{2**63} 1 0 0 0 1 -1\n", f"line 1: the id '{2**63}' is too large"),
        ("1 1 0 0 0 1 -2\n", "line 1: the parent -2 is missing"),
        ("# cell\n1 1 0 0 0 -1\n", "line 2: 6 fields"),
        ("1 1 0,5 0 0 1 -1\n", "line 1: the x '0,5' is not a number"),
        ("1.5 1 0 0 0 1 -1\n", "line 1: the id '1.5' is not a whole number"),
        (swc(FORK).encode("utf-16"), "line 1: not UTF-8"),
        ("1" * 2_000_000, "line 1 is longer than"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_swc_is_refused_with_line_and_cause(rw, text, cause):
    before = contents(rw / "morphologies")
    for name in ("spare.swc", "new.swc"):
        with refused(errno.EINVAL):
            (rw / "morphologies" / name).write_bytes(
                text if isinstance(text, bytes) else text.encode()
            )
        assert f"morphologies/{name}: {cause}" in rw.errors()
    assert contents(rw / "morphologies") == before


SOMATA = {
    "three points": [(1, -1), (1, 1), (1, 1), (2, 2), (2, 4), (3, 3), (3, 6)],
    "a forked stack": [(1, -1), (1, 1), (1, 2), (1, 1), (3, 3), (2, 4), (3, 1)],
    "two roots": [(1, -1), (1, -1), (3, 1), (2, 2)],
    "below an axon": [(2, -1), (1, 1), (1, 2), (1, 2), (3, 3), (3, 4)],
    "behind a sibling, which it must not pass": [(1, -1), (3, 1), (1, 1), (1, 1)],
}


@pytest.mark.parametrize("soma", SOMATA)
def test_rows_of_a_soma_read_back_together(network, soma):
    rows = [(id, type, id, 0, 0, 1, parent) for id, (type, parent) in enumerate(SOMATA[soma], 1)]
    put(network, "morphologies/new.swc", swc(rows))
    assert cat(network, "morphologies/new.swc").decode().splitlines()[1:] == swc(rows).splitlines()


def types_in(network, name):
    return [
        int(row.split()[1]) for row in cat(network, f"morphologies/{name}.swc").splitlines()[1:]
    ]


@pytest.mark.parametrize(
    "labels, tags, types",
    [
        (["soma", "big;soma", "axon"], [4, 16, 17], [1, 1, 17]),
        (["tag_4", "tag_4", "axon"], [4, 4, 2], [4, 4, 2]),
        (["", "", ""], [4, 4, 4], [4, 4, 4]),
        (["", "", ""], [4, 3, 2], [4, 3, 2]),
    ],
)
def test_the_label_soma_outranks_the_tag(network, labels, tags, types):
    places = ["0,0,-1,0,0,0", "0,1,-1,1,0,0", "1,0,0,2,0,0"]
    rows = swc(zip(places, "111", labels, tags, strict=True), gap=",")
    header = "branch,point,parent_branch,x,y,z,radius,labels,tags\n"
    put(network, "morphologies/new/points.csv", header + rows)
    assert types_in(network, "new") == types


NEUROLUCIDA = """\
("CellBody" (CellBody) (4 0 0 0.5) (0 4 0 0.5) (-4 0 0 0.5) (0 -4 0 0.5))
((Apical) (0 5 0 2) (0 9 0 2))
((Axon) (0 -5 0 1) (0 -15 0 1))
"""


def import_with_bsb(network, source):
    from bsb import Storage, parse_morphology_file

    morphologies = Storage("hdf5", str(network)).morphologies
    shape = parse_morphology_file(str(source), parser="morphio")
    morphologies.save("as_parsed", shape)
    shape.roots[0].label(["soma"])
    morphologies.save("labelled", shape)


def test_a_cell_that_bsb_read_from_neurolucida_has_a_soma(bsb7, network, tmp_path):
    (tmp_path / "cell.asc").write_text(NEUROLUCIDA)
    bsb7(import_with_bsb, network, tmp_path / "cell.asc")
    for name in ("as_parsed", "labelled"):
        assert types_in(network, name) == [1, 1, 1, 1, 4, 4, 2, 2]


def test_deep_tree_imports(network):
    rows = [(1, 1, 0, 0, 0, 1, -1)]
    for id in range(2, 200_000, 2):
        rows += [(id, 3, id + 0.5, 0, 0, 1, id - 1), (id + 1, 3, id + 0.5, 1, 0, 1, id - 1)]
    put(network, "morphologies/comb.swc", swc(rows))
    assert cat(network, "morphologies/comb.swc").decode().splitlines()[1:] == swc(rows).splitlines()


@pytest.mark.parametrize(
    "command",
    [
        "cp new.swc $D/spare.swc",
        "install new.swc $D/spare.swc",
        "rsync -a new.swc $D/spare.swc",
        "mv new.swc $D/spare.swc",
        "mv new.swc spare.swc; tar c spare.swc | tar x -C $D",
        "sed -i -n '$r new.swc' $D/spare.swc",
        f"{VIM} -c 'set backupcopy=no' -c %d -c 'r new.swc' -c wq $D/spare.swc",
    ],
)
def test_saving_over_a_morphology_keeps_its_metadata(mount, network, tmp_path, command):
    with h5py.File(network, "a") as file:
        index = file["morphology_meta"][()].decode()
        file["morphology_meta"][()] = index.replace(
            '"name": "spare"', '"lab": "B", "name": "spare"'
        )
    folder = mount(network, "rw", "nosync") / "morphologies"
    names = sorted(os.listdir(folder))
    (tmp_path / "new.swc").write_text(swc(FORK))
    shell(command, tmp_path, env={"D": str(folder)})
    assert sorted(os.listdir(folder)) == names
    assert (folder / "spare.swc").read_text().splitlines()[1:] == swc(FORK).splitlines()
    assert strict_json(folder / "spare/meta.json") == {
        "lab": "B",
        "name": "spare",
        "ldc": [-2, -7, 0],
        "mdc": [2, 12, 1],
    }


def test_morphology_in_use_is_busy(rw):
    folder = rw / "morphologies"
    for change in (
        (folder / "tall.swc").unlink,
        lambda: (folder / "tall.swc").rename(folder / "other.swc"),
        lambda: (folder / "spare.swc").rename(folder / "tall.swc"),
        lambda: (folder / "tall.swc").write_text(swc(FORK)),
        lambda: (folder / "tall/points.csv").write_text("branch"),
    ):
        with refused(errno.EBUSY):
            change()
    assert rw.stats()["commits"] == 0


def test_morphologies_move_and_go(bsb7, rw):
    folder = rw / "morphologies"
    points = (folder / "spare/points.csv").read_bytes()
    run("mv", folder / "spare.swc", folder / "renamed.swc")
    assert (folder / "renamed/points.csv").read_bytes() == points
    assert set(bsb7(networks.load, rw.network)["morphologies"]) == {"tall", "short", "renamed"}
    with refused(errno.ENOTEMPTY):
        (folder / "renamed").rmdir()
    (folder / "renamed.swc").unlink()
    assert not (folder / "renamed").exists()
    with refused(errno.EPERM):
        (folder / "cell.asc").touch()
    bsbfs("check", rw.network)


POINTS = """\
branch,point,parent_branch,x,y,z,radius,labels,myelin,property/X
0,0,-1,0.0,0.0,0.0,nan,"'=odd, ""label"";soma",0.25,1
0,1,-1,1.0,0.0,0.0,1.0,,inf,2
1,,0,,,,,,,
2,0,1,1.0,1.0,0.0,1.0,a\\\\;b\\;c,0.0,3
"""


def test_points_csv_is_an_exact_copy(bsb7, rw):
    (rw / "morphologies/copy").mkdir()
    (rw / "morphologies/copy/points.csv").write_text(POINTS)
    assert (rw / "morphologies/copy/points.csv").read_text() == POINTS
    shape = bsb7(networks.load, rw.network)["morphologies"]["copy"]
    assert (shape["lengths"], shape["parents"]) == ([2, 0, 1], [-1, 0, 1])
    assert shape["labels"] == [['=odd, "label"', "soma"], [], ["a\\", "b;c"]]
    assert list(shape["properties"]["X"]) == [1, 2, 3]
    assert (rw / "morphologies/copy.swc").read_text().splitlines()[1:] == [
        "1 1 0 0 0 nan -1",
        "2 0 1 0 0 1 1",
        "3 0 1 1 0 1 2",
    ]


@pytest.mark.parametrize(
    "rows, cause",
    [
        ("0,0,-1,0,0,0,1\n2,0,0,0,0,0,1", "line 3: branches must count up"),
        ("0,0,-1,0,0,0,1\n0,2,-1,0,0,0,1", "line 3: a branch's points must count up"),
        ("0,0,0,0,0,0,1", "line 2: the parent_branch must be an earlier"),
        ("0,0,-1,0,,0,1", "line 2: a point needs x, y and z"),
    ],
)
def test_bad_points_are_refused(network, rows, cause):
    text = "branch,point,parent_branch,x,y,z,radius\n" + rows
    assert cause in put(network, "morphologies/spare/points.csv", text, status=1).stderr
