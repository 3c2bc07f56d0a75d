"""The sample with what a copy could lose, and what a judge does to a network afterwards."""

import json

import numpy as np

from support import networks

TYPES = ["pyramidal", "L2-3 básket", "unplaced", "afferent", "gappy"]
META = {"weights": np.array([1.5, 2]), "limit": float("inf"), "seed": 2**63 - 1, "by": "lab"}


def extend(path):
    from bsb import Chunk

    network = networks.scaffold(path, TYPES)
    pyramidal, afferent, gappy = map(network.get_placement_set, ["pyramidal", *TYPES[3:]])
    chunks = [Chunk((x, 0, 0), [networks.CHUNK_SIZE] * 3) for x in range(3)]
    afferent.append_entities(chunks[0], 5)
    afferent.append_entities(chunks[2], 2)
    gap = np.nan
    gappy.append_data(
        chunks[0], np.array([[1, gap, 3], [4, 5, 6]]), additional={"w": np.array([gap, gap])}
    )
    gappy.append_data(chunks[1], np.full((1, 3), gap), additional={"w": np.array([np.inf])})
    gappy.append_data(chunks[2], np.array([[101.0, 2, -0.0]]))
    links = network.require_connectivity_set(afferent.cell_type, pyramidal.cell_type, "drive")
    for chunk in (chunks[0], chunks[2]):
        links.chunk_connect(
            chunk, chunks[1], [[i % 2, -1, -1] for i in range(30)], [[i, 0, 1] for i in range(30)]
        )
    network.morphologies.set_all_meta(
        {
            name: {**meta, **(META if name == "spare" else {})}
            for name, meta in network.morphologies.get_all_meta().items()
        }
    )


def connect_further(path):
    """Opens the network as its user would, and connects the last cell to the first."""
    from bsb import from_storage

    network = from_storage(str(path))
    cells = network.get_placement_set("pyramidal")
    links = network.get_connectivity_set("recurrent")
    links.connect(cells, cells, [[len(cells) - 1, 7, 7]], [[0, 9, 9]])
    return np.hstack(links.load_connections().all())


def stored_columns(path, cell_type):
    """Every dataset of a set that has rows, except those that number their texts."""
    import h5py

    found = {}
    with h5py.File(path) as file:
        group = file["placement"][cell_type]
        group.visititems(
            lambda name, item: (
                found.update({name: item[:]})
                if isinstance(item, h5py.Dataset)
                and len(item)
                and not name.endswith(("labels", "morphology"))
                else None
            )
        )
        return found, json.loads(group.attrs.get("chunks", "{}"))
