"""The figures that validate a model are those that numpy and scipy get from BSB's loads."""

import shutil
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shown import cat, column, table, text_of

from support import anatomy, networks
from support.process import bsbfs

SOUND = ["recurrent", "inhibition", "silent", anatomy.TAG, "drive"]
SOUND += ["lattice", "onto_lattice", "selfish", "from_nobody"]
STRAY = ["stray", "stray_target"]


def extend(path):
    """Adds cells at round distances or at none, and points with several labels or none."""
    from bsb import Branch, Chunk, Morphology, MorphologySet

    random = np.random.default_rng(3)
    types = ["pyramidal", "unplaced", "turned", "lattice", "single"]
    network = networks.scaffold(path, types)
    pyramidal, unplaced, turned, lattice, single = map(network.get_placement_set, types)
    branch = Branch(random.random((4, 3)), np.ones(4))
    branch.label(["dendrites"], [1, 2])
    branch.label(networks.AWKWARD_LABELS, [2, 3])
    spiny = network.morphologies.save("spiny", Morphology([branch]))
    for x in 0, 1, -2:
        positions = np.mgrid[0:50:10, 0:50:10, 0:20:10].reshape(3, -1).T + [50.0 * x, 0, 0]
        positions[7, 1], positions[20, 2] = np.nan, np.inf
        shapes = MorphologySet([spiny], np.zeros(len(positions), int))
        lattice.append_data(Chunk((x, 0, 0), [networks.CHUNK_SIZE] * 3), positions, shapes)
    lattice.label(["deep", "gone"], np.arange(40, 60))
    lattice.remove_labels(["gone"], np.arange(40, 60))
    single.append_data(Chunk((0, 0, 0), [networks.CHUNK_SIZE] * 3), np.ones((1, 3)))

    def ends(cells, count):
        ranges = (0, len(cells)), (-1, 2), (0, 5)
        return np.column_stack([random.integers(*limits, count) for limits in ranges])

    def connect(tag, pre, post, *locations):
        links = network.require_connectivity_set(pre.cell_type, post.cell_type, tag)
        if locations:
            links.connect(pre, post, *locations)

    connect("lattice", lattice, lattice, ends(lattice, 8000), ends(lattice, 8000))
    connect("onto_lattice", pyramidal, lattice, ends(pyramidal, 900), ends(lattice, 900))
    connect("selfish", single, single, ends(single, 4), ends(single, 4))
    connect("from_nobody", unplaced, lattice)
    connect("stray_target", single, turned, ends(single, 2), [[3, 0, 2], [-3, -1, -1]])


@pytest.fixture(scope="module")
def model(bsb7, awkward, tmp_path_factory):
    path = shutil.copyfile(awkward, tmp_path_factory.mktemp("model") / "model.hdf5")
    bsb7(extend, path)
    return path


@pytest.fixture(scope="module")
def loads(bsb7, model, answers):
    loaded = bsb7(networks.load, model)
    loaded["placement"]["afferent"] = answers["placement"]["afferent"]
    assert sorted(loaded["connectivity"]) == sorted(SOUND + STRAY)
    return loaded


@pytest.fixture(scope="module")
def summary(model):
    bsbfs("get", model, "summary", model.parent)
    return model.parent / "summary"


def synapse_matrix(loads, tag):
    from scipy.sparse import coo_array

    links = loads["connectivity"][tag]
    shape = [loads["placement"][links[end]]["count"] for end in ("pre", "post")]
    ids = (links["pre_locs"][:, 0], links["post_locs"][:, 0])
    return coo_array((np.ones(len(ids[0]), int), ids), shape).toarray()


def possible_pairs(loads, tag, shape):
    links = loads["connectivity"][tag]
    return ~np.eye(*shape, dtype=bool) if links["pre"] == links["post"] else np.ones(shape, bool)


def read_pairs(folder):
    from pyarrow import parquet

    pairs = parquet.ParquetFile(folder / "pairs.parquet").read()
    assert pairs.column_names == ["pre", "post", "synapses"]
    return np.column_stack([values.to_numpy() for values in pairs.columns])


def rows_under(heading, path):
    assert path.read_text().split("\n")[0] == heading
    return table(path)


def read_numbers(heading, path):
    return column(rows_under(heading, path), *heading.split(","))


def read_distances(folder):
    heading = "from_um,to_um,possible,connected,probability,sampled"
    return read_numbers(heading, folder / "distance.csv").T


def edges_of(starts, ends, farthest):
    """The bins have one round width, and reach past the farthest connected pair."""
    width = ends[0]
    assert f"{width:e}".startswith(("1.000000", "2.000000", "2.500000", "5.000000"))
    edges = np.append(starts, ends[-1])
    assert_allclose(edges, width * np.arange(len(edges)))
    assert_array_equal(ends, edges[1:])
    assert farthest < edges[-1]
    return edges


