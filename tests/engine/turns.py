"""What BSB does to a network, for a judge to run.

BSB cannot import `Chunk` before anything else, so each function opens its network first.
"""

import numpy as np

from support import networks

TYPES = ["pyramidal", "L2-3 básket", "unplaced"]


def carry_on(path):
    """Adds to each resource, in chunks and blocks that exist and in new ones."""
    random = np.random.default_rng(2)
    network = networks.scaffold(path, TYPES)
    from bsb import Chunk, MorphologySet, RotationSet

    shape = network.morphologies.save(
        f"bsb{len(network.files.all())}", networks.morphology(random, 2)
    )
    cells = network.get_placement_set("pyramidal")
    for corner in [(0, 0, 0), (3, 0, 0), (4, 0, 0)]:
        cells.append_data(
            Chunk(corner, [networks.CHUNK_SIZE] * 3),
            random.random((70, 3)),
            morphologies=MorphologySet([shape], np.zeros(70, int)),
            rotations=RotationSet(random.uniform(-80, 80, (70, 3))),
            additional={"depth": random.random(70), "axis": random.random((70, 3))},
        )
    cells.label(["deep", "late"], np.array([2, 50]))
    cells.remove_labels(["deep"], np.array([0, 3]))
    ends = random.integers(0, [len(cells), 3, 3], (2, 500, 3))
    network.require_connectivity_set(cells.cell_type, cells.cell_type, "recurrent").connect(
        cells, cells, *ends
    )
    network.files.store(b"from BSB", id=shape.name)


def clear(path):
    """Leaves stale counters and a stale index behind, as BSB 7 does."""
    network = networks.scaffold(path, TYPES)
    network.get_connectivity_set("inhibition").clear()
    network.get_placement_set("L2-3 básket").clear()
    network.morphologies.remove("spare")


def add_entities(path, count):
    cells = networks.scaffold(path, TYPES).get_placement_set("unplaced")
    from bsb import Chunk

    cells.append_entities(Chunk((2, 0, 0), [networks.CHUNK_SIZE] * 3), count)


def select(path, chunks, labels):
    network = networks.scaffold(path, TYPES)
    from bsb import Chunk

    chunks = [Chunk.from_id(id, [networks.CHUNK_SIZE] * 3) for id in chunks]
    cells = network.get_placement_set("pyramidal", chunks=chunks)
    found = {"ids": cells.load_ids(), "positions": cells.load_positions()}
    cells.set_label_filter(labels)
    found["labelled"] = cells.load_positions()
    links = network.get_connectivity_set("recurrent")
    for name, rows in {
        "incoming": links.load_connections().incoming(),
        "from": links.load_connections().from_(chunks).as_globals(),
        "to": links.load_connections().to(chunks).as_globals(),
        "scoped": links.load_connections().from_(chunks).to(chunks).as_scoped(),
    }.items():
        found[name] = np.hstack(rows.all())
    found["locals"] = sorted(chunk.id for chunk in links.get_local_chunks("inc"))
    found["partners"] = sorted(chunk.id for chunk in links.get_global_chunks("out", chunks[0]))
    found["block"] = np.hstack(links.load_block_connections("out", chunks[0], chunks[1]))
    return found


def open_stored(path):
    from bsb import from_storage

    network = from_storage(str(path))
    return {cells.tag: len(cells) for cells in network.get_placement_sets()}


def connect_first_chunk(path, partners):
    links = networks.scaffold(path, TYPES).get_connectivity_set("wide")
    from bsb import Chunk

    for partner in partners:
        pair = [Chunk.from_id(id, [networks.CHUNK_SIZE] * 3) for id in (0, partner)]
        links.chunk_connect(*pair, np.array([[0, 1, 1]]), np.array([[0, 2, 2]]))
