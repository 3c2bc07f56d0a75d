"""The first view in Neuroglancer, and one picked cell."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urljoin
from urllib.request import urlopen

from browser import open_page, wait_until_drawn
from harness import HERE, Bench, Case, Contender, Sample
from playwright.sync_api import Response

FIRST_CELL = 10**10
PICKED = [
    "somata/by_id",
    "somata/cell",
    "cells",
    "synapses/pre",
    "synapses/post",
    "lines/pre",
    "lines/post",
]


def network(bench: Bench, job: str, chunks: int) -> Path:
    path = bench.folder / f"{job} {bench.scaled(chunks)}.hdf5"
    if not path.exists():
        bench.output([bench.build / "bench" / "workload", job, path, bench.scaled(chunks)])
    return path


@contextmanager
def viewing(bench: Bench, path: Path) -> Iterator[tuple[str, int]]:
    """The page's address, and the server's process id."""
    with bench.start([bench.bsbfs, "view", "--no-browser", path]) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().decode().strip(), server.pid
        finally:
            server.terminate()


def fetch(address: str, path: str) -> bytes:
    with urlopen(urljoin(address, f"../../neuroglancer/{path}")) as response:
        return bytes(response.read())


def first_view(bench: Bench, chunks: int) -> Sample:
    """The browser is open already, and has nothing in its cache."""
    path = network(bench, "build_tissue", chunks)
    responses: list[Response] = []
    with open_page() as page:
        page.on("response", lambda response: responses.append(response))
        started = time.perf_counter()
        with viewing(bench, path) as (address, pid):
            page.goto(address)
            wait_until_drawn(page)
            seconds = time.perf_counter() - started
            data = [response for response in responses if "/neuroglancer/" in response.url]
            size = sum(int(response.headers["content-length"]) for response in data)
            [peak_kb] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
            soma = fetch(address, f"somata/by_id/{FIRST_CELL}")
    note = (
        f"The first view of {bench.scaled(chunks):,} chunks took {size / 1e6:.2f} MB of the network"
        f" in {len(data)} requests, and the server {int(peak_kb) / 1e3:.0f} MB of memory."
    )
    return Sample(seconds, soma.hex(), note)


def export(bench: Bench) -> Sample:
    """Only the somata are written, and the time to show them is not counted. They go to memory, as
    a disk takes many minutes to make and remove their two million files."""
    path = network(bench, "build_tissue", 1000)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        return bench.self_timed([bench.python(7), HERE / "view_peers.py", path, folder])


def pick(bench: Bench, chunks: int) -> Sample:
    """The first cell that a new server is asked for, after what a first view asks."""
    with viewing(bench, network(bench, "build_circuit", chunks)) as (address, _):
        for path in "somata/info", "synapses/info", "chunks/info", "somata/level0/0_0_0":
            fetch(address, path)
        started = time.perf_counter()
        for folder in PICKED:
            fetch(address, f"{folder}/{FIRST_CELL}")
        return Sample(time.perf_counter() - started)


def cases(bench: Bench) -> Iterator[Case]:
    yield Case(
        "From `bsbfs view` to a first view of a million cells",
        lambda: replace(first_view(bench, 1000), note=""),
        [Contender("BSB and Neuroglancer's writer, into memory", lambda: export(bench))],
    )
    yield Case(
        "The first view of 10 million cells in 10,000 chunks",
        lambda: replace(first_view(bench, 10000), digest=None),
        [Contender("Ours, of a tenth", lambda: replace(first_view(bench, 1000), digest=None))],
    )
    yield Case(
        "A picked cell's files, among 100 million connections",
        lambda: pick(bench, 2000),
        [Contender("Ours, among a tenth", lambda: pick(bench, 200))],
    )
