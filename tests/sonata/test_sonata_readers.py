"""SONATA's readers, straight from a mount, find what BSB loads.

They are imported where they are used, as every worker would otherwise pay for that.
"""

import json
import re

import circuits
import h5py
import numpy as np
import pytest
from circuits import LONG_TYPE, ODD_SHAPE, ODD_TAG, ODD_TYPE, column, vectors
from numpy.testing import assert_allclose, assert_array_equal

from support.judge import mostly_bsb

BASKET = "L2-3 básket"

# What snap's validator asks for, and BSB does not have.
PHYSIOLOGY = {
    *("conductance", "delay", "decay_time", "depression_time", "facilitation_time", "u_syn"),
    *("n_rrp_vesicles", "syn_type_id", "spine_length"),
    *(f"afferent_surface_{axis}" for axis in "xyz"),
    *("model_template", "etype", "morph_class", "synapse_class", "dynamics_params"),
}


def open_config(folder):
    import libsonata

    return libsonata.CircuitConfig.from_file(folder / "circuit_config.json")


def node_set(folder, name, type):
    import libsonata

    sets = libsonata.NodeSets.from_file(str(folder / "node_sets.json"))
    return list(sets.materialize(name, open_config(folder).node_population(type)).flatten())


def assert_orientations(nodes, degrees):
    from scipy.spatial.transform import Rotation

    expected = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    angles = vectors(nodes, "rotation_angle_", ["xaxis", "yaxis", "zaxis"])
    assert_allclose(Rotation.from_euler("XYZ", angles).as_matrix(), expected, atol=1e-6)
    quaternions = vectors(nodes, "orientation_", "xyzw")
    assert_allclose(Rotation.from_quat(quaternions).as_matrix(), expected, atol=1e-6)


def test_libsonata_finds_the_cells(circuit, by_bsb):
    config = open_config(circuit)
    assert config.node_populations == {"pyramidal", BASKET}
    assert config.node_population_properties("pyramidal").type == "biophysical"
    assert config.node_population_properties(BASKET).type == "point_process"
    for type in config.node_populations:
        nodes, cells = config.node_population(type), by_bsb["placement"][type]
        assert_array_equal(vectors(nodes, ""), cells["position"].astype("f4"))
        assert list(column(nodes, "mtype")) == [type] * cells["count"]
        kind = "biophysical" if type == "pyramidal" else "point_neuron"
        assert list(column(nodes, "model_type")) == [kind] * cells["count"]
        assert node_set(circuit, type, type) == list(range(cells["count"]))
    assert_orientations(config.node_population(BASKET), np.zeros((257, 3)))
    nodes, cells = config.node_population("pyramidal"), by_bsb["placement"]["pyramidal"]
    assert_orientations(nodes, cells["rotation"])
    assert list(column(nodes, "morphology")) == cells["morphology"]
    assert_array_equal(column(nodes, "depth"), cells["additional"]["depth"])
    assert_array_equal(vectors(nodes, "axis_", "012"), cells["additional"]["axis"])
    for label in {label for labels in cells["labels"] for label in labels}:
        ids = [id for id, labels in enumerate(cells["labels"]) if label in labels]
        assert node_set(circuit, label, "pyramidal") == ids
        assert node_set(circuit, f"pyramidal/{label}", "pyramidal") == ids
        assert node_set(circuit, label, BASKET) == []


def test_libsonata_finds_the_connections_of_each_cell(circuit, by_bsb):
    config = open_config(circuit)
    assert config.edge_populations == {"recurrent", "inhibition"}
    for tag in config.edge_populations:
        edges, links = config.edge_population(tag), by_bsb["connectivity"][tag]
        assert (edges.source, edges.target) == (links["pre"], links["post"])
        assert edges.size == len(links["pre_locs"])
        for end, ids, find in [
            ("pre", edges.source_nodes, edges.efferent_edges),
            ("post", edges.target_nodes, edges.afferent_edges),
        ]:
            locations = links[f"{end}_locs"]
            for cell in range(by_bsb["placement"][links[end]]["count"]):
                assert_array_equal(find(cell).flatten(), np.flatnonzero(locations[:, 0] == cell))
            assert_array_equal(ids(edges.select_all()), locations[:, 0])
            assert_array_equal(vectors(edges, f"{end}_", ["branch", "point"]), locations[:, 1:])


