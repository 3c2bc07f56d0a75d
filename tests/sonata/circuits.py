"""Networks for BSB to write, where BSB has their synapses, and where SONATA's readers do."""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

from support import networks
from support.process import bsbfs

ODD_TYPE, ODD_TAG, ODD_SHAPE = '$BASE_DIR "é", 100%', "=1+1 to $x", "a 'tree' $é"
LONG_TYPE = "é" * 200
# The first three are a quarter turn about y, in one order of angles or in the other.
ODD_ROTATIONS = [[0, 90, 0], [90, 90, 90], [30, -90, 50], [90, 0, 90], [180, 0, 0], [0, 0, 0]]
ONE_SYNAPSE = {"synapses": [{"weight": 1, "delay": 1}]}


def chunk_at(x):
    from bsb import Chunk

    return Chunk((x, 0, 0), [networks.CHUNK_SIZE] * 3)


def simulate(network, **parts):
    """Gives the configuration a NEST simulation, between two others that play no part."""
    blank = {"resolution": 0.25, "duration": 100}
    blank |= {"cell_models": {}, "connection_models": {}, "devices": {}}
    config = json.loads(bsbfs("cat", network, "config.json").stdout)
    config["name"] = 'a "1" 2'
    config["simulations"] = {
        "0": {**blank, "simulator": "arbor", "cell_models": {"pyramidal": {"model": "wrong"}}},
        "run": {**blank, "simulator": "nest", **parts},
        "late": {**blank, "simulator": "nest"},
    }
    Path(f"{network}.json").write_text(json.dumps(config))
    bsbfs("put", "-o", "nosync", network, "config.json", f"{network}.json")


def write_odd(path):
    """Entities, cells with and without a morphology in one type, and awkward names."""
    from bsb import MorphologySet, RotationSet

    random = np.random.default_rng(2)
    network = networks.scaffold(path, [ODD_TYPE, LONG_TYPE, "..", "inputs", "nobody"])
    cells = {name: network.get_placement_set(name) for name in network.cell_types}
    shapes = [
        network.morphologies.save(name, networks.morphology(random, 2))
        for name in (ODD_SHAPE, "gone")
    ]
    cells[ODD_TYPE].append_data(
        chunk_at(0),
        random.random((6, 3)) * 50,
        morphologies=MorphologySet(shapes, [0, 0, 0, 0, 0, 1]),
        rotations=RotationSet(np.array(ODD_ROTATIONS, float)),
        additional={"x": np.arange(6.0), "wide": random.random((6, 17))},
    )
    cells[ODD_TYPE].append_data(chunk_at(1), 50 + random.random((2, 3)))
    cells[LONG_TYPE].append_data(chunk_at(0), random.random((3, 3)))
    cells[".."].append_data(chunk_at(0), random.random((2, 3)))
    cells["inputs"].append_entities(chunk_at(0), 5)
    cells[".."].label(["both", "inputs", "a\0b"], np.array([1]))
    cells[LONG_TYPE].label(["both"], np.array([0, 2]))
    for tag, pre, post, ends in [
        (ODD_TAG, "inputs", ODD_TYPE, [[0, 1, 2], [1, -1, -1], [2, 9, 0], [5, 1, 1], [7, -1, -1]]),
        ("to nobody", "inputs", "nobody", []),
    ]:
        links = network.require_connectivity_set(cells[pre].cell_type, cells[post].cell_type, tag)
        if ends:
            starts = np.array([[cell, -1, -1] for cell in range(len(ends))])
            links.connect(cells[pre], cells[post], starts, np.array(ends))
    network.morphologies.remove("gone")


def awkward_morphology(random):
    """Any forest, with empty branches, single children, repeated points and mixed types."""
    from bsb import Branch, Morphology

    def branch(tip, label):
        count = random.choice([0, 1, 1, 2, 3, 4])
        steps = random.normal(size=(count, 3)) * random.choice([0, 1e-9, 5, 5, 5], (count, 1))
        if random.random() < 0.6:
            steps[:1] = 0
        points = tip + np.cumsum(steps, axis=0)
        tags = random.choice([0, 1, 2, 3, 4, 17, 22], count if random.random() < 0.3 else 1)
        made = Branch(
            points, random.uniform(0.1, 2, count), properties={"tags": np.resize(tags, count)}
        )
        if label:
            made.label([label], np.arange(count) < random.choice([1, 9, 9]))
        return made, points[-1] if count else tip

    roots, made = [], []
    for number in range(random.integers(1, 14)):
        is_root = number == 0 or random.random() < 0.1
        parent, tip = (
            (None, random.normal(size=3) * 9) if is_root else made[random.integers(number)]
        )
        labels = ["soma"] * (6 if number < 3 else 1) + ["axon", "dendrites", None, None]
        made.append(branch(tip, labels[random.integers(len(labels))]))
        (roots.append if is_root else parent.attach_child)(made[-1][0])
    return Morphology(roots)


