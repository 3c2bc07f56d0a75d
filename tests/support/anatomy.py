"""A network with all that makes questions about cells awkward, and BSB's answers to them."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

from support import networks

TAG = '=odd, "set"'


def extend(path):
    """Adds entities, cells turned every way, and ends that do not exist, to the sample."""
    from bsb import Chunk, MorphologySet, RotationSet

    random = np.random.default_rng(2)
    types = ["pyramidal", "L2-3 básket", "unplaced", "turned", "afferent"]
    network = networks.scaffold(path, types)
    turned, afferent = map(network.get_placement_set, types[3:])
    chunk = Chunk((0, 0, 0), [networks.CHUNK_SIZE] * 3)
    stored = [network.morphologies.preload(name) for name in ("short", "tall", "spare")]
    turned.append_data(
        chunk,
        random.random((300, 3)) * [50, 50, 0],
        morphologies=MorphologySet(stored, random.integers(0, 3, 300)),
        rotations=RotationSet(random.uniform(-180, 180, (300, 3))),
    )
    afferent.append_entities(chunk, 5)

    def ends(cells, count, low, high):
        return np.column_stack(
            [random.integers(0, cells, count), random.integers(low, high, (count, 2))]
        )

    def connect(tag, pre, post, *locations):
        links = network.require_connectivity_set(pre.cell_type, post.cell_type, tag)
        links.connect(pre, post, *locations)

    connect(TAG, turned, turned, ends(280, 3000, -2, 8), ends(290, 3000, -1, 4))
    connect("drive", afferent, turned, ends(4, 60, -1, 0), ends(20, 60, 0, 2))
    connect("stray", turned, turned, [[1, 0, 0], [300, 0, 0], [-7, 0, 0]], [[2, 0, 1]] * 3)


def place_morphologies(path):
    """For each type and cell the points of each branch, as BSB rotates and translates them."""
    import h5py

    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(path, Path(folder, "network.hdf5"))
        with h5py.File(copy) as file:
            types = list(file["placement"])
        network = networks.scaffold(copy, types)
        placed = {}
        for name in ("pyramidal", "turned"):
            cells = network.get_placement_set(name)
            shapes = cells.load_morphologies().iter_morphologies(cache=True)
            poses = zip(shapes, cells.load_rotations(), cells.load_positions(), strict=True)
            placed[name] = [
                [np.array(branch.points) for branch in shape.rotate(turn).translate(at).branches]
                for shape, turn, at in poses
            ]
        return placed


def locate(answers, cell_type, locations):
    """Where BSB has each end, or NaN."""
    positions = answers["placement"][cell_type]["position"]
    placed = answers["placed"].get(cell_type)
    xyz = np.full((len(locations), 3), np.nan)
    for row, (cell, branch, point) in enumerate(locations.tolist()):
        if not 0 <= cell < len(positions):
            continue
        if branch == -1:
            xyz[row] = positions[cell]
        elif placed and 0 <= branch < len(placed[cell]) and 0 <= point < len(placed[cell][branch]):
            xyz[row] = placed[cell][branch][point]
    return xyz


@pytest.fixture(scope="session")
def awkward(bsb7, sample, tmp_path_factory):
    """The sample with entities, more rotations, and ends of connections that do not exist."""
    path = shutil.copyfile(sample, tmp_path_factory.mktemp("awkward") / "awkward.hdf5")
    bsb7(extend, path)
    return path


@pytest.fixture(scope="session")
def answers(bsb7, awkward):
    """What BSB loads from it, and under "placed" its morphologies where they stand."""
    loaded = bsb7(networks.load, awkward)
    # BSB's len() leaves entities out, though its counters have them.
    entities = loaded["placement"]["afferent"]
    entities["count"] = sum(entities["chunks"].values())
    entities["labels"] = [[]] * entities["count"]
    return {**loaded, "placed": bsb7(place_morphologies, awkward)}
