"""The rates and the sorted spikes of a simulation, against the scripts that they spare."""

import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from harness import HERE, Bench, Case, Command, Contender, Sample

RATES = "results/run/cells/cell.csv"
SORTED_BYTES = 16


def peer(bench: Bench, major: int, job: str, *arguments: object) -> Sample:
    return bench.self_timed([bench.python(major), HERE / "results_peers.py", job, *arguments])


def network(bench: Bench) -> Path:
    path = bench.folder / "simulated.hdf5"
    if not path.exists():
        peer(bench, 8, "make_network", path, max(bench.scaled(100_000), 1000))
    return path


def results(bench: Bench, spikes: int) -> Path:
    path = bench.folder / f"spikes-{spikes}" / "run.nio"
    if not path.exists():
        peer(bench, 8, "make_results", network(bench), path, bench.scaled(spikes))
    return path


def command(bench: Bench, verb: str, spikes: int, *operands: object) -> Command:
    options = f"results={results(bench, spikes)},staging={bench.folder}"
    return [bench.bsbfs, verb, "-o", options, network(bench), *operands]


def peak_megabytes(words: Command) -> float:
    """Of a command that has done its work, and now waits for room in a small pipe."""
    with subprocess.Popen(
        [str(word) for word in words], stdout=subprocess.PIPE, pipesize=4096
    ) as process:
        assert process.stdout
        process.stdout.read(1)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.stdout.read()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1000


def our_rates(bench: Bench, spikes: int) -> Sample:
    """The first thing that a fresh mount is asked. It has not opened the results before."""
    folder = results(bench, spikes).parent
    with bench.serving([bench.bsbfs, "-o", f"results={folder}", network(bench)]):
        started = time.perf_counter()
        text = (bench.folder / "mnt" / RATES).read_bytes()
        seconds = time.perf_counter() - started
    rows = [line.split(b",") for line in text.splitlines()[1:]]
    weighted = sum((int(row[0]) + 1) * float(row[6]) for row in rows)
    return Sample(seconds, f"{len(rows)},{weighted:.9g}")


def our_growth(bench: Bench, spikes: int) -> Sample:
    peak = peak_megabytes(command(bench, "cat", spikes, RATES))
    note = f"The rates from {bench.scaled(spikes):,} spikes took {peak:.0f} MB of memory."
    return Sample(our_rates(bench, spikes).seconds, note=note)


def our_parquet(bench: Bench, spikes: int) -> Sample:
    output = bench.folder / "spikes.parquet"
    words = command(bench, "get", spikes, "results/run/spikes/cell.parquet", output)
    seconds = bench.timed(words).seconds
    digest = peer(bench, 7, "digest_parquet", output).digest
    output.unlink()
    megabytes = bench.scaled(spikes) * SORTED_BYTES / 1e6
    return Sample(
        seconds, digest, f"Sorting the spikes took {megabytes:.0f} MB in the staging folder."
    )


def parquet_by_polars(bench: Bench, spikes: int) -> Sample:
    sample = peer(bench, 7, "parquet_by_polars", results(bench, spikes), "spikes.parquet")
    (bench.folder / "spikes.parquet").unlink()
    return sample


def cases(bench: Bench) -> Iterator[Case]:
    few, many, to_sort = 2_000_000, 20_000_000, 10_000_000
    yield Case(
        "Rates of 100,000 cells, from 2 million spikes",
        lambda: our_rates(bench, few),
        [
            Contender(
                "h5py and numpy, only the rates",
                lambda: peer(bench, 8, "rates_by_numpy", results(bench, few)),
            ),
            Contender(
                "h5py and polars, the same table",
                lambda: peer(bench, 7, "table_by_polars", network(bench), results(bench, few)),
            ),
            Contender(
                "BSB 8, only the rates",
                lambda: peer(bench, 8, "rates_by_bsb", results(bench, few)),
            ),
        ],
    )
    yield Case(
        "The same from 20 million spikes",
        lambda: our_growth(bench, many),
        [Contender("ours, from 2 million", lambda: our_growth(bench, few))],
    )
    yield Case(
        "Sort 10 million spikes into Parquet",
        lambda: our_parquet(bench, to_sort),
        [Contender("h5py and polars", lambda: parquet_by_polars(bench, to_sort))],
    )
