"""What people do without the tree's answers: question_peers.py JOB ARGUMENT..."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from mount_peers import open_copy

# It gives the digest.
Work = Callable[[], object]


def summary_by_bsb(path: str) -> Work:
    workload = open_copy(path)

    def work() -> str:
        with workload.storage.read_scope():
            positions = workload.cells.load_positions()
            ends = workload.network.get_connectivity_set("links").load_connections().all()
        cells = len(positions)
        np.ptp(positions, axis=0)
        pre, post = (end[:, 0] for end in ends)
        pairs, synapses = np.unique(pre * cells + post, return_counts=True)
        degrees = [np.bincount(ids) for ids in (pairs % cells, pairs // cells)]
        convergence, divergence = (degree[degree > 0] for degree in degrees)
        figures = [len(pre), len(pairs)]
        for values in synapses, convergence, divergence:
            figures += [values.mean(), values.std()]
        figures += [(pre == post).sum(), cells - len(divergence), cells - len(convergence)]
        sources, targets = np.divmod(pairs, cells)
        apart = sources != targets
        mutual = np.intersect1d(pairs, (targets * cells + sources)[apart], assume_unique=True)
        figures += [apart.sum() / (cells * (cells - 1)), len(mutual) / apart.sum()]
        return ",".join(f"{figure:.6f}" for figure in figures)

    return work


def inputs_by_bsb(path: str) -> Work:
    from bsb import Chunk

    workload = open_copy(path)

    def work() -> str:
        with workload.storage.read_scope():
            links = workload.network.get_connectivity_set("links").load_connections()
            pre, post = links.incoming().to([Chunk((0, 0, 0), None)]).as_globals().all()
        sources = pre[post[:, 0] == 0, 0]
        return f"{len(sources)},{sources.sum()}"

    return work


def main(job: str, *arguments: str) -> None:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    work: Work = globals()[job](*arguments)
    started = time.perf_counter()
    digest = work()
    seconds = time.perf_counter() - started
    print(f"{seconds:.6f} {digest}")
    Path("copy.hdf5").unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
