"""What people do without the tree's answers: question_peers.py JOB ARGUMENT..."""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import duckdb
import h5py
import libsonata
import numpy as np
from mount_peers import open_copy

# It gives the digest.
Work = Callable[[], object]

PLACES = ["pre_branch", "pre_point", "post_branch", "post_point"]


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


def write_edges(path: str) -> None:
    """Sorted by target, which is the quickest for a cell's inputs, and with libsonata's indices."""
    workload = open_copy(path)
    pre, post = workload.network.get_connectivity_set("links").load_connections().all()
    order = np.argsort(post[:, 0], kind="stable")
    with h5py.File("edges.h5", "w") as file:
        edges = file.create_group("edges/links")
        for name, end in ("source", pre), ("target", post):
            edges[f"{name}_node_id"] = end[order, 0].astype(np.uint64)
            edges[f"{name}_node_id"].attrs["node_population"] = "cell"
        edges["edge_type_id"] = np.zeros(len(order), np.int64)
        for name, values in zip(PLACES, [*pre.T[1:], *post.T[1:]], strict=True):
            edges[f"0/{name}"] = values[order].astype(np.int32)
    cells = len(workload.cells)
    libsonata.EdgePopulation.write_indices("edges.h5", "links", cells, cells)


def inputs_by_libsonata(path: str, cells: str) -> Work:
    if not Path("edges.h5").exists():
        write_edges(path)
    edges = libsonata.EdgeStorage("edges.h5").open_population("links")

    def inputs(cell: int) -> int:
        found = edges.afferent_edges(cell)
        columns = [edges.source_nodes(found), *(edges.get_attribute(n, found) for n in PLACES)]
        return int(columns[0].sum())

    inputs(0)
    return lambda: sum(map(inputs, range(1, int(cells))))


def group_by(path: str, times: str) -> Work:
    query = f"""SELECT sum(post * inputs), count(*)
                FROM (SELECT post, count(*) AS inputs FROM '{path}' GROUP BY post)"""
    database = duckdb.connect()
    database.execute("SELECT 1").fetchall()

    def work() -> str:
        return "{},{}".format(*database.execute(query).fetchall()[0])

    for _ in range(int(times) - 1):
        work()
    return work


def main(job: str, *arguments: str) -> None:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    work: Work = globals()[job](*arguments)
    started = time.perf_counter()
    digest = work()
    seconds = time.perf_counter() - started
    print(f"{seconds:.6f} {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss} {digest}")
    Path("copy.hdf5").unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
