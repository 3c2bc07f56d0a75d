"""A model to validate, and scripts that do so: validation_peers.py JOB ARGUMENT...

A job writes into out/ the tables that summary/sets/links has. Its digest is of all that is exact.
"""

import resource
import shutil
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from mount_peers import open_copy
from scipy.sparse import coo_array
from scipy.spatial.distance import cdist
from workload import BRANCHES, CELLS, PAIR_ROWS, PARTNERS, POINTS, Workload, digest_of

OUT = Path("out")
SHAPES, SAMPLED_CELLS, MAX_BINS = 10, 4096, 30
ROUND_WIDTHS = [digit * 10**power for power in range(6) for digit in (1, 2, 5)]

Work = Callable[[], object]


def write_model(path: str, chunks: int) -> None:
    """Cells with morphologies, connected at random to those of the next chunks."""
    from bsb import Branch, Morphology, MorphologySet

    random = np.random.default_rng(0)
    workload = Workload(path, chunks, "bsbstore")
    network, cells = workload.network, workload.cells
    links = network.require_connectivity_set(cells.cell_type, cells.cell_type, "links")
    length = POINTS // BRANCHES

    def shape() -> Any:
        branches = [Branch(random.random((length, 3)), np.ones(length)) for _ in range(BRANCHES)]
        for branch in branches:
            branch.label([str(random.choice(["soma", "axon", "dendrites"]))])
        return Morphology(branches)

    def ends() -> Any:
        """A pair has two or three synapses."""
        ids = random.choice(CELLS, PAIR_ROWS * 2 // 5)
        places = random.integers(0, [BRANCHES, length], (PAIR_ROWS, 2))
        return np.column_stack([np.resize(ids, PAIR_ROWS), places])

    shapes = [network.morphologies.save(f"m{i}", shape()) for i in range(SHAPES)]
    with workload.storage.write_scope():
        for chunk in workload.chunks:
            positions = chunk.ldc + random.random((CELLS, 3)) * chunk.dimensions
            cells.append_data(chunk, positions, MorphologySet(shapes, random.choice(SHAPES, CELLS)))
        for i, chunk in enumerate(workload.chunks):
            for k in range(min(chunks, PARTNERS)):
                links.chunk_connect(chunk, workload.chunks[(i + k) % chunks], ends(), ends())


def write_distances(positions: Any, pairs: Any) -> None:
    apart = pairs.row != pairs.col
    linked = np.linalg.norm(positions[pairs.row[apart]] - positions[pairs.col[apart]], axis=1)
    width = next(width for width in ROUND_WIDTHS if width * MAX_BINS > linked.max())
    bins = int(linked.max() // width) + 1
    connected, edges = np.histogram(linked, bins, (0, bins * width))
    sample = np.random.default_rng(0).choice(positions, (2, SAMPLED_CELLS))
    possible = np.histogram(cdist(*sample), bins, (0, bins * width))[0]
    possible = possible * (len(positions) / SAMPLED_CELLS) ** 2
    columns = {"from_um": edges[:-1], "connected": connected, "possible": possible}
    pl.DataFrame(columns).write_csv(OUT / "distance.csv")


def write_compartments(shapes: Any, ends: Any) -> None:
    loaded = list(shapes.iter_morphologies(unique=True))
    starts = np.array([np.cumsum([0, *map(len, shape.branches)]) for shape in loaded])
    starts += POINTS * np.arange(len(loaded))[:, None]
    labels = [";".join(sorted(s.labelsets[key])) for s in loaded for key in np.asarray(s.labels)]
    indices = shapes.get_indices()
    found: Counter[tuple[str, str]] = Counter()
    for end, (cell, branch, point) in zip(("pre", "post"), (end.T for end in ends), strict=True):
        on_points = np.bincount(starts[indices[cell], branch] + point, minlength=len(labels))
        for label, synapses in zip(labels, on_points.tolist(), strict=True):
            found[end, label] += synapses
    rows = [(*key, synapses) for key, synapses in found.items() if synapses]
    pl.DataFrame(rows, ["end", "label", "synapses"], orient="row").write_csv(
        OUT / "compartments.csv"
    )


def all_by_bsb(path: str) -> Work:
    """It draws no picture."""
    workload = open_copy(path)

    def work() -> None:
        with workload.storage.read_scope():
            positions = workload.cells.load_positions()
            ends = workload.network.get_connectivity_set("links").load_connections().all()
            write_compartments(workload.cells.load_morphologies(), ends)
        cells = len(positions)
        pre, post = (end[:, 0] for end in ends)
        matrix = coo_array((np.ones(len(pre), np.int32), (pre, post)), (cells, cells)).tocsr()
        pairs = matrix.tocoo()
        columns = {"pre": pairs.row, "post": pairs.col, "synapses": pairs.data}
        pl.DataFrame(columns).write_parquet(OUT / "pairs.parquet", compression="uncompressed")
        for name, ids, axis in ("divergence", pairs.row, 1), ("convergence", pairs.col, 0):
            degrees = {"partners": np.bincount(ids, minlength=cells), "synapses": matrix.sum(axis)}
            pl.DataFrame(degrees).with_row_index("id").write_csv(OUT / f"{name}.csv")
        write_distances(positions, pairs)

    return work


def pairs_by_polars(path: str, chunks: str) -> Work:
    def work() -> None:
        grouped = pl.scan_parquet(path).group_by("pre", "post")
        pairs = grouped.len("synapses").sort("pre", "post").collect()
        pairs.write_parquet(OUT / "pairs.parquet", compression="uncompressed")
        for name, end in ("divergence", "pre"), ("convergence", "post"):
            degrees = pairs.group_by(id=end).agg(partners=pl.len(), synapses=pl.sum("synapses"))
            ids = pl.select(
                id=pl.int_range(int(chunks) * CELLS, dtype=pl.Int64).cast(pairs[end].dtype)
            )
            every = ids.join(degrees, "id", "left", maintain_order="left")
            every.fill_null(0).write_csv(OUT / f"{name}.csv")

    return work


def digest() -> int:
    tables = [pl.read_parquet(OUT / "pairs.parquet")]
    tables += [pl.read_csv(OUT / f"{name}.csv") for name in ("divergence", "convergence")]
    if (OUT / "distance.csv").exists():
        tables += [pl.read_csv(OUT / "distance.csv").select("from_um", "connected")]
        tables += [pl.read_csv(OUT / "compartments.csv").sort("end", "label").select("synapses")]
    return digest_of(table.cast(pl.Int64).to_numpy() for table in tables)


def main(job: str, *arguments: str) -> None:
    """It prints seconds, peak kB and a digest. The job "digest" only looks at what is in out/."""
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    if job == "write_model":
        return write_model(arguments[0], int(arguments[1]))
    work: Work = tuple if job == "digest" else globals()[job](*arguments)
    OUT.mkdir(exist_ok=True)
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    print(f"{seconds:.6f} {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss} {digest()}")
    shutil.rmtree(OUT)
    Path("copy.hdf5").unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