def binned(distances, edges):
    return np.histogram(distances[distances < edges[-1]], edges)[0]


def label_of(loads, cell_type, cell, branch, point):
    cells = loads["placement"][cell_type]
    if not 0 <= cell < cells["count"]:
        return "(unknown)"
    if branch == -1:
        return "(soma position)"
    if not cells["morphology"]:
        return "(unknown)"
    shape = loads["morphologies"][cells["morphology"][cell]]
    lengths = shape["lengths"]
    if not (0 <= branch < len(lengths) and 0 <= point < lengths[branch]):
        return "(unknown)"
    return ";".join(shape["labels"][sum(lengths[:branch]) + point])


def test_labels_are_counted_one_by_one(summary, loads):
    wanted = Counter(
        (name, label)
        for name, cells in loads["placement"].items()
        for labels in cells["labels"]
        for label in labels
    )
    assert len(wanted) == 4
    rows = rows_under("type,label,cells", summary / "labels.csv")
    found = [((text_of(row["type"]), text_of(row["label"])), int(row["cells"])) for row in rows]
    assert sorted(found) == sorted(wanted.items())
    assert not any(row["label"].startswith("=") for row in rows)


@pytest.mark.parametrize("tag", SOUND)
def test_probability_and_reciprocity_leave_out_a_cell_with_itself(summary, loads, tag):
    synapses = synapse_matrix(loads, tag)
    possible = possible_pairs(loads, tag, synapses.shape)
    connected = (synapses > 0) & possible
    links = loads["connectivity"][tag]
    probability = connected[possible].mean() if possible.any() else np.nan
    has_reverse = links["pre"] == links["post"] and connected.any()
    reciprocity = connected.T[connected].mean() if has_reverse else np.nan
    [row] = [row for row in table(summary / "connectivity.csv") if text_of(row["set"]) == tag]
    assert list(row)[-2:] == ["probability", "reciprocity"]
    assert_allclose(column([row], *list(row)[-2:])[0], [probability, reciprocity], rtol=1e-12)


@pytest.mark.parametrize("tag", SOUND)
def test_pairs_and_degrees_are_those_of_the_matrix(summary, loads, tag):
    synapses = synapse_matrix(loads, tag)
    folder = summary / "sets" / tag
    wanted = np.column_stack([*synapses.nonzero(), synapses[synapses > 0]])
    assert_array_equal(read_pairs(folder), wanted)
    for name, by_cell in ("divergence", synapses), ("convergence", synapses.T):
        wanted = np.column_stack([range(len(by_cell)), (by_cell > 0).sum(1), by_cell.sum(1)])
        assert_array_equal(read_numbers("id,partners,synapses", folder / f"{name}.csv"), wanted)


@pytest.mark.parametrize("tag", ["recurrent", "inhibition", anatomy.TAG, "lattice", "onto_lattice"])
def test_probability_by_distance_is_scipys(summary, loads, tag):
    from scipy.spatial.distance import cdist

    links = loads["connectivity"][tag]
    distances = cdist(*(loads["placement"][links[end]]["position"] for end in ("pre", "post")))
    counted = possible_pairs(loads, tag, distances.shape) & np.isfinite(distances)
    linked = distances[counted & (synapse_matrix(loads, tag) > 0)]
    starts, ends, possible, connected, probability, sampled = read_distances(summary / "sets" / tag)
    edges = edges_of(starts, ends, linked.max())
    assert tag != "lattice" or np.isin(linked, edges[1:]).any()
    assert_array_equal(possible, binned(distances[counted], edges))
    assert_array_equal(connected, binned(linked, edges))
    assert_allclose(probability, connected / np.where(possible, possible, np.nan), rtol=1e-12)
    assert not sampled.any()


@pytest.mark.parametrize("tag", ["silent", "drive", "selfish", "from_nobody", *STRAY])
def test_without_a_distance_there_are_no_bins(summary, tag):
    assert read_distances(summary / "sets" / tag).size == 0


@pytest.mark.parametrize("tag", STRAY)
def test_a_set_that_names_missing_cells_has_no_pairs(summary, loads, tag):
    folder = summary / "sets" / tag
    assert read_pairs(folder).size == 0
    for name, end in ("divergence", "pre"), ("convergence", "post"):
        cells = loads["placement"][loads["connectivity"][tag][end]]["count"]
        rows = [list(row.values()) for row in table(folder / f"{name}.csv")]
        assert rows == [[str(cell), "", ""] for cell in range(cells)]
    [row] = [row for row in table(summary / "connectivity.csv") if row["set"] == tag]
    assert row["probability"] == row["reciprocity"] == ""


