"""summary/ and `bsbfs info` give the figures that numpy gets from BSB's loads."""

import contextlib
import json
import os
import pty
import re

import h5py
import numpy as np
import pytest
from shown import cat, put, table, text_of

from support.process import BSBFS, bsbfs, run


def type_figures(name, cells):
    positions = cells["position"]
    figures = {"type": name, "cells": cells["count"]}
    figures["with_morphology"] = len(cells["morphology"] or [])
    for axis, values in zip("xyz", positions.T, strict=True):
        figures[f"{axis}_min"] = values.min() if len(values) else None
        figures[f"{axis}_max"] = values.max() if len(values) else None
    volume = np.ptp(positions / 1000, axis=0).prod() if len(positions) else 0
    return {**figures, "box_density_per_mm3": len(positions) / volume if volume else None}


def set_figures(tag, links, placement):
    pre, post = links["pre_locs"][:, 0], links["post_locs"][:, 0]
    pairs, synapses = np.unique(np.column_stack([pre, post]), axis=0, return_counts=True)
    divergence, convergence = (np.unique(ids, return_counts=True)[1] for ids in pairs.T)
    names = {"set": tag, "pre": links["pre"], "post": links["post"], "synapses": len(pre)}
    figures = {"pairs": len(pairs)}
    spreads = {"synapses_per_pair": synapses, "convergence": convergence, "divergence": divergence}
    for name, values in spreads.items():
        figures[f"{name}_mean"] = values.mean() if len(values) else None
        figures[f"{name}_sd"] = values.std() if len(values) else None
    figures["autapses"] = int((pre == post).sum()) if links["pre"] == links["post"] else 0
    figures["pre_unconnected"] = placement[links["pre"]]["count"] - len(divergence)
    figures["post_unconnected"] = placement[links["post"]]["count"] - len(convergence)
    return {**names, **(dict.fromkeys(figures) if tag == "stray" else figures)}


@pytest.fixture(scope="module")
def expected(answers):
    placement = answers["placement"]
    return {
        "cell_types": [type_figures(*item) for item in sorted(placement.items())],
        "connectivity": [
            set_figures(*item, placement) for item in sorted(answers["connectivity"].items())
        ],
    }


def info(network, **options):
    return json.loads(bsbfs("info", network, "--json", **options).stdout)


@pytest.mark.parametrize("name", ["cell_types", "connectivity"])
def test_figures_are_numpys(awkward_tree, awkward, expected, name):
    rows = table(awkward_tree / f"summary/{name}.csv")
    for row, as_json, wanted in zip(rows, info(awkward)[name], expected[name], strict=True):
        assert list(row) == list(as_json) and list(row)[: len(wanted)] == list(wanted)
        for key, value in wanted.items():
            close = pytest.approx(value, rel=1e-12) if isinstance(value, float) else value
            assert as_json[key] == close, key
            read = text_of if isinstance(value, str) else int if isinstance(value, int) else float
            assert (read(row[key]) if row[key] else None) == as_json[key]
            assert read is not float or value is None or "." in row[key]


def test_the_network_has_the_cases_that_matter(expected):
    types = {row["type"]: row for row in expected["cell_types"]}
    assert types["afferent"]["cells"] == 5 and types["afferent"]["x_min"] is None
    assert types["turned"]["x_min"] and types["turned"]["box_density_per_mm3"] is None
    odd = expected["connectivity"][0]
    assert odd["pairs"] < odd["synapses"] and odd["autapses"]
    assert 0 < odd["post_unconnected"] < odd["pre_unconnected"]


def test_info_prints_the_summary_aligned(awkward_tree, awkward, expected):
    text = bsbfs("info", awkward).stdout.decode()
    assert text == (awkward_tree / "summary/summary.txt").read_text()
    totals, *tables, notes = text.rstrip("\n").split("\n\n")
    assert totals == "1,336 cells of 5 types, 12,363 synapses in 6 sets"
    assert [len({len(line) for line in lines.split("\n")}) for lines in tables] == [1] * 5
    [row] = [row for row in expected["connectivity"] if row["set"] == "recurrent"]
    convergence = f"{row['convergence_mean']:.2f} ± {row['convergence_sd']:.2f}"
    assert re.search(rf"(?m)^recurrent .* {convergence} ", tables[4])
    assert notes.startswith("stray: it connects cells that do not exist")


