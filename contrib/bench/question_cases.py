"""The summary, one cell and Parquet, against the scripts that they spare."""

import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine_cases import OURS, connections, network, run_job
from harness import HERE, Bench, Case, Contender, Sample
from mount_cases import peak_kb_of, serving

TITLE = "Questions"

PARQUET = "connectivity/links/connections.parquet"


def links(bench: Bench) -> Path:
    return network(bench, connections(bench))


def peer(bench: Bench, job: str, *arguments: object) -> Sample:
    return bench.self_timed([bench.python(7), HERE / "question_peers.py", job, *arguments])


def our_summary(bench: Bench, path: Path) -> Sample:
    """The peak is that of a mount that makes the same summary."""
    command = [str(bench.build / "bsbfs"), "info", "--json", str(path)]
    started = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    seconds = time.perf_counter() - started
    [links] = json.loads(output)["connectivity"]
    figures = [f"{value:.6f}" for value in links.values() if not isinstance(value, str)]
    with serving(bench, [bench.build / "bsbfs", path]) as pid:
        (bench.folder / "mnt/summary/summary.txt").stat()
        peak_kb = peak_kb_of(pid)
    return Sample(seconds, peak_kb, ",".join(figures))


def our_inputs(bench: Bench, path: Path) -> Sample:
    """The first thing that a fresh mount is asked."""
    with serving(bench, [bench.build / "bsbfs", path]):
        started = time.perf_counter()
        text = (bench.folder / "mnt/cells/cell/0/inputs.csv").read_text()
        seconds = time.perf_counter() - started
    sources = [int(line.split(",")[2]) for line in text.splitlines()[1:]]
    return Sample(seconds, digest=f"{len(sources)},{sum(sources)}")


def our_group_by(bench: Bench, times: int) -> Sample:
    with serving(bench, [bench.build / "bsbfs", links(bench)]) as pid:
        sample = peer(bench, "group_by", f"mnt/{PARQUET}", times)
        return replace(sample, peak_kb=peak_kb_of(pid))


def group_by_plain_file(bench: Bench, times: int) -> Sample:
    copy = bench.folder / "connections.parquet"
    if not copy.exists():
        subprocess.run([bench.build / "bsbfs", "get", links(bench), PARQUET, copy], check=True)
    return replace(peer(bench, "group_by", copy, times), peak_kb=None)


def cases(bench: Bench) -> Iterator[Case]:
    yield Case(
        "bsbfs info",
        lambda: our_summary(bench, links(bench)),
        [Contender("BSB and numpy", lambda: peer(bench, "summary_by_bsb", links(bench)), 20)],
    )
    yield Case(
        "One cell's inputs, first read of a mount",
        lambda: our_inputs(bench, links(bench)),
        [Contender("BSB, given the chunk", lambda: peer(bench, "inputs_by_bsb", links(bench)), 5)],
    )
    yield Case(
        "The inputs of 999 further cells, in C",
        lambda: run_job(bench, OURS, "load_inputs", links(bench), 1000),
        [Contender("libsonata", lambda: peer(bench, "inputs_by_libsonata", links(bench), 1000), 1)],
    )
    for times, title in (1, "first"), (2, "second"):
        plain = partial(group_by_plain_file, bench, times)
        yield Case(
            f"DuckDB group-by on Parquet, {title} query",
            partial(our_group_by, bench, times),
            [Contender("plain file", plain, 1 / 2)],
        )
