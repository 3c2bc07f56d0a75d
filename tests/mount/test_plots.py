"""What the pictures show."""

import re
from xml.etree import ElementTree

import h5py
import numpy as np
from shown import cat, column, put, table

from support.anatomy import TAG
from support.process import bsbfs

SVG = "{http://www.w3.org/2000/svg}"


def plot(network, path):
    root = ElementTree.fromstring(cat(network, f"{path}/plot.svg"))
    return root, [text.text for text in root.iter(f"{SVG}text")]


def test_density_plot_counts_cells_in_bins(network):
    name = '<b>&"\x01'
    put(network, f"placement/{name}/cells.csv", "x,y,z\n0,0,0\n0,0,100\n0,0,100\n200,50,100\n")
    root, texts = plot(network, f"placement/{name}")
    assert texts[0] == '<b>&"\ufffd: 4 cells'
    assert {"x (µm)", "y (µm)", "z (µm)", "200"} <= set(texts)
    assert texts[1:4] == ["1 cell per bin", "2 cells per bin", "3 cells per bin"]
    bins = [
        path.get("d").count("z") for path in root.iter(f"{SVG}path") if path.get("shape-rendering")
    ]
    assert bins == [5, 2, 1]


def test_morphology_plot_has_a_colour_per_label(network):
    root, texts = plot(network, "morphologies/tall")
    assert {"soma", "axon", "dendrites", "tall: 28 points on 7 branches"} <= set(texts)
    lines = [path for path in root.iter(f"{SVG}path") if path.get("stroke-linejoin")]
    assert len({line.get("stroke") for line in lines}) == 3
    assert sum(line.get("d").count("M") for line in lines) == 3 * 7
    put(network, "morphologies/wild.swc", "1 1 0 0 0 nan -1\n2 3 inf 1e300 0 1 1\n")
    assert b"nan" not in cat(network, "morphologies/wild/plot.svg")


def marks(root):
    """The places of the marks of each colour, without the legend's."""
    paths = [path for path in root.iter(f"{SVG}path") if float(path.get("stroke-width", 9)) < 9]
    return {
        path.get("stroke"): np.array(re.findall(r"M(\S+) ([\d.]+)", path.get("d")), float)
        for path in paths
    }


def test_network_plot_has_each_soma_and_the_matrix(sample, loaded):
    root, texts = plot(sample, "summary")
    legend = ["L2-3 básket (257)", "pyramidal (774)", "unplaced (0)"]
    assert texts[:4] == ["1,031 cells of 3 types", *legend]
    assert {"x (µm)", "y (µm)", "z (µm)"} <= set(texts)
    pyramidal, basket = marks(root).values()
    assert (len(pyramidal), len(basket)) == (3 * 774, 3 * 257)
    drawn, stored = np.sort(basket[:257, 0]), loaded["placement"]["L2-3 básket"]["position"][:, 0]
    assert np.corrcoef(drawn, np.sort(stored))[0, 1] > 0.99999
    entries = [*root.iterfind(f"{SVG}text[@y]"), *root.iterfind(f"{SVG}g/{SVG}text")]
    where = {text.text: text.attrib for text in entries}
    assert where["300"]["y"] == where["L2-3 básket"]["y"] != where["9,000"]["y"]
    assert where["300"]["x"] == where["9,000"]["x"]


def test_network_plot_is_small_with_many_cells_and_types(tmp_path):
    network = tmp_path / "new.hdf5"
    bsbfs("create", network, "--chunk-size", 1000)
    put(network, "placement/00/cells.csv", "x,y,z\n1,2,3\n")
    with h5py.File(network, "a") as file:
        for number in range(1, 40):
            file.copy("placement/00", f"placement/{number:02}")
            del file[f"placement/{number:02}/0/position"]
            positions = np.random.default_rng(number).random((100_000 // number, 3)) * 1000
            file[f"placement/{number:02}/0/position"] = np.sort(positions, axis=0)
    assert len(cat(network, "summary/plot.svg")) < 2_000_000
    root, texts = plot(network, "summary")
    assert re.fullmatch(r"01 \(100,000, \d+ shown\)", texts[1])
    assert texts[29].startswith("others (")
    first = np.array(re.findall(r"M(\S+) ", root.find(f"{SVG}path").get("d")), float)
    counts, _ = np.histogram(first[: len(first) // 3], 4)
    assert counts.min() > counts.mean() * 0.7, "the sample is of all rows"


def test_cell_plot_has_the_synapses_of_each_set(awkward):
    root, texts = plot(awkward, "cells/turned/2")
    inputs, outputs = (
        table(cat(awkward, f"cells/turned/2/{way}puts.csv")) for way in ("in", "out")
    )
    assert re.fullmatch(
        rf"turned 2 \(\w+\): {len(inputs)} inputs, {len(outputs)} outputs", texts[0]
    )
    assert [text.split(" (")[0] for text in texts[1:5]] == [
        f"in: {TAG}",
        "in: drive",
        "in: stray",
        f"out: {TAG}",
    ]
    placed = ~np.isnan(column(inputs + outputs, "x"))
    assert sum(map(len, marks(root).values())) == 3 * placed.sum()


def test_cell_plot_of_a_point_and_of_an_entity(awkward):
    root, _ = plot(awkward, "cells/L2-3 básket/20")
    assert len(root.findall(f"{SVG}circle[@stroke-dasharray]")) == 3
    _, texts = plot(awkward, "cells/afferent/0")
    assert texts[0].endswith("no position") and "x (µm)" not in texts


def test_long_names_are_wrapped_and_not_cut(network):
    name, label = "W" * 200, "a long label;" * 30 + "end"
    points = f"branch,parent_branch,x,y,z,radius,labels\n0,-1,0,0,0,1,{label.replace(';', ' ')}\n"
    put(network, f"morphologies/{name}/points.csv", points)
    root, texts = plot(network, f"morphologies/{name}")
    assert f"{name}: 1 point on 1 branch{label.replace(';', ' ')}" in "".join(texts)
    for text in root.iterfind(f"{SVG}text[@font-size]"):
        em = 0.99 if "W" in text.text and ":" not in text.text else 0.5
        right = float(text.get("x")) + len(text.text) * em * float(text.get("font-size"))
        assert right < float(root.get("width")) and float(text.get("y")) < float(root.get("height"))