def write_awkward_cells(path, seed, count):
    """A cell for each of so many morphologies, with a synapse on every point."""
    from bsb import MorphologySet, RotationSet

    random = np.random.default_rng(seed)
    network = networks.scaffold(path, ["cell"])
    shapes = []
    while len(shapes) < count:
        shapes += [shape for shape in [awkward_morphology(random)] if len(shape)]
    with network.storage.write_scope():
        stored = [network.morphologies.save(f"m{i}", shape) for i, shape in enumerate(shapes)]
    cells = network.get_placement_set("cell")
    cells.append_data(
        chunk_at(0),
        random.random((count, 3)) * 50,
        morphologies=MorphologySet(stored, np.arange(count)),
        rotations=RotationSet(random.uniform(-180, 180, (count, 3))),
    )
    ends = [
        (cell, number, point)
        for cell, shape in enumerate(shapes)
        for number, branch in enumerate(shape.branches)
        for point in range(len(branch))
    ]
    links = network.require_connectivity_set(cells.cell_type, cells.cell_type, "all")
    links.connect(cells, cells, np.array(ends), np.array(ends[::-1]))


def synapses_by_bsb(path, type, tag):
    """The places of both ends of a set within one type, by BSB's own rotate and translate."""
    with tempfile.TemporaryDirectory() as folder:
        network = networks.scaffold(shutil.copyfile(path, Path(folder, "copy.hdf5")), [type])
        cells = network.get_placement_set(type)
        shapes = cells.load_morphologies().iter_morphologies(cache=True)
        placed = [
            [np.array(branch.points) for branch in shape.rotate(turn).translate(position).branches]
            for shape, turn, position in zip(
                shapes, cells.load_rotations(), cells.load_positions(), strict=True
            )
        ]
        return [
            np.array([placed[cell][branch][point] for cell, branch, point in ends])
            for ends in network.get_connectivity_set(tag).load_connections().all()
        ]


def column(population, name):
    return population.get_attribute(name, population.select_all())


def vectors(population, prefix, axes="xyz"):
    return np.column_stack([column(population, prefix + axis) for axis in axes])


def walk(points, segment, offset, position):
    """Two ways to one place on a section: by segment and offset, and by a share of its length."""
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    assert segment < len(points) - 1
    distances = [along[segment] + offset, position * along[-1]]
    return np.column_stack([np.interp(distances, along, axis) for axis in points.T])


def assert_synapses_lie_at(folder, type, tag, expected, *morphio_options):
    """From libsonata's columns and MorphIO's sections alone. Gives the ends that are on a soma."""
    import libsonata
    import morphio
    from scipy.spatial.transform import Rotation

    morphio.set_maximum_warnings(0)
    config = libsonata.CircuitConfig.from_file(folder / "circuit_config.json")
    nodes, edges = config.node_population(type), config.edge_population(tag)
    names, positions = column(nodes, "morphology"), vectors(nodes, "")
    turns = Rotation.from_quat(vectors(nodes, "orientation_", "xyzw")).as_matrix()
    shapes = {
        name: morphio.Morphology(folder / f"morphologies/{name}.swc", *morphio_options)
        for name in set(names)
    }
    on_soma = 0
    for side, ids, places in [
        ("efferent", edges.source_nodes(edges.select_all()), expected[0]),
        ("afferent", edges.target_nodes(edges.select_all()), expected[1]),
    ]:
        np.testing.assert_allclose(vectors(edges, f"{side}_center_"), places, rtol=0, atol=1e-3)
        fields = ["section_id", "section_type", "segment_id", "segment_offset", "section_pos"]
        rows = zip(
            ids, places, *(column(edges, f"{side}_{field}") for field in fields), strict=True
        )
        for cell, place, section, kind, *way in list(rows)[:: len(ids) // 2000 + 1]:
            shape = shapes[names[cell]]
            if section:
                found = walk(shape.section(section - 1).points.astype(float), *way)
                assert kind == int(shape.section(section - 1).type)
            else:
                found = shape.soma.points
                assert (kind, *way) == (1, 0, 0, 0.5)
            misses = np.linalg.norm(found @ turns[cell].T + positions[cell] - place, axis=1)
            assert (misses.max() if section else misses.min()) < 1e-3, (names[cell], section)
            on_soma += not section
    return on_soma
