"""Simulation results without the tree: results_peers.py JOB ARGUMENT..."""

import io
import json
import sys
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

SPIKES_PER_CELL_AND_SECOND, RESOLUTION_MS, CHUNK_CELLS = 20, 0.1, 1000

# It gives a function that gives the digest, which is not timed.
Work = Callable[[], Callable[[], object]]


def train_of(file: h5py.File) -> h5py.Group:
    [block] = file["data"].values()
    [train] = block["multi_tags"].values()
    return train


def refill(group: h5py.Group, name: str, values: NDArray[Any]) -> None:
    """With the layout that nixio gives a dataset."""
    attributes = dict(group[name].attrs)
    del group[name]
    group.create_dataset(name, data=values, chunks=True, maxshape=(None,)).attrs.update(attributes)


def make_network(path: str, cells: str) -> Work:
    from workload import Workload

    def work() -> Callable[[], object]:
        Workload(path, int(cells) // CHUNK_CELLS, "hdf5").place()
        return str

    return work


def make_results(network: str, path: str, spikes: str) -> Work:
    """BSB writes the file with one spike. h5py adds the rest, as neo would take minutes for it."""
    import bsb
    import neo

    scaffold = bsb.from_storage(network)
    model = SimpleNamespace(name="cell", cell_type=scaffold.cell_types["cell"])
    cells = len(scaffold.get_placement_set("cell"))
    duration = 1000 * int(spikes) / cells / SPIKES_PER_CELL_AND_SECOND
    settings = {"duration": duration, "resolution": RESOLUTION_MS}

    def flush(segment: Any) -> None:
        targets = [bsb.cell_annotations(model, id, "record") for id in range(cells)]
        notes = {"array_annotations": {"bsb_target_index": [0]}, **bsb.multiplex_targets(targets)}
        segment.spiketrains.append(neo.SpikeTrain([0.0], duration, "ms", **notes))

    def work() -> Callable[[], object]:
        run = SimpleNamespace(name="run", scaffold=scaffold, __tree__=lambda: settings, **settings)
        result = bsb.SimulationResult(run, filename=path)
        result.create_recorder(flush, SimpleNamespace(name="recorder", device="spike_recorder"))
        result.flush()
        # As from NEST: a millisecond after the other, and within each, cell after cell.
        random = np.random.default_rng(0)
        steps = random.integers(0, round(duration / RESOLUTION_MS), int(spikes))
        keys = np.sort(
            (steps // 10 * cells + random.integers(0, cells, len(steps))) * 10 + steps % 10
        )
        times = (keys // 10 // cells * 10 + keys % 10 + 1) * RESOLUTION_MS
        with h5py.File(path, "r+") as file:
            refill(train_of(file)["positions"], "data", np.minimum(times, duration))
            refill(train_of(file)["metadata/properties"], "bsb_target_index", keys // 10 % cells)
        return str

    return work


def digest_rates(ids: Any, rates: Any) -> str:
    return f"{len(ids)},{np.dot(np.asarray(ids) + 1.0, rates):.9g}"


def rates_by_numpy(path: str) -> Work:
    def work() -> Callable[[], object]:
        with h5py.File(path) as file:
            properties = train_of(file)["metadata/properties"]
            ids = np.array(json.loads(properties["bsb_roster"][0])["bsb_cell_id"])
            counts = np.bincount(properties["bsb_target_index"][:], minlength=len(ids))
            rates = counts * 1000 / (properties["t_stop"][0] - properties["t_start"][0])
        return lambda: digest_rates(ids, rates)

    return work


def load_spikes(path: str) -> tuple[dict[str, Any], NDArray[Any], float]:
    """Their columns, the recorded cells, and the recorded time."""
    with h5py.File(path) as file:
        train = train_of(file)
        properties = train["metadata/properties"]
        ids = np.array(json.loads(properties["bsb_roster"][0])["bsb_cell_id"])
        columns = {
            "id": ids[properties["bsb_target_index"][:]],
            "time_ms": train["positions/data"][:],
        }
        return columns, ids, properties["t_stop"][0] - properties["t_start"][0]


def table_by_polars(network: str, path: str) -> Work:
    import polars as pl

    def work() -> Callable[[], object]:
        spikes, ids, duration = load_spikes(path)
        with h5py.File(network) as file:
            cells = file["placement/cell"]
            xyz = np.concatenate([cells[chunk]["position"][:] for chunk in sorted(cells, key=int)])
        intervals = pl.col("time_ms").diff()
        figures = (
            pl.DataFrame(spikes)
            .group_by("id")
            .agg(
                spikes=pl.len(),
                isi_ms_mean=intervals.mean(),
                isi_cv=intervals.std(0) / intervals.mean(),
            )
        )
        table = (
            pl.DataFrame({"id": ids, **dict(zip("xyz", xyz[ids].T, strict=True))})
            .join(figures, on="id", how="left")
            .with_columns(rate_hz=pl.col("spikes").fill_null(0) * 1000 / duration)
        )
        table.write_csv(io.BytesIO())
        return lambda: digest_rates(table["id"], table["rate_hz"])

    return work


def rates_by_bsb(path: str) -> Work:
    """BSB's quicker way. read_results goes through all recordings once more, as it opens a file."""
    import bsb
    import neo

    def work() -> Callable[[], object]:
        ids, rates = [], []
        with neo.io.NixIO(path, "ro") as file:
            blocks = file.read_all_blocks()
        for recording in bsb.iter_recordings(blocks):
            ids.append(recording.annotations["bsb_cell_id"])
            rates.append(len(recording.signal) * 1000 / float(recording.signal.duration))
        return lambda: digest_rates(ids, rates)

    return work


def digest_parquet(path: str) -> Work:
    import polars as pl
    from workload import digest_of

    return lambda: lambda: digest_of(column.to_numpy() for column in pl.read_parquet(path))


def parquet_by_polars(path: str, output: str) -> Work:
    import polars as pl

    def work() -> Callable[[], object]:
        spikes = pl.DataFrame(load_spikes(path)[0]).sort("time_ms", "id")
        spikes.write_parquet(output, compression="uncompressed")
        return digest_parquet(output)()

    return work


def main(job: str, *arguments: str) -> None:
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # so that BSB does not start MPI
    work: Work = globals()[job](*arguments)
    started = time.perf_counter()
    digest = work()
    seconds = time.perf_counter() - started
    print(f"{seconds:.6f} {digest()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
