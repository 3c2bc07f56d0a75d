"""The mount against Python programs."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine_cases import MAX_WARM_BYTES, Content, connections, network, positions
from harness import HERE, Bench, Case, Contender, Sample


def peer(
    bench: Bench, job: str, *arguments: object, env: Mapping[str, str] | None = None
) -> Sample:
    return bench.self_timed([bench.python(7), HERE / "mount_peers.py", job, *arguments], env)


def warm_bytes(path: Path) -> int:
    """Enough for any side to make CSV of this network."""
    return min(10 * path.stat().st_size, MAX_WARM_BYTES)


def peer_csv(bench: Bench, content: Content, job: str) -> Sample:
    path = network(bench, content)
    return peer(bench, job, path, env={"WARM_BYTES": str(warm_bytes(path))})


def our_csv(bench: Bench, content: Content, name: str) -> Sample:
    """Like the peers, it touches memory first, and writes a file. The digest is of its values."""
    path = network(bench, content)
    with bench.serving([bench.bsbfs, path]):
        warm = ["dd", "if=/dev/zero", "of=/dev/null", f"bs={warm_bytes(path)}", "count=1"]
        bench.output([*warm, "status=none"])
        sample = bench.timed(["sh", "-c", f"cat mnt/{name} > out.csv"])
    return replace(sample, digest=peer(bench, "digest").digest)


def csv_case(bench: Bench, title: str, content: Content, name: str) -> Case:
    run = partial(peer_csv, bench, content)
    kind = Path(name).stem
    others = [
        Contender("BSB and pandas", partial(run, f"{kind}_by_bsb")),
        Contender("h5py and polars", partial(run, f"{kind}_by_h5py")),
    ]
    return Case(title, partial(our_csv, bench, content, name), others)


def small_files(bench: Bench) -> list[Path]:
    folder = bench.folder / "small"
    if not folder.exists():
        folder.mkdir()
        for number in range(bench.scaled(1000)):
            (folder / f"{number}.txt").write_text(f"file {number}\n" * 100)
    (bench.folder / "small.hdf5").unlink(missing_ok=True)
    return sorted(folder.iterdir())


def copy_small_files(bench: Bench) -> Sample:
    files = small_files(bench)
    bench.output([bench.bsbfs, "create", "small.hdf5"])
    with bench.serving([bench.bsbfs, "small.hdf5", "-o", "rw,nosync"]):
        sample = bench.timed(["cp", *files, "mnt/files"])
    return replace(sample, digest=peer(bench, "digest_files", "small.hdf5").digest)


def store_small_files(bench: Bench) -> Sample:
    return peer(bench, "store_by_bsb", "small.hdf5", *small_files(bench))


def cases(bench: Bench) -> Iterator[Case]:
    links, cells = "connectivity/links/connections.csv", "placement/cell/cells.csv"
    yield csv_case(bench, "`cat` 10 million connections as CSV", connections(bench), links)
    yield csv_case(bench, "`cat` a million cells as CSV", positions(bench), cells)
    yield Case(
        "`cp` 1,000 small files into `files/`",
        partial(copy_small_files, bench),
        [Contender("BSB 7.6.0", partial(store_small_files, bench))],
    )
