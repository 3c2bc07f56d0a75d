"""The summary and one cell, against the scripts that they spare."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from engine_cases import connections, network
from harness import HERE, Bench, Case, Contender, Sample


def links(bench: Bench) -> Path:
    return network(bench, connections(bench))


def peer(bench: Bench, job: str, *arguments: object) -> Sample:
    return bench.self_timed([bench.python(7), HERE / "question_peers.py", job, *arguments])


def our_summary(bench: Bench, path: Path) -> Sample:
    started = time.perf_counter()
    output = bench.output([bench.bsbfs, "info", "--json", path])
    seconds = time.perf_counter() - started
    [links] = json.loads(output)["connectivity"]
    figures = [f"{value:.6f}" for value in links.values() if not isinstance(value, str)]
    return Sample(seconds, ",".join(figures))


def our_inputs(bench: Bench, path: Path) -> Sample:
    """The first thing that a fresh mount is asked."""
    with bench.serving([bench.bsbfs, path]):
        started = time.perf_counter()
        text = (bench.folder / "mnt/cells/cell/0/inputs.csv").read_text()
        seconds = time.perf_counter() - started
    sources = [int(line.split(",")[2]) for line in text.splitlines()[1:]]
    return Sample(seconds, digest=f"{len(sources)},{sum(sources)}")


def cases(bench: Bench) -> Iterator[Case]:
    yield Case(
        "Sum up 10 million connections with `bsbfs info`",
        lambda: our_summary(bench, links(bench)),
        [Contender("BSB and numpy", lambda: peer(bench, "summary_by_bsb", links(bench)))],
    )
    yield Case(
        "Read one cell's `inputs.csv`",
        lambda: our_inputs(bench, links(bench)),
        [Contender("BSB, given the chunk", lambda: peer(bench, "inputs_by_bsb", links(bench)))],
    )
