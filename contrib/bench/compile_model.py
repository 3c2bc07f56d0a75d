"""A whole compile of a point-neuron model: compile_model.py ENGINE SIDE

Three cell types fill SIDE by SIDE by 3 chunks, and each cell contacts ten others in its own chunk
and those around it. The ENGINE "free" is the floor: the storage calls of a compile that has just
run give their answers again, and store nothing.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

if "OMPI_COMM_WORLD_SIZE" not in os.environ and "PMI_SIZE" not in os.environ:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI

import numpy as np
from bsb import MPI, Configuration, ConnectionStrategy, PlacementStrategy, Scaffold, config, options
from workload import own_peak_kb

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


def model(engine: str, side: int) -> Scaffold:
    width, depth = side * CHUNK, DEPTH * CHUNK
    tree = {
        "storage": {"engine": engine, "root": f"compiled {side}.hdf5"},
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


def remember_storage_calls() -> None:
    """From the second time on, a call with the same arguments costs a lookup."""
    from bsbstore.plugin import ConnectivitySet, Engine, FileStore, PlacementSet

    answers: dict[Any, Any] = {}

    def remember(kind: type, name: str, key: Callable[..., Any], keeps: bool = True) -> None:
        real = getattr(kind, name)

        def call(*arguments: Any, **named: Any) -> Any:
            known = kind, name, key(*arguments)
            if known not in answers:
                answers[known] = real(*arguments, **named)
            return answers[known]

        setattr(kind, name, call if keeps else staticmethod(call))

    def cells(ps: Any, *_: Any) -> Any:
        return ps.tag, tuple(ps._chunks or ())

    remember(PlacementSet, "exists", lambda engine, cell_type: cell_type.name, keeps=False)
    remember(PlacementSet, "append_data", lambda ps, chunk, *_: (ps.tag, chunk.id))
    remember(PlacementSet, "load_positions", cells)
    remember(PlacementSet, "get_all_chunks", cells)
    remember(ConnectivitySet, "require", lambda engine, pre, post, tag: tag, keeps=False)
    remember(ConnectivitySet, "connect", lambda cs, sources, *_: (cs.tag, cells(sources)))
    remember(Engine, "exists", lambda engine: None)
    remember(FileStore, "store_active_config", lambda *_: None)


def compile_timed(network: Scaffold) -> float:
    MPI.barrier()
    started = time.perf_counter()
    network.compile(append=True)
    MPI.barrier()
    return time.perf_counter() - started


def main(engine: str, side: int) -> None:
    options.verbosity = 0
    warnings.filterwarnings("ignore", "Slow HDF5 locking")
    # Every contender runs after a first compile, as the floor must.
    if engine == "free":
        first, network = model("bsbstore", side), model("bsbstore", side)
        remember_storage_calls()
        compile_timed(first)
    else:
        compile_timed(model(engine, 1))
        network = model(engine, side)
    seconds = compile_timed(network)
    if MPI.get_rank() == 0:
        print(f"{seconds:.6f} {own_peak_kb()} 0")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