def test_walking_morphios_sections_leads_to_bsbs_synapses(bsb7, sample, circuit, by_bsb):
    expected = bsb7(circuits.synapses_by_bsb, sample, "pyramidal", "recurrent")
    circuits.assert_synapses_lie_at(circuit, "pyramidal", "recurrent", expected)
    edges = open_config(circuit).edge_population("inhibition")
    cells = by_bsb["connectivity"]["inhibition"]["pre_locs"][:, 0]
    somata = by_bsb["placement"][BASKET]["position"][cells]
    assert_array_equal(vectors(edges, "efferent_center_"), somata.astype("f4"))
    assert set(column(edges, "efferent_section_id")) == {0}


@mostly_bsb
def test_snap_places_cells_and_misses_only_physiology(circuit, odd, by_bsb):
    from bluepysnap import Circuit, circuit_validation
    from scipy.spatial.transform import Rotation

    opened = Circuit(circuit / "circuit_config.json")
    nodes, cells = opened.nodes["pyramidal"], by_bsb["placement"]["pyramidal"]
    assert list(nodes.ids("deep")) == list(range(0, cells["count"], 3))
    assert list(nodes.get()["morphology"]) == cells["morphology"]
    soma = by_bsb["morphologies"][cells["morphology"][5]]["points"][:4]
    soma = Rotation.from_euler("xyz", cells["rotation"][5], degrees=True).apply(soma)
    assert_allclose(
        nodes.morph.get(5, transform=True).soma.points, soma + cells["position"][5], atol=1e-3
    )
    links = by_bsb["connectivity"]["recurrent"]
    partners = np.unique(links["pre_locs"][links["post_locs"][:, 0] == 5, 0])
    assert_array_equal(opened.edges["recurrent"].afferent_nodes(5), partners)

    for error in circuit_validation.validate(
        str(circuit / "circuit_config.json"), False, print_errors=False
    ):
        # Blue Brain's word for a population is not SONATA's for its nodes.
        if "mismatch: 'point_neuron' (nodes_file), 'point_process' (config)" in error.message:
            assert error.level == "WARNING"
            continue
        heading, *lines = error.message.splitlines()
        missing = [re.fullmatch(r"\t.*: '(\w+)' is a required property", line) for line in lines]
        assert missing and all(missing), error.message
        allowed = PHYSIOLOGY | ({"morphology"} if BASKET in heading else set())
        assert {found[1] for found in missing} <= allowed, error.message

    opened = Circuit(odd / "circuit_config.json")
    sizes = {name: len(nodes.get()) for name, nodes in opened.nodes.items()}
    assert sizes == {ODD_TYPE: 8, LONG_TYPE: 3, "..": 2, "inputs": 5}
    assert len(opened.nodes[ODD_TYPE].morph.get(0).sections) == 4
    assert len(opened.nodes.ids("both")) == 3
    assert list(opened.edges[ODD_TAG].afferent_nodes(5)) == [3]


def open_with_bmtk(folder):
    from bmtk.utils import sonata

    networks = json.loads((folder / "circuit_config.json").read_text())["networks"]
    for kind in ("node", "edge"):
        for entry in networks[f"{kind}s"]:
            paths = [entry[key] for key in (f"{kind}s_file", f"{kind}_types_file")]
            file = sonata.File(*(str(folder / path.removeprefix("$BASE_DIR/")) for path in paths))
            [population] = getattr(file, f"{kind}s").populations
            yield population.name, population