@pytest.mark.parametrize("tag", SOUND + STRAY)
def test_compartments_are_the_labels_of_the_points(summary, loads, tag):
    links = loads["connectivity"][tag]
    wanted = Counter(
        (end, label_of(loads, links[end], *location))
        for end in ("pre", "post")
        for location in links[f"{end}_locs"].tolist()
    )
    assert tag != "lattice" or len(wanted) == 12
    rows = rows_under("end,label,synapses", summary / "sets" / tag / "compartments.csv")
    found = [((row["end"], text_of(row["label"])), int(row["synapses"])) for row in rows]
    assert sorted(found) == sorted(wanted.items())


@pytest.mark.parametrize(
    ("cell_type", "name", "end"),
    [
        *((cell_type, "inputs", "post") for cell_type in ("lattice", "turned", "pyramidal")),
        *((cell_type, "outputs", "pre") for cell_type in ("lattice", "single", "afferent")),
    ],
)
def test_a_cells_synapses_have_the_labels_of_its_own_end(mount, model, loads, cell_type, name, end):
    tree = mount(model)
    seen = 0
    for cell in range(0, loads["placement"][cell_type]["count"], 37):
        rows = table(tree / f"cells/{cell_type}/{cell}/{name}.csv")
        for row in rows:
            place = int(row[f"{end}_branch"]), int(row[f"{end}_point"])
            assert list(row)[-1] == "labels"
            assert text_of(row["labels"]) == label_of(loads, cell_type, cell, *place)
        seen += len(rows)
    assert seen


def write_large(path):
    """Sets of just 10^8 possible pairs and of more, whose cells connect to their neighbours."""
    from bsb import Chunk
    from scipy.spatial import KDTree

    random = np.random.default_rng(4)
    sizes = {"left": 10_000, "right": 10_000, "many": 40_000}
    network = networks.scaffold(path, sizes)
    cells = {name: network.get_placement_set(name) for name in sizes}
    for name, count in sizes.items():
        for x, share in enumerate([0.5, 0.3, 0.15, 0.05]):
            positions = ([x, 0, 0] + random.random((round(count * share), 3))) * networks.CHUNK_SIZE
            cells[name].append_data(Chunk((x, 0, 0), [networks.CHUNK_SIZE] * 3), positions)
    for tag, pre, post in LARGE:
        trees = [KDTree(cells[name].load_positions()) for name in (pre, post)]
        near = trees[0].sparse_distance_matrix(trees[1], 5, output_type="ndarray")
        near = random.choice(near, 70_000)
        somata = np.full((len(near), 2), -1)
        links = network.require_connectivity_set(cells[pre].cell_type, cells[post].cell_type, tag)
        links.connect(cells[pre], cells[post], *(np.column_stack([near[k], somata]) for k in "ij"))


LARGE = [("exact", "left", "right"), ("between", "left", "many"), ("within", "many", "many")]


@pytest.fixture(scope="module")
def large(bsb7, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.hdf5"
    bsb7(write_large, path)
    bsbfs("get", path, "summary/sets", path.parent)
    return path, bsb7(networks.load, path)


@pytest.mark.parametrize(("tag", "pre", "post"), LARGE)
def test_beyond_a_hundred_million_pairs_only_the_possible_are_estimated(large, tag, pre, post):
    from scipy.spatial import KDTree

    path, loads = large
    folder = path.parent / "sets" / tag
    ids = [loads["connectivity"][tag][f"{end}_locs"][:, 0] for end in ("pre", "post")]
    pairs, synapses = np.unique(np.column_stack(ids), axis=0, return_counts=True)
    assert_array_equal(read_pairs(folder), np.column_stack([pairs, synapses]))

    pairs = pairs[pairs[:, 0] != pairs[:, 1]] if pre == post else pairs
    sources, targets = (loads["placement"][name]["position"] for name in (pre, post))
    linked = np.linalg.norm(sources[pairs[:, 0]] - targets[pairs[:, 1]], axis=1)
    starts, ends, possible, connected, probability, sampled = read_distances(folder)
    edges = edges_of(starts, ends, linked.max())
    assert_array_equal(connected, binned(linked, edges))
    assert_allclose(probability, connected / np.where(possible, possible, np.nan), rtol=1e-12)
    assert set(sampled) == {tag != "exact"}

    # A cell's distance to itself is within the first edge, and so in no bin.
    true = np.diff(KDTree(sources).count_neighbors(KDTree(targets), edges))
    if tag == "exact":
        assert_array_equal(possible, true)
    else:
        well_filled = true > 10_000
        assert well_filled.sum() >= 3
        assert_allclose(possible[well_filled], true[well_filled], rtol=0.1)
        assert (possible >= connected).all()
    assert cat(path, f"summary/sets/{tag}/distance.csv") == (folder / "distance.csv").read_bytes()