def test_the_summary_follows_the_network(mount, network):
    summary = mount(network) / "summary/connectivity.csv"
    assert table(summary)[2]["pairs"] == "0"
    put(network, "connectivity/silent/connections.csv", "pre,post\n1,2\n1,2\n1,3\n", "--append")
    row = table(summary)[2]
    assert (row["pairs"], row["synapses_per_pair_sd"], row["divergence_mean"]) == (
        "2",
        "0.5",
        "2.0",
    )


def test_the_summary_follows_a_commit_that_leaves_the_size_and_the_time(mount, network):
    """As on sshfs, whose times are whole seconds."""
    summary = mount(network) / "summary/connectivity.csv"
    sizes = set()
    for post in range(5):
        put(network, "connectivity/silent/connections.csv", f"pre,post\n1,{post}\n", "--append")
        os.utime(network, (0, 0))
        sizes.add(network.stat().st_size)
        assert table(summary)[2]["pairs"] == str(post + 1)
    assert len(sizes) < 5


def test_damage_hides_only_its_own_set(sample, network):
    with h5py.File(network, "a") as file:
        del file["connectivity/inhibition/out/0/local_locs"]
    found, sound = info(network, status=1), info(sample)
    assert found["connectivity"][0]["synapses"] is None
    assert found["connectivity"][1:] == sound["connectivity"][1:]
    assert found["cell_types"] == sound["cell_types"]
    assert found["notes"][0].startswith("inhibition: /connectivity/inhibition/out/0")
    assert "run bsbfs check" in bsbfs("info", network, status=1).stderr
    assert b"not counting what is damaged" in cat(network, "summary/plot.svg")


def test_a_set_whose_cells_are_gone_has_no_figures(network):
    with h5py.File(network, "a") as file:
        del file["placement/L2-3 básket"]
    inhibition, _, silent = info(network)["connectivity"]
    assert (inhibition["synapses"], inhibition["pairs"]) == (300, None)
    assert (silent["pairs"], silent["post_unconnected"]) == (0, 0)
    assert np.isnan(np.frombuffer(cat(network, "connectivity/inhibition/pre_xyz.npy")[128:])).all()
    assert "L2-3 básket" in cat(network, "summary/plot.svg").decode()


def test_an_empty_network_has_a_summary(tmp_path):
    bsbfs("create", tmp_path / "new.hdf5")
    assert info(tmp_path / "new.hdf5") == {
        key: [] for key in ("cell_types", "connectivity", "labels", "notes")
    }
    bsbfs("get", tmp_path / "new.hdf5", "summary", tmp_path)
    assert (tmp_path / "summary/summary.txt").read_text().startswith("0 cells of 0 types")


def test_progress_shows_on_a_terminal_only(sample):
    assert bsbfs("info", sample).stderr == ""
    ours, theirs = pty.openpty()
    script = f'exec "$0" info "$1" 2>{os.ttyname(theirs)}'
    run("sh", "-c", script, BSBFS, sample, env={"TERM": "xterm"})
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while piece := terminal.read(4096):
            shown += piece
    assert shown.startswith(b"\rcounting   0% L2-3") and shown.endswith(b"\r\033[K")


def test_listing_the_tree_computes_nothing(mount, network):
    """Only a pass over these rows can meet the damage, and it would be logged."""
    with h5py.File(network, "a") as file:
        file["placement/pyramidal/1/morphology"][3] = 99
    mounted = mount(network)
    run("ls", "-l", mounted)
    found = run("find", mounted, "-name", ".bsbfs", "-prune", "-o", "-print").stdout.decode()
    assert "summary/plot.svg" in found and "cells/pyramidal/0" not in found
    assert mounted.errors() == ""
    (mounted / "summary/cell_types.csv").stat()
    assert "has the index 99" in mounted.errors()
