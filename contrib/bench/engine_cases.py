"""The engine against BSB and against plain system calls."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness import HERE, Bench, Case, Contender, Sample

TITLE = "Engine"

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


def positions(bench: Bench, chunks: int = 1000) -> Content:
    size = bench.scaled(chunks) * 1000 * ROW_BYTES
    return Content("place", "load_positions", bench.scaled(chunks), size, size)


def connections(bench: Bench) -> Content:
    chunks = bench.scaled(200)
    size = chunks * min(chunks, 20) * 2500 * 2 * ROW_BYTES
    return Content("connect", "load_connections", chunks, size, 2 * size)


def morphologies(bench: Bench) -> Content:
    size = bench.scaled(1000) * 500 * 40
    return Content("save_morphologies", "load_morphologies", bench.scaled(1000), size, size)


def run_job(
    bench: Bench,
    who: str,
    job: str,
    path: Path,
    count: int,
    ranks: int = 1,
    slow: bool = False,
    size: int = 0,
) -> Sample:
    env = {"WARM_BYTES": str(min(2 * size, MAX_WARM_BYTES)), **(bench.slow_opens if slow else {})}
    command: list[object] = [bench.mpirun, "-n", ranks] if ranks > 1 else []
    if who in (OURS, SYNCED):
        command += [bench.build / "bench" / "workload", job, path, count]
        return bench.self_timed(command + ["sync"] * (who == SYNCED), env)
    command += [bench.python(8 if who == BSB8 else 7), HERE / "workload.py", job, path, count]
    if who == PLUGIN:
        env |= {"PYTHONPATH": str(bench.build / "bench" / "python"), "BSBSTORE_SYNC": "0"}
    return bench.self_timed([*command, "bsbstore" if who == PLUGIN else "hdf5"], env)


def path_of(bench: Bench, who: str, content: Content) -> Path:
    return bench.folder / f"{who} {content.write} {content.count}.hdf5"


def write(
    bench: Bench, who: str, content: Content, variant: str = "", ranks: int = 1, slow: bool = False
) -> Sample:
    """The digest is of what the engine loads from the file afterwards."""
    path = path_of(bench, who, content)
    path.unlink(missing_ok=True)
    sample = run_job(
        bench, who, content.write + variant, path, content.count, ranks, slow, content.written_bytes
    )
    digest = run_job(bench, OURS, content.load, path, content.count).digest
    if variant or who == SYNCED:
        path.unlink()
    return replace(sample, digest=digest)


def network(bench: Bench, content: Content, who: str = OURS) -> Path:
    """A file with this content. It has the cell type "cell" and the connectivity set "links"."""
    if not path_of(bench, who, content).exists():
        write(bench, who, content)
    return path_of(bench, who, content)


def load(bench: Bench, who: str, content: Content, writer: str | None = None) -> Sample:
    return run_job(
        bench,
        who,
        content.load,
        network(bench, content, writer or who),
        content.count,
        size=content.loaded_bytes,
    )


def write_plainly(bench: Bench, content: Content, job: str = "write_plainly") -> Sample:
    path = bench.folder / "plain"
    sample = run_job(bench, OURS, job, path, content.written_bytes, size=content.written_bytes)
    path.unlink()
    return replace(sample, digest=None)


def write_tenfold(bench: Bench, content: Content) -> Sample:
    larger = replace(content, count=10 * content.count, written_bytes=10 * content.written_bytes)
    sample = write(bench, OURS, larger)
    path_of(bench, OURS, larger).unlink()
    return replace(sample, digest=None)


def read_plainly(bench: Bench, content: Content) -> Sample:
    sample = run_job(
        bench,
        OURS,
        "read_plainly",
        network(bench, content),
        content.loaded_bytes,
        size=content.loaded_bytes,
    )
    return replace(sample, digest=None)


def against_bsb(
    title: str,
    run: Callable[[str], Sample],
    target: float | None,
    *more: Contender,
    ours: str = OURS,
) -> Case:
    peers = [Contender(BSB7, partial(run, BSB7), target), Contender(BSB8, partial(run, BSB8))]
    return Case(title, partial(run, ours), [*peers, *more])


def write_case(
    bench: Bench,
    title: str,
    content: Content,
    target: float,
    floor: float | None = None,
    variant: str = "",
    ranks: int = 1,
) -> Case:
    run = partial(write, bench, content=content, variant=variant, ranks=ranks)
    plain = Contender("floor", partial(write_plainly, bench, content), floor)
    more = [plain, Contender(SYNCED, partial(run, SYNCED))]
    if not variant and content.write == "connect":
        buffered = partial(write_plainly, bench, content, "write_through_buffer")
        more.insert(1, Contender("floor, through a buffer", buffered))
    elif not variant:
        more.append(Contender("ours, ten times as many", partial(write_tenfold, bench, content)))
    return against_bsb(title, run, target, *more)


def load_case(
    bench: Bench, title: str, content: Content, target: float, floor: float | None = None
) -> Case:
    run = partial(load, bench, content=content)
    plain = Contender("floor", partial(read_plainly, bench, content), floor)
    foreign = Contender(f"ours, on the file of {BSB7}", partial(run, OURS, writer=BSB7))
    return against_bsb(title, run, target, plain, foreign)


def commit_plainly(bench: Bench, who: str, content: Content) -> Sample:
    path = bench.folder / "plain"
    sample = run_job(bench, who, "commit_plainly", path, content.count, size=content.written_bytes)
    path.unlink()
    return replace(sample, digest=None)


def unscoped_cases(bench: Bench, cells: Content) -> Iterator[Case]:
    run = partial(write, bench, content=cells, variant="_unscoped")
    for who, how, target in [(OURS, "", 15), (SYNCED, ", syncing", 5)]:
        floor = Contender("floor", partial(commit_plainly, bench, who, cells))
        yield against_bsb(f"Place with no scope{how}", run, target, floor, ours=who)
    yield Case(
        "Place ten times as many with no scope",
        lambda: replace(run(OURS, content=positions(bench, 10_000)), digest=None),
        [Contender(f"{cells.count:,} chunks", partial(run, OURS), 1 / 20)],
    )
    slowly = partial(run, slow=True)
    scoped = Contender("ours, in a scope", partial(slowly, OURS, variant=""))
    yield against_bsb("Place with no scope, opens take 20 ms", slowly, 15, scoped)


def cases(bench: Bench) -> Iterator[Case]:
    cells, links, shapes = positions(bench), connections(bench), morphologies(bench)
    pairs = links.count * min(links.count, 20)
    yield write_case(bench, f"Place {cells.count:,} chunks of 1,000 cells", cells, 50)
    yield load_case(bench, "Load those positions", cells, 15)
    yield write_case(bench, f"Connect {pairs:,} chunk pairs of 2,500 rows", links, 25, 1 / 2)
    yield load_case(bench, "Load those connections", links, 20, 1 / 2)
    for verb, run in [("Connect", partial(write, bench)), ("Load", partial(load, bench))]:
        yield against_bsb(
            f"{verb} through the plugin", partial(run, content=links), 10, ours=PLUGIN
        )
    yield write_case(bench, f"Save {shapes.count:,} morphologies of 500 points", shapes, 40)
    yield load_case(bench, "Load each morphology", shapes, 12)
    yield from unscoped_cases(bench, cells)
    for ranks in (2, 4):
        for verb, content in [("Place", cells), ("Connect", links)]:
            yield write_case(
                bench, f"{verb} from {ranks} ranks", content, 10, None, "_from_ranks", ranks
            )
