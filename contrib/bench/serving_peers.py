"""The readers of a served tree, and of a plain file: serving_peers.py JOB ARGUMENT..."""

import mmap
import random
import re
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, IncompleteRead
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import polars as pl
from mount_peers import ENDS, open_copy
from workload import digest_of, warm_memory

CLIENTS, RANGE_BYTES, COMMIT_PAUSE = 64, 4 << 20, 0.1

# The seconds, a digest, and a figure for the note.
Outcome = tuple[float, object, float]


def timed_frame(load: Callable[[], pd.DataFrame]) -> Outcome:
    warm_memory()
    started = time.perf_counter()
    frame = load()
    return time.perf_counter() - started, digest_of(frame[name].to_numpy() for name in ENDS), 0


def frame_by_pandas(address: str) -> Outcome:
    """It includes the import of bsbstore, and the start of its server."""
    return timed_frame(lambda: pd.read_parquet(address))


def frame_by_bsb(path: str) -> Outcome:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    workload = open_copy(path)

    def load() -> pd.DataFrame:
        with workload.storage.read_scope():
            ends = workload.network.get_connectivity_set("links").load_connections().all()
        return pd.DataFrame(np.hstack(ends), columns=ENDS, copy=False)

    outcome = timed_frame(load)
    Path("copy.hdf5").unlink()
    return outcome


def outputs_by_polars(address: str, cell: str) -> Outcome:
    started = time.perf_counter()
    rows = pl.scan_parquet(address).filter(pl.col("pre") == int(cell)).collect()
    return time.perf_counter() - started, digest_of([rows.to_numpy()]), 0


def peak_kb(pid: int | str) -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def worker_peak_kb() -> int:
    """With that of its server."""
    import psutil

    return peak_kb("self") + sum(peak_kb(child.pid) for child in psutil.Process().children())


def inputs_by_dask(address: str) -> Outcome:
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster) as client:
        warm_memory()
        started = time.perf_counter()
        links = dd.read_parquet(address, blocksize="32MB")
        inputs = links["post"].value_counts(split_out=1).compute()
        seconds = time.perf_counter() - started
        peak = max(client.run(worker_peak_kb).values())
    return seconds, digest_of([inputs.sort_index().to_numpy()]), peak


def note_of(letter: int) -> bytes:
    """Any mix of two of these differs from both."""
    return bytes([letter]) * (1_000_000 + letter)


def write_notes(path: str, seconds: str) -> Outcome:
    """It gives the longest that a commit took, and their number."""
    import bsbstore

    warnings.simplefilter("ignore", bsbstore.SlowLockingWarning)
    network = bsbstore.Network(path, sync=False)
    end, took = time.monotonic() + float(seconds), list[float]()
    while time.monotonic() < end or not took:
        started = time.perf_counter()
        network.files.store(note_of(len(took) % 255 + 1), id="note", overwrite=True)
        took.append(time.perf_counter() - started)
        time.sleep(COMMIT_PAUSE)
    return max(took), None, len(took)


def read_in_crowd(root: str, seconds: str, *tables: str) -> Outcome:
    """Ranges of tables that have a plain copy here, and the note that is being rewritten.

    The digest is the number of wrong answers, and the figure the bytes that were compared.
    """
    address, end = urlsplit(root), time.monotonic() + float(seconds)
    copies = {}
    for table in tables:
        with open(Path(table).name, "rb") as file:
            copies[table] = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)

    def client(seed: int) -> tuple[int, int]:
        choose, connection = random.Random(seed), HTTPConnection(address.netloc)
        wrong = compared = 0
        while time.monotonic() < end or not compared:
            path = choose.choice([*tables, "files/note"])
            first = choose.randrange(len(copies[path])) if path in copies else 0
            stop = first + choose.randint(1, RANGE_BYTES) if path in copies else RANGE_BYTES
            wanted = {"Range": f"bytes={first}-{stop - 1}"}
            connection.request("GET", address.path + path, headers=wanted)
            try:
                body = connection.getresponse().read()
            except IncompleteRead as cut:  # as only the note may be
                wrong += path in copies or len(set(cut.partial)) > 1
                connection.close()
                continue
            wrong += body != (copies[path][first:stop] if path in copies else note_of(body[0]))
            compared += len(body)
        connection.close()
        return wrong, compared

    with ThreadPoolExecutor(CLIENTS) as pool:
        wrong, compared = np.sum(list(pool.map(client, range(CLIENTS))), axis=0)
    return float(seconds), wrong, compared


if __name__ == "__main__":
    print(*globals()[sys.argv[1]](*sys.argv[2:]))
