"""diff and extract with BSB and numpy: whole_peers.py JOB ARGUMENT..."""

import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
from workload import Workload

Work = Callable[[], str]


def open_copy(path: str, name: str) -> Workload:
    """BSB writes to a file when it opens it."""
    return Workload(str(shutil.copyfile(path, f"copy-{name}.hdf5")), 0, "hdf5")


def shuffle(source: str, target: str) -> Work:
    """A copy with the rows of every block in a random order, and one of them changed."""
    random = np.random.default_rng(1)
    with h5py.File(shutil.copyfile(source, target), "a") as file:
        for direction in ("out", "inc"):
            for chunk in file[f"connectivity/links/{direction}"].values():
                rows = len(chunk["local_locs"])
                starts = sorted(chunk.attrs[key] for key in chunk.attrs if key.isdigit())
                blocks = np.split(np.arange(rows), starts[1:])
                order = np.concatenate([[b[0], *random.permutation(b[1:])] for b in blocks])
                for table in chunk.values():
                    table[:] = table[:][order]
        file["connectivity/links/out/0/local_locs"][0, 2] += 1
        file["connectivity/links/inc/0/global_locs"][0, 2] += 1
    return lambda: "-"


def diff(*paths: str) -> Work:
    sides = [open_copy(path, name) for path, name in zip(paths, "ab", strict=True)]

    def work() -> str:
        positions, tables = [], []
        for side in sides:
            with side.storage.read_scope():
                positions.append(side.cells.load_positions())
                ends = side.network.get_connectivity_set("links").load_connections().all()
            tables.append([*ends[0].T, *ends[1].T])
        # A row as one number sorts several times faster than with lexsort.
        sizes = [max(a.max(), b.max()) + 1 for a, b in zip(*tables, strict=True)]
        (a, in_a), (b, in_b) = (
            np.unique(np.ravel_multi_index(table, sizes), return_counts=True) for table in tables
        )
        places = np.searchsorted(b, a).clip(max=len(b) - 1)
        shared = np.minimum(in_a, in_b[places])[b[places] == a].sum()
        moved = (positions[0] != positions[1]).any(axis=1).sum()
        return ",".join(str(n) for n in (moved, in_a.sum() - shared, in_b.sum() - shared) if n)

    return work


def extract(path: str, new: str, box: str) -> Work:
    source, target = open_copy(path, "a"), Workload(new, 0, "hdf5")
    low, high = np.array(box.split(","), float).reshape(2, 3)
    cell_type = target.cells.cell_type
    links = source.network.get_connectivity_set("links")
    kept_links = target.network.require_connectivity_set(cell_type, cell_type, "links")

    def work() -> str:
        from bsb import Chunk

        with source.storage.read_scope(), target.storage.write_scope():
            positions = source.cells.load_positions()
            inside = ((positions >= low) & (positions < high)).all(axis=1)
            counts = {int(id): count for id, count in source.cells.get_chunk_stats().items()}
            rows, first = {}, 0
            for id, count in sorted(counts.items()):
                stays = inside[first : first + count]
                ids = first + np.flatnonzero(stays)
                rows[id], first = np.where(stays, np.cumsum(stays) - 1, -1), first + count
                chunk = Chunk.from_id(id, [100] * 3)
                target.cells.append_data(chunk, positions[ids], additional={"source_id": ids})
            for _, start, end, (pre, post) in links.flat_iter_connections("out"):
                pre[:, 0], post[:, 0] = rows[start.id][pre[:, 0]], rows[end.id][post[:, 0]]
                stays = (pre[:, 0] >= 0) & (post[:, 0] >= 0)
                kept_links.chunk_connect(start, end, pre[stays], post[stays])
        return "-"

    return work


def main(job: str, *arguments: str) -> None:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    work = globals()[job](*arguments)
    started = time.perf_counter()
    digest = work()
    seconds = time.perf_counter() - started
    for copy in Path().glob("copy-?.hdf5"):
        copy.unlink()
    print(seconds, digest)


if __name__ == "__main__":
    main(*sys.argv[1:])
