"""sonata/ against an export by BSB, numpy and h5py."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine_cases import OURS, connections, run_job, write_plainly
from harness import HERE, Bench, Case, Contender, Sample

TITLE = "SONATA"

EXPORT = "BSB, numpy and h5py"
EDGE_BYTES = 136


def circuit(bench: Bench, job: str = "build_circuit", chunks: int = 200) -> Path:
    path = bench.folder / f"{job} {chunks}.hdf5"
    if not path.exists():
        # Two of the large ones would not fit the page cache.
        for other in bench.folder.glob("build_*.hdf5"):
            if other.name != "build_circuit 200.hdf5":
                other.unlink()
        run_job(bench, OURS, job, path, bench.scaled(chunks))
        bench.timed(["sync", path])
    return path


def peer(bench: Bench, job: str, *arguments: object) -> Sample:
    size = {"WARM_BYTES": str(2 * output_bytes(bench) * job.startswith("export"))}
    try:
        return bench.self_timed([bench.python(7), HERE / "sonata_peers.py", job, *arguments], size)
    finally:
        shutil.rmtree(bench.folder / "out", ignore_errors=True)


def output_bytes(bench: Bench) -> int:
    return connections(bench).loaded_bytes // 48 * EDGE_BYTES


def first_answer(
    bench: Bench, question: str, job: str = "build_circuit", chunks: int = 200
) -> Sample:
    path, cell = circuit(bench, job, chunks), bench.scaled(chunks) * 500
    return peer(bench, "mount_and_ask", path, bench.build / "bsbfs", cell, question)


def answer_case(bench: Bench, question: str) -> Case:
    def exported() -> Sample:
        return peer(bench, "export_and_ask", circuit(bench), bench.scaled(200) * 500, question)

    return Case(
        f"From mounting to one cell's {question}",
        partial(first_answer, bench, question),
        [Contender(EXPORT, exported, 100)],
    )


def growth_case(bench: Bench, title: str, job: str, chunks: int) -> Case:
    return Case(
        f"One cell's edges at 10^8, {title}",
        lambda: replace(first_answer(bench, "edges", job, chunks), digest=None),
        [Contender("ours at 10^7", partial(first_answer, bench, "edges"), 1 / 3)],
    )


def cases(bench: Bench) -> Iterator[Case]:
    yield answer_case(bench, "edges")
    yield answer_case(bench, "partners")
    floor = replace(connections(bench), written_bytes=output_bytes(bench))
    yield Case(
        "bsbfs get NETWORK sonata DIR",
        lambda: peer(bench, "export_by_get", circuit(bench), bench.build / "bsbfs"),
        [
            Contender(EXPORT, lambda: peer(bench, "export_by_bsb", circuit(bench)), 10),
            Contender("floor", partial(write_plainly, bench, floor)),
        ],
    )
    yield growth_case(bench, "in the same chunks", "build_dense_circuit", 200)
    yield growth_case(bench, "in ten times the chunks", "build_circuit", 2000)
