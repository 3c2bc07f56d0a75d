"""Functions for a judge to run: they write networks with BSB, and say what BSB loads."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

CHUNK_SIZE = 50.0
AWKWARD_LABELS = ["=1+1", 'zone "A", upper']


def scaffold(path, types):
    """Opens or creates a network with these cell types. Like any BSB open, this writes."""
    from bsb import Configuration, Scaffold

    configuration = Configuration.default(
        storage={"engine": "hdf5", "root": str(path)},
        network={"x": 100, "y": 100, "z": 100, "chunk_size": CHUNK_SIZE},
        cell_types={name: {"spatial": {"radius": 1, "count": 1}} for name in types},
    )
    return Scaffold(configuration)


def morphology(random, forks):
    from bsb import Branch, Morphology

    def branch(start, label, tag):
        points = np.vstack([start, start + np.cumsum(random.normal(size=(3, 3)), axis=0)])
        made = Branch(points, random.uniform(0.1, 2, 4), properties={"tags": np.full(4, tag)})
        made.label([label])
        return made

    tips = [root := branch(np.zeros(3), "soma", 1)]
    for fork in range(forks):
        parent = tips.pop(0)
        for _ in range(2):
            tips.append(branch(parent.points[-1], *[("axon", 2), ("dendrites", 3)][fork % 2]))
            parent.attach_child(tips[-1])
    return Morphology([root])


def write_sample(path):
    """A small, sound network with some of everything, negative chunks included."""
    from bsb import Chunk, MorphologySet, RotationSet

    random = np.random.default_rng(1)
    network = scaffold(path, ["pyramidal", "L2-3 básket", "unplaced"])
    stored = [
        network.morphologies.save(name, morphology(random, forks))
        for name, forks in [("tall", 3), ("short", 1), ("spare", 0)]
    ]
    pyramidal = network.get_placement_set("pyramidal")
    basket = network.get_placement_set("L2-3 básket")
    for corner, cells in [((1, 0, 0), 700), ((0, 0, 0), 40), ((-1, 0, -2), 9), ((10, 2, 0), 25)]:
        chunk = Chunk(corner, [CHUNK_SIZE] * 3)
        pyramidal.append_data(
            chunk,
            (corner + random.random((cells, 3))) * CHUNK_SIZE,
            morphologies=MorphologySet(stored[:2], random.integers(0, 2, cells)),
            rotations=RotationSet(random.uniform(-80, 80, (cells, 3))),
            additional={"depth": random.random(cells), "axis": random.random((cells, 3))},
        )
        basket.append_data(chunk, (corner + random.random((cells // 3, 3))) * CHUNK_SIZE)
    pyramidal.label(["deep"], np.arange(0, len(pyramidal), 3))
    pyramidal.label(AWKWARD_LABELS, np.array([0, 1, 745]))

    def ends(cells, count, on_branches):
        places = random.integers(0, 3, (count, 2)) if on_branches else np.full((count, 2), -1)
        return np.column_stack([random.integers(0, len(cells), count), places])

    for tag, pre, post, count in [
        ("recurrent", pyramidal, pyramidal, 9000),
        ("inhibition", basket, pyramidal, 300),
        ("silent", pyramidal, basket, 0),
    ]:
        links = network.require_connectivity_set(pre.cell_type, post.cell_type, tag)
        for part in (count // 3, count - count // 3):
            links.connect(
                pre, post, ends(pre, part, pre is pyramidal), ends(post, part, post is pyramidal)
            )

    swc = b"1 1 0 0 0 2 -1\n2 3 0 4 0 1 1\n3 3 0 8 0 1 2\n"
    network.files.store(swc, meta={"source": "file:///data/cell.swc"}, id="imported")
    network.files.store("naïve text\n", meta={"author": "lab"}, id="notes.txt", encoding="utf-8")
    network.files.store(random.bytes(300_000) + b"!", id="blob.bin")


def load(path):
    """All that BSB loads, from a copy. Where BSB finds no column, the value is None."""
    import h5py

    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(path, Path(folder, "network.hdf5"))
        with h5py.File(copy, "r") as file:
            types = list(file["placement"])
        files = load_files(copy)
        network = scaffold(copy, types)
        return {
            "files": files,
            "placement": {name: load_cells(network.get_placement_set(name)) for name in types},
            "connectivity": {
                links.tag: load_connections(links) for links in network.get_connectivity_sets()
            },
            "morphologies": {
                stored.name: load_morphology(stored) for stored in network.morphologies.all()
            },
            "chunks": network.storage.get_chunk_stats(),
        }


def load_files(path):
    """Content, encoding and metadata by id."""
    from bsb import Storage

    store = Storage("hdf5", str(path)).files
    return {
        id: (store.load(id)[0], store.get_encoding(id), meta) for id, meta in store.all().items()
    }


def load_cells(cells):
    from bsb import DatasetNotFoundError

    try:
        rotations = np.array(cells.load_rotations())
    except DatasetNotFoundError:
        rotations = None
    shapes = cells.load_morphologies(allow_empty=True)
    labels = [[] for _ in range(len(cells))]
    for label in sorted(set().union(*cells.get_unique_labels())):
        for cell in cells.get_labelled([label]):
            labels[cell].append(label)
    chunks = cells.get_chunk_stats() if cells.get_all_chunks() else {}
    return {
        "count": len(cells),
        "position": cells.load_positions(),
        "rotation": rotations,
        "morphology": [shapes.names[index] for index in shapes.get_indices()] or None,
        "labels": labels,
        "additional": cells.load_additional(),
        "chunks": {int(chunk): count for chunk, count in chunks.items()},
    }


def load_connections(links):
    pre_locs, post_locs = links.load_connections().all()
    return {
        "pre": links.pre_type.name,
        "post": links.post_type.name,
        "pre_locs": pre_locs,
        "post_locs": post_locs,
    }


def load_morphology(stored):
    return {**describe_morphology(stored.load()), "meta": stored.get_meta()}


def describe_morphology(shape):
    branches = shape.branches
    number = {id(branch): index for index, branch in enumerate(branches)}
    return {
        "points": np.array(shape.points),
        "radii": np.array(shape.radii),
        "labels": [sorted(shape.labelsets[key]) for key in np.asarray(shape.labels)],
        "properties": {key: np.array(values) for key, values in shape.properties.items()},
        "lengths": [len(branch) for branch in branches],
        "parents": [number.get(id(branch.parent), -1) for branch in branches],
    }
