"""The jobs of workload.c, through BSB: workload.py JOB NETWORK COUNT ENGINE"""

import contextlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

CELLS, PARTNERS, PAIR_ROWS, POINTS, BRANCHES, POOL_ROWS = 1000, 20, 2500, 500, 10, 1 << 18
# Their decimals do not end, as with the positions of a real network.
FLOATS = (np.arange(3 * POOL_ROWS) * 7919 % 100003 / 1001).reshape(-1, 3)
LOCATIONS = np.arange(POOL_ROWS)[:, None] * [7919, 1, 1] % [CELLS, 7, 13]


def rows(pool: NDArray[Any], number: int, count: int) -> NDArray[Any]:
    return pool[number * 2503 % (POOL_ROWS - PAIR_ROWS) :][:count]


def digest_of(arrays: Iterable[NDArray[Any]]) -> int:
    digest, weight = 0, 1
    for array in arrays:
        words = np.ascontiguousarray(array).reshape(-1).view(np.uint64)
        for part in np.array_split(words, len(words) // POOL_ROWS + 1):
            weights = np.arange(weight, weight + 2 * len(part), 2, dtype=np.uint64)
            digest, weight = digest + int(part @ weights), weight + 2 * len(part)
    return digest % 2**64


def warm_memory() -> None:
    if size := int(os.environ.get("WARM_BYTES", 0)):
        np.ones(size, np.uint8)


class Workload:
    def __init__(self, path: str, count: int, engine: str) -> None:
        from bsb import Chunk, Configuration, Scaffold

        self.network = Scaffold(
            Configuration.default(
                storage={"engine": engine, "root": path},
                network={"x": 1000, "y": 1000, "z": 1000, "chunk_size": 100},
                cell_types={"cell": {"spatial": {"radius": 1, "count": 1}}},
            )
        )
        self.storage = self.network.storage
        self.cells = self.network.get_placement_set("cell")
        self.chunks = [Chunk((i % 10, i // 10 % 10, i // 100), [100] * 3) for i in range(count)]
        self.numbers = range(count)
        self.seconds = 0.0
        self.loaded: list[NDArray[Any]] = []

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        warm_memory()
        started = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - started

    def append_each(self) -> None:
        for i in self.numbers:
            self.cells.append_data(self.chunks[i], rows(FLOATS, i, CELLS))

    def place(self) -> None:
        with self.timed(), self.storage.write_scope():
            self.append_each()

    def place_unscoped(self) -> None:
        with self.timed():
            self.append_each()

    def connect(self) -> None:
        self.place()
        count = len(self.chunks)
        partners = min(count, PARTNERS)
        cell_type = self.cells.cell_type
        links = self.network.require_connectivity_set(cell_type, cell_type, "links")
        with self.timed(), self.storage.write_scope():
            for pre in self.numbers:
                for k in range(partners):
                    number = pre * partners + k
                    links.chunk_connect(
                        self.chunks[pre],
                        self.chunks[(pre + k * (count // partners)) % count],
                        rows(LOCATIONS, 2 * number, PAIR_ROWS),
                        rows(LOCATIONS, 2 * number + 1, PAIR_ROWS),
                    )

    def load_connections(self) -> None:
        links = self.network.get_connectivity_set("links")
        with self.timed(), self.storage.read_scope():
            self.loaded = list(links.load_connections().all())

    def save_morphologies(self) -> None:
        from bsb import Branch, Morphology

        shapes = []
        for i in self.numbers:
            parts = np.split(rows(FLOATS, i, POINTS).copy(), BRANCHES)
            root, *children = (Branch(part, np.ones(len(part))) for part in parts)
            for child in children:
                root.attach_child(child)
            shapes.append(Morphology([root]))
            shapes[-1].optimize()
        with self.timed(), self.storage.write_scope():
            for i, shape in enumerate(shapes):
                self.network.morphologies.save(f"m{i}", shape)


def main(job: str, path: str, count: str, engine: str) -> None:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    workload = Workload(path, int(count), engine)
    getattr(workload, job)()
    print(f"{workload.seconds:.6f} {digest_of(workload.loaded)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
