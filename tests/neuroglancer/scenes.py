"""Networks for the viewer, for a judge to write."""

import numpy as np

from support import networks

# They would end a comment, a string or a directive, or be the same identifier.
NAMES = [
    'a"\n}#uicontrol',
    "a_uicontrol",
    "A uicontrol",
    "<img src=x onerror=alert(1)>",
    "小脑",
    "-",
]
LAYERS = 4


def segment(types, name, cell):
    return (sorted(types).index(name) + 1) * 10**10 + int(cell)


def write_large(path):
    """More somata than one tile holds: a lattice stored layer by layer, and a few others."""
    from bsb import Chunk

    random = np.random.default_rng(3)
    network = networks.scaffold(path, ["lattice", "rare", "afferent"])
    lattice, rare, afferent = map(network.get_placement_set, ["lattice", "rare", "afferent"])
    shape = np.array([LAYERS, 32, 32])
    points = (np.indices(shape).reshape(3, -1).T + 0.5) / shape
    with network.storage.write_scope():
        for corner in np.indices((7, 3, 2)).reshape(3, -1).T - (4, 1, 2):
            chunk = Chunk(corner, [networks.CHUNK_SIZE] * 3)
            lattice.append_data(chunk, (corner + points[:, ::-1]) * networks.CHUNK_SIZE)
            rare.append_data(chunk, (corner + random.random((3, 3))) * networks.CHUNK_SIZE)
        afferent.append_entities(Chunk((40, 0, 0), [networks.CHUNK_SIZE] * 3), 5)
    return {"lattice": lattice.load_positions(), "rare": rare.load_positions()}


def write_sparse(path):
    """Cells that stand apart, of types and in sets with awkward names. The first has a morphology,
    whose dendrite goes up and whose axon goes down, and is joined to the second of each type.
    The last set also ends at the soma of the second cell."""
    from bsb import Branch, Chunk, Morphology, MorphologySet

    network = networks.scaffold(path, NAMES)
    soma = Branch(np.zeros((1, 3)), [2.0])
    soma.label(["soma"])
    for label, sign in ("dendrites", 1), ("axon", -1):
        branch = Branch(np.outer(np.arange(8), [0, 0, 4.0 * sign]), np.ones(8))
        branch.label([label])
        soma.attach_child(branch)
    stored = network.morphologies.save("rod", Morphology([soma]))
    chunk = Chunk((0, 0, 0), [networks.CHUNK_SIZE] * 3)
    sets = [network.get_placement_set(name) for name in sorted(NAMES)]
    for index, cells in enumerate(sets):
        shapes = None if index else MorphologySet([stored], [0, 0])
        positions = np.array([[2 + 9 * index, 1, 25], [6 + 8 * index, 1, 10]], float)
        cells.append_data(chunk, positions, morphologies=shapes)
    sets[1].label(['zone "A", upper'], np.array([1]))
    for index, cells in enumerate(sets[1:], 1):
        tag = cells.cell_type.name
        links = network.require_connectivity_set(cells.cell_type, sets[0].cell_type, tag)
        links.connect(cells, sets[0], [[1, -1, -1]], [[0, 1, index]])
    links.connect(cells, sets[0], [[0, -1, -1]], [[1, -1, -1]])
    return [cells.load_positions() for cells in sets]


def write_many(path):
    """More types than get a control for their colour, and positions that are none."""
    from bsb import Chunk

    names = [f"t{index:03}" for index in range(140)]
    network = networks.scaffold(path, names)
    positions = np.indices((14, 1, 10)).reshape(3, -1).T * 3.5
    with network.storage.write_scope():
        for name, position in zip(names, positions, strict=True):
            rows = np.array([position, [np.nan, 0, 0], [0, np.inf, 0], [0, 0, 1e300]])
            cells = network.get_placement_set(name)
            cells.append_data(Chunk((0, 0, 0), [networks.CHUNK_SIZE] * 3), rows)
    return positions