@mostly_bsb
def test_bmtk_finds_cells_and_connections(circuit, odd, by_bsb):
    populations = dict(open_with_bmtk(circuit))
    node = populations[BASKET].get_node_id(7)
    assert node["pop_name"] == BASKET
    assert node["x"] == by_bsb["placement"][BASKET]["position"].astype("f4")[7, 0]
    links = by_bsb["connectivity"]["recurrent"]
    pre, post = links["pre_locs"][:, 0], links["post_locs"][:, 0]
    edges = populations["recurrent"]
    assert [edge.source_node_id for edge in edges.get_target(7)] == list(pre[post == 7])
    assert [edge.target_node_id for edge in edges.get_source(7)] == list(post[pre == 7])

    populations = dict(open_with_bmtk(odd))
    assert populations[ODD_TYPE].get_node_id(0)["pop_name"] == ODD_TYPE
    assert populations["inputs"].get_node_id(4)["pop_name"] == "inputs"
    assert [edge.source_node_id for edge in populations[ODD_TAG].get_target(5)] == [3]


def test_an_odd_network_is_a_circuit_that_opens(odd):
    config = open_config(odd)
    assert config.node_populations == {ODD_TYPE, LONG_TYPE, "..", "inputs"}
    assert config.edge_populations == {ODD_TAG}
    assert config.node_population_properties("inputs").type == "virtual"
    assert set(column(config.node_population("inputs"), "model_type")) == {"virtual"}
    assert "x" not in config.node_population("inputs").attribute_names
    nodes = config.node_population(ODD_TYPE)
    assert_orientations(nodes, circuits.ODD_ROTATIONS + [[0, 0, 0]] * 2)
    name = ODD_SHAPE.replace("$", "%24")
    assert list(column(nodes, "morphology")) == [name] * 5 + ["gone", "", ""]
    assert (odd / "morphologies" / f"{name}.swc").is_file()
    assert_array_equal(column(nodes, "additional_x"), [*range(6), np.nan, np.nan])
    assert node_set(odd, "both", LONG_TYPE) == [0, 2]
    assert node_set(odd, "both", "..") == node_set(odd, "../a\\u0000b", "..") == [1]
    assert (node_set(odd, "inputs", ".."), node_set(odd, "../inputs", "..")) == ([], [1])


def test_a_synapse_on_a_point_that_does_not_exist_has_no_place(odd):
    """On a neurite, the soma, no such branch, a morphology that is gone, and a cell without one."""
    edges = open_config(odd).edge_population(ODD_TAG)
    assert list(column(edges, "afferent_section_type")) == [2, 1, 0, 0, 1]
    for name in ("afferent_section_pos", "afferent_center_x"):
        assert list(np.isnan(column(edges, name))) == [False, False, True, True, False]
    assert np.isnan(vectors(edges, "efferent_center_")).all()


@pytest.mark.parametrize(
    "heading, note",
    [
        ("Cell type nobody", "It is left out: it has no cells."),
        ("Connectivity set to nobody", "It is left out: one of its cell types is not in"),
        ("Cell type inputs", "Its cells are entities"),
        ("Cell type ..", "For the label, use ../inputs."),
        (f"Cell type {ODD_TYPE}", "2 of its 8 cells have no morphology"),
        (f"Cell type {ODD_TYPE}", "Its morphology gone is not in the network"),
        (f"Cell type {ODD_TYPE}", "The key wide is left out: it has 17 numbers"),
        (f"Cell type {ODD_TYPE}", "The key x is called additional_x"),
    ],
)
def test_readme_names_what_is_left_out(odd, heading, note):
    parts = dict(part.split("\n", 1) for part in (odd / "README.txt").read_text().split("\n\n"))
    assert note in parts[heading]


def test_an_empty_set_is_left_out(circuit):
    """NEST's own reader would divide by its size."""
    assert "silent" not in (circuit / "circuit_config.json").read_text()
    readme = (circuit / "README.txt").read_text()
    assert "set silent\n    It is left out: it has no connections." in readme


def test_files_carry_sonatas_mark(circuit):
    for path in circuit.glob("*/*/*.h5"):
        with h5py.File(path) as file:
            assert (file.attrs["magic"], list(file.attrs["version"])) == (0x0A7A, [0, 1])
