"""The distributions of a set, against the scripts that they spare."""

import os
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine_cases import MAX_WARM_BYTES
from harness import HERE, Bench, Case, Contender, Sample

CHUNKS = 200
FOLDER = "summary/sets/links"
PEERS = HERE / "validation_peers.py"


def model(bench: Bench, chunks: int = CHUNKS) -> Path:
    """Each run begins here, so it also touches memory, in a process whose peak does not count."""
    path = bench.folder / f"model {chunks}.hdf5"
    if not path.exists():
        command = [bench.python(7), PEERS, "write_model", path, bench.scaled(chunks)]
        bench.output(command, bench.plugin)
    warm = min(2 * path.stat().st_size, MAX_WARM_BYTES)
    bench.output(["dd", "if=/dev/zero", "of=/dev/null", f"bs={warm}", "count=1", "status=none"])
    return path


def peer(bench: Bench, job: str, *arguments: object) -> tuple[Sample, int]:
    """With its peak memory in kB."""
    output = bench.output([bench.python(7), PEERS, job, *arguments])
    seconds, peak_kb, digest = output.decode().split()[-3:]
    return Sample(float(seconds), digest), int(peak_kb)


def get_folder(bench: Bench, chunks: int) -> tuple[Sample, int]:
    """With its peak memory in kB."""
    command = [bench.bsbfs, "get", model(bench, chunks), FOLDER, "out"]
    started = time.perf_counter()
    with bench.start(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return Sample(seconds, peer(bench, "digest")[0].digest), usage.ru_maxrss


def with_peak(who: str, sample: Sample, peak_kb: int) -> Sample:
    return replace(sample, note=f"For all of `summary/sets/TAG`, {who} {peak_kb / 1000:.0f} MB.")


def our_pairs(bench: Bench) -> Sample:
    """The first thing that a fresh mount is asked."""
    files = [
        f"mnt/{FOLDER}/{name}" for name in ("pairs.parquet", "convergence.csv", "divergence.csv")
    ]
    (bench.folder / "out").mkdir()
    with bench.serving([bench.bsbfs, model(bench)]):
        sample = bench.timed(["cp", *files, "out"])
    return replace(sample, digest=peer(bench, "digest")[0].digest)


def pairs_by_polars(bench: Bench) -> Sample:
    path = model(bench)
    plain = bench.folder / "connections.parquet"
    if not plain.exists():
        bench.output([bench.bsbfs, "get", path, f"connectivity/links/{plain.name}", plain])
    return peer(bench, "pairs_by_polars", plain, bench.scaled(CHUNKS))[0]


def cases(bench: Bench) -> Iterator[Case]:
    def by_bsb() -> Sample:
        return with_peak("BSB, numpy and scipy need", *peer(bench, "all_by_bsb", model(bench)))

    def time_of(chunks: int) -> Sample:
        return Sample(get_folder(bench, chunks)[0].seconds)

    yield Case(
        "All of `summary/sets/TAG`, for 10 million connections",
        lambda: with_peak("bsbfs needs", *get_folder(bench, CHUNKS)),
        [Contender("BSB, numpy and scipy", by_bsb)],
    )
    yield Case(
        "All of `summary/sets/TAG`, for a tenth of them",
        lambda: time_of(CHUNKS // 10),
        [Contender("ours, for all", lambda: time_of(CHUNKS))],
    )
    yield Case(
        "Only the pairs and degrees of `summary/sets/TAG`",
        lambda: our_pairs(bench),
        [Contender("polars, on a plain Parquet file", lambda: pairs_by_polars(bench))],
    )
