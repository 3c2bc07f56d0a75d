"""sonata/ against an export by BSB, numpy and h5py."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from engine_cases import OURS, connections, run_job
from harness import HERE, Bench, Case, Contender, Sample

EXPORT = "An export by BSB, numpy and h5py"
EDGE_BYTES = 136


def circuit(bench: Bench) -> Path:
    path = bench.folder / "circuit.hdf5"
    if not path.exists():
        run_job(bench, OURS, "build_circuit", path, bench.scaled(200))
        bench.output(["sync", path])
    return path


def peer(bench: Bench, job: str, *arguments: object) -> Sample:
    size = {"WARM_BYTES": str(2 * output_bytes(bench) * job.startswith("export"))}
    try:
        return bench.self_timed([bench.python(7), HERE / "sonata_peers.py", job, *arguments], size)
    finally:
        shutil.rmtree(bench.folder / "out", ignore_errors=True)


def output_bytes(bench: Bench) -> int:
    return connections(bench).loaded_bytes // 48 * EDGE_BYTES


def cases(bench: Bench) -> Iterator[Case]:
    cell = bench.scaled(200) * 500
    yield Case(
        "Mount, and ask libsonata for one cell's edges",
        lambda: peer(bench, "mount_and_ask", circuit(bench), bench.bsbfs, cell),
        [Contender(EXPORT, lambda: peer(bench, "export_and_ask", circuit(bench), cell))],
    )
    yield Case(
        "Export SONATA with `bsbfs get`",
        lambda: peer(bench, "export_by_get", circuit(bench), bench.bsbfs),
        [Contender(EXPORT, lambda: peer(bench, "export_by_bsb", circuit(bench)))],
    )
