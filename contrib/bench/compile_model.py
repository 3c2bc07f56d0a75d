"""A whole compile of a point-neuron model: compile_model.py ENGINE SIDE FOLDER

Three cell types fill SIDE by SIDE by 3 chunks, and each cell contacts ten others in its own chunk
and those around it. It prints the seconds and, with the plugin, the number of commits.
"""

import os
import sys
import time
import warnings
from typing import Any

if "OMPI_COMM_WORLD_SIZE" not in os.environ and "PMI_SIZE" not in os.environ:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI

import numpy as np
from bsb import MPI, Configuration, ConnectionStrategy, PlacementStrategy, Scaffold, config, options

CHUNK, DEPTH, CONTACTS = 100, 3, 10
CELLS = {"pyramidal": 160, "basket": 40, "stellate": 40}  # in each chunk
RULES = [
    ("pyramidal", "pyramidal"),
    ("basket", "pyramidal"),
    ("pyramidal", "basket"),
    ("pyramidal", "stellate"),
]


@config.node
class Scatter(PlacementStrategy):
    def place(self, chunk: Any, indicators: dict[str, Any]) -> None:
        for name, indicator in indicators.items():
            random = np.random.default_rng([chunk.id, *name.encode()])
            positions = chunk.ldc + CHUNK * random.random((CELLS[name], 3))
            self.place_cells(indicator, positions, chunk)


@config.node
class Nearby(ConnectionStrategy):
    """A job has one presynaptic chunk, whose cells reach into the 26 chunks around it too."""

    def get_region_of_interest(self, chunk: Any) -> list[Any]:
        if not hasattr(self, "_chunks"):
            self._chunks = self.postsynaptic.get_all_chunks()
            self._corners = np.array(self._chunks)
        near = np.abs(self._corners - np.asarray(chunk)).max(axis=1) <= 1
        return [self._chunks[i] for i in np.flatnonzero(near)]

    def connect(self, pre: Any, post: Any) -> None:
        (sources,), (targets,) = pre.placement, post.placement
        origins, ends = sources.load_positions(), targets.load_positions()
        random = np.random.default_rng([pre.roi[0].id, *self.name.encode()])
        locations = np.full((2, len(origins) * CONTACTS, 3), -1)
        locations[0, :, 0] = np.repeat(np.arange(len(origins)), CONTACTS)
        locations[1, :, 0] = random.integers(len(ends), size=len(origins) * CONTACTS)
        self.connect_cells(sources, targets, *locations)


def model(engine: str, side: int, folder: str) -> Scaffold:
    width, depth = side * CHUNK, DEPTH * CHUNK
    tree = {
        "storage": {"engine": engine, "root": f"{folder}/compiled {side}.hdf5"},
        "network": {"x": width, "y": width, "z": depth, "chunk_size": CHUNK},
        "partitions": {"layer": {"thickness": depth}},
        "cell_types": {name: {"spatial": {"radius": 2, "count": 1}} for name in CELLS},
        "placement": {name: Scatter(partitions=["layer"], cell_types=[name]) for name in CELLS},
        "connectivity": {
            f"{pre}_to_{post}": Nearby(
                presynaptic={"cell_types": [pre]}, postsynaptic={"cell_types": [post]}
            )
            for pre, post in RULES
        },
    }
    return Scaffold(Configuration.default(**tree), clear=True)


def commits_of(network: Scaffold) -> int:
    if network.storage.format != "bsbstore":
        return 0
    return int(network.storage._engine.network.counters.commits)


def compile_timed(network: Scaffold) -> float:
    MPI.barrier()
    started = time.perf_counter()
    network.compile(append=True)
    MPI.barrier()
    return time.perf_counter() - started


def main(engine: str, side: int, folder: str) -> None:
    options.verbosity = 0
    warnings.filterwarnings("ignore", "Slow HDF5 locking")
    compile_timed(model(engine, 1, folder))  # so that Python has loaded all that a compile needs
    network = model(engine, side, folder)
    before = commits_of(network)
    if log := os.environ.get("SSHFS_LOG"):
        os.truncate(log, 0)
    seconds = compile_timed(network)
    if MPI.get_rank() == 0:
        print(f"{seconds:.6f} {commits_of(network) - before}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
