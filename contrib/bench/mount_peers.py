"""What people do without the mount: mount_peers.py JOB ARGUMENT...

A job that makes CSV writes out.csv, with the columns that the mount has.
"""

import hashlib
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import polars as pl
from workload import Workload, digest_of, warm_memory

ENDS = ["pre", "pre_branch", "pre_point", "post", "post_branch", "post_point"]
LACKING = ["rot_x", "rot_y", "rot_z", "morphology", "labels"]

Work = Callable[[], object]


def cell_columns(chunks: dict[int, int], positions: Any) -> dict[str, Any]:
    return {
        "id": np.arange(len(positions)),
        "chunk": np.repeat(list(chunks), list(chunks.values())),
        **dict(zip("xyz", positions.T, strict=True)),
    }


def open_copy(path: str) -> Workload:
    """BSB writes to a file when it opens it."""
    return Workload(str(shutil.copyfile(path, "copy.hdf5")), 0, "hdf5")


def cells_by_bsb(path: str) -> Work:
    workload = open_copy(path)

    def work() -> None:
        with workload.storage.read_scope():
            counts = {int(id): count for id, count in workload.cells.get_chunk_stats().items()}
            columns = cell_columns(dict(sorted(counts.items())), workload.cells.load_positions())
        pd.DataFrame(columns | dict.fromkeys(LACKING)).to_csv("out.csv", index=False)

    return work


def connections_by_bsb(path: str) -> Work:
    workload = open_copy(path)

    def work() -> None:
        with workload.storage.read_scope():
            ends = workload.network.get_connectivity_set("links").load_connections().all()
        pd.DataFrame(np.hstack(ends), columns=ENDS).to_csv("out.csv", index=False)

    return work


def cells_by_h5py(path: str) -> Work:
    def work() -> None:
        with h5py.File(path) as file:
            cells = file["placement/cell"]
            parts = {id: cells[f"{id}/position"][()] for id in sorted(map(int, cells))}
        counts = {id: len(part) for id, part in parts.items()}
        frame = pl.DataFrame(cell_columns(counts, np.concatenate(list(parts.values()))))
        frame.with_columns(pl.lit(None).alias(name) for name in LACKING).write_csv("out.csv")

    return work


def connections_by_h5py(path: str) -> Work:
    def work() -> None:
        blocks = []
        with h5py.File(path) as file:
            cells, out = file["placement/cell"], file["connectivity/links/out"]
            ids = sorted(map(int, cells))
            counts = [len(cells[f"{id}/position"]) for id in ids]
            first_id = dict(zip(ids, np.cumsum([0, *counts[:-1]]), strict=True))
            for id in sorted(map(int, out)):
                group = out[str(id)]
                table = np.hstack([group["local_locs"][()], group["global_locs"][()]])
                starts = sorted(
                    (group.attrs[key], int(key)) for key in group.attrs if key.isdigit()
                )
                parts = np.split(table, [start for start, _ in starts[1:]])
                for partner, part in sorted(zip((key for _, key in starts), parts, strict=True)):
                    part[:, 0] += first_id[id]
                    part[:, 3] += first_id[partner]
                    blocks.append(part)
        pl.from_numpy(np.concatenate(blocks), schema=ENDS).write_csv("out.csv")

    return work


def store_by_bsb(path: str, *files: str) -> Work:
    storage = Workload(path, 0, "hdf5").storage
    return lambda: [
        storage.files.store(Path(file).read_bytes(), id=Path(file).name) for file in files
    ]


def digest_csv() -> object:
    columns = pl.read_csv("out.csv", schema_overrides=dict.fromkeys("xyz", pl.Float64))
    return digest_of(column.to_numpy() for column in columns if not column.null_count())


def digest_files(path: str) -> object:
    with h5py.File(path) as file:
        contents = [item[()] for id, item in file["files"].items() if id.endswith(".txt")]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()


def main(job: str, *arguments: str) -> None:
    """A job that starts with "digest" only looks at the result that the mount left."""
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    work: Work = tuple if job.startswith("digest") else globals()[job](*arguments)
    warm_memory()
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    stores = job in ("store_by_bsb", "digest_files")
    print(f"{seconds:.6f} {digest_files(arguments[0]) if stores else digest_csv()}")
    for name in ("out.csv", "copy.hdf5"):
        Path(name).unlink(missing_ok=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
