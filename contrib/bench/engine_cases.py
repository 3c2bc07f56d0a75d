"""The engine against BSB."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness import HERE, Bench, Case, Contender, Sample

OURS, SYNCED, PLUGIN, BSB7, BSB8 = "ours", "ours, syncing", "plugin", "BSB 7.6.0", "BSB 8"
ROW_BYTES = 24
MAX_WARM_BYTES = 2 << 30


@dataclass(frozen=True)
class Content:
    """What a file is filled with: the jobs that write and load it, and the bytes of each."""

    write: str
    load: str
    count: int
    loaded_bytes: int
    written_bytes: int


def positions(bench: Bench) -> Content:
    chunks = 1000
    size = bench.scaled(chunks) * 1000 * ROW_BYTES
    return Content("place", "load_positions", bench.scaled(chunks), size, size)


def connections(bench: Bench) -> Content:
    chunks = bench.scaled(200)
    size = chunks * min(chunks, 20) * 2500 * 2 * ROW_BYTES
    return Content("connect", "load_connections", chunks, size, 2 * size)


def morphologies(bench: Bench) -> Content:
    size = bench.scaled(1000) * 500 * 40
    return Content("save_morphologies", "load_morphologies", bench.scaled(1000), size, size)


def run_job(bench: Bench, who: str, job: str, path: Path, count: int, size: int = 0) -> Sample:
    env = {"WARM_BYTES": str(min(2 * size, MAX_WARM_BYTES))}
    if who in (OURS, SYNCED):
        command = [bench.build / "bench" / "workload", job, path, count]
        return bench.self_timed(command + ["sync"] * (who == SYNCED), env)
    command = [bench.python(8 if who == BSB8 else 7), HERE / "workload.py", job, path, count]
    if who == PLUGIN:
        env |= bench.plugin | {"BSBSTORE_SYNC": "0"}
    return bench.self_timed([*command, "bsbstore" if who == PLUGIN else "hdf5"], env)


def path_of(bench: Bench, who: str, content: Content) -> Path:
    return bench.folder / f"{who} {content.write} {content.count}.hdf5"


def write(bench: Bench, content: Content, who: str) -> Sample:
    """The digest is of what the engine loads from the file afterwards."""
    path = path_of(bench, who, content)
    path.unlink(missing_ok=True)
    sample = run_job(bench, who, content.write, path, content.count, content.written_bytes)
    return replace(sample, digest=run_job(bench, OURS, content.load, path, content.count).digest)


def network(bench: Bench, content: Content, who: str = OURS) -> Path:
    """A file with this content. It has the cell type "cell" and the connectivity set "links"."""
    if not path_of(bench, who, content).exists():
        write(bench, content, who)
    return path_of(bench, who, content)


def load(bench: Bench, content: Content, who: str) -> Sample:
    path = network(bench, content, who)
    return run_job(bench, who, content.load, path, content.count, content.loaded_bytes)


def against_bsb(title: str, run: Callable[[str], Sample], ours: str) -> Case:
    others = [Contender(who, partial(run, who)) for who in (BSB7, BSB8)]
    return Case(title, partial(run, ours), others)


def cases(bench: Bench) -> Iterator[Case]:
    cells, links, shapes = positions(bench), connections(bench), morphologies(bench)
    unscoped = replace(cells, write="place_unscoped")
    for title, job, content, ours in [
        ("Place a million cells in 1,000 chunks, from C", write, cells, OURS),
        ("The same with no scope, syncing each chunk", write, unscoped, SYNCED),
        ("Save 1,000 morphologies, from C", write, shapes, OURS),
        ("Write 10 million connections, by the plugin", write, links, PLUGIN),
        ("Load them, by the plugin", load, links, PLUGIN),
    ]:
        yield against_bsb(title, partial(job, bench, content), ours)
