"""The mount against HDF5's tools, Python programs, squashfuse and plain files."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine_cases import BSB7, MAX_WARM_BYTES, OURS, connections, load, network, positions, run_job
from harness import HERE, Bench, Case, Command, Contender, Sample

TITLE = "Mount"

CELLS, LINKS = "placement/cell/cells.csv", "connectivity/links/connections.csv"
EVERY_SET = "connectivity/*/connections.csv"
STORED = "floor: the text as stored files"


def silently(bench: Bench, command: Command, env: Mapping[str, str] | None = None) -> Sample:
    """Times a program whose output goes nowhere."""
    started = time.perf_counter()
    words = [str(word) for word in command]
    subprocess.run(
        words,
        env={**os.environ, **(env or {})},
        stdout=subprocess.DEVNULL,
        check=True,
        cwd=bench.folder,
    )
    return Sample(time.perf_counter() - started)


@contextmanager
def serving(bench: Bench, command: Command, env: Mapping[str, str] | None = None) -> Iterator[int]:
    """Runs a daemon that mounts on mnt, and gives its process id."""
    (bench.folder / "mnt").mkdir(exist_ok=True)
    with bench.start([*command, "mnt", "-f"], env) as daemon:
        try:
            while not (bench.folder / "mnt").is_mount():
                if daemon.poll() is not None:
                    raise subprocess.CalledProcessError(daemon.returncode, daemon.args)
                time.sleep(0.001)
            yield daemon.pid
        finally:
            daemon.terminate()


def peak_kb_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])


def mounted(
    bench: Bench, path: Path, *commands: Command, options: str = "ro", slow: bool = False
) -> Sample:
    """Runs the commands on a fresh mount, and times the last."""
    daemon = [bench.build / "bsbfs", path, "-o", options]
    with serving(bench, daemon, bench.slow_opens if slow else None) as pid:
        samples = [silently(bench, command) for command in commands]
        return replace(samples[-1], peak_kb=peak_kb_of(pid))


def mount_and_list(bench: Bench, path: Path) -> Sample:
    (bench.folder / "mnt").mkdir(exist_ok=True)
    seconds = silently(bench, [bench.build / "bsbfs", path, "mnt"]).seconds
    try:
        return Sample(seconds + silently(bench, ["ls", "mnt"]).seconds)
    finally:
        silently(bench, ["fusermount3", "-u", "mnt"])


def peer(
    bench: Bench, job: str, *arguments: object, env: Mapping[str, str] | None = None
) -> Sample:
    return bench.self_timed([bench.python(7), HERE / "mount_peers.py", job, *arguments], env)


def warm_bytes(path: Path) -> int:
    """Enough for any side to make CSV of this network."""
    return min(10 * path.stat().st_size, MAX_WARM_BYTES)


def peer_csv(bench: Bench, job: str, path: Path) -> Sample:
    return peer(bench, job, path, env={"WARM_BYTES": str(warm_bytes(path))})


def cat(bench: Bench, path: Path, name: str) -> Sample:
    """Like the peers, it touches memory first, and writes a file."""
    (bench.folder / "out.csv").unlink(missing_ok=True)
    warm = ["dd", "if=/dev/zero", f"bs={warm_bytes(path)}", "count=1", "status=none"]
    return mounted(bench, path, warm, ["sh", "-c", f"cat mnt/{name} > out.csv"])


def our_csv(bench: Bench, path: Path, name: str) -> Sample:
    """The digest is of the values in the text."""
    return replace(cat(bench, path, name), digest=peer(bench, "digest").digest)


def stored_csv(bench: Bench, path: Path, name: str) -> Sample:
    """The floor: the same bytes through the mount, with nothing to load, measure or print."""
    stored = path.with_suffix(".stored")
    if not stored.exists():
        bsbfs = bench.build / "bsbfs"
        silently(bench, [bsbfs, "create", stored])
        put = f'i=0; for f in mnt/{name}; do "$0" put "$1" files/$((i += 1)).csv $f; done'
        mounted(bench, path, ["sh", "-ec", put, bsbfs, stored])
    return cat(bench, stored, "files/*.csv")


def csv_case(bench: Bench, name: str, over_polars: float) -> Case:
    kind = Path(name).stem

    def source() -> Path:
        return network(bench, positions(bench) if name == CELLS else connections(bench))

    return Case(
        f"cat {Path(name).name}, with the pass for its size",
        lambda: our_csv(bench, source(), name),
        [
            Contender("BSB and pandas", lambda: peer_csv(bench, f"{kind}_by_bsb", source()), 15),
            Contender(
                "h5py and polars", lambda: peer_csv(bench, f"{kind}_by_h5py", source()), over_polars
            ),
            Contender(STORED, lambda: stored_csv(bench, source(), name)),
        ],
    )


def small_model(bench: Bench) -> Path:
    path = bench.folder / "model.hdf5"
    if not path.exists():
        job = [bench.python(7), HERE / "mount_peers.py", "write_model"]
        bench.timed([*job, path, bench.scaled(1500)])
    return path


def large_file(bench: Bench, name: str) -> Path:
    """The same bytes as "large", in "large.hdf5" and in "large.squashfs"."""
    if not (bench.folder / "large").exists():
        size = min(bench.scaled(1000), 2000)
        bsbfs = bench.build / "bsbfs"
        silently(bench, ["sh", "-c", f"head -c {size}MB /dev/urandom > large"])
        silently(bench, [bsbfs, "create", "large.hdf5"])
        silently(bench, [bsbfs, "put", "large.hdf5", "files/large", "large"])
        silently(bench, ["mksquashfs", "large", "large.squashfs", "-noI", "-noD", "-noF", "-noX"])
        mounted(bench, bench.folder / "large.hdf5", ["cmp", "large", "mnt/files/large"])
        os.sync()
    silently(bench, ["cat", name])
    return bench.folder / name


def squashfuse(bench: Bench) -> Sample:
    with serving(bench, ["squashfuse_ll", large_file(bench, "large.squashfs")]):
        return silently(bench, ["cat", "mnt/large"])


def large_file_cases(bench: Bench) -> Iterator[Case]:
    def ours(reads: int, options: str = "ro") -> Sample:
        path = large_file(bench, "large.hdf5")
        return mounted(bench, path, *[["cat", "mnt/files/large"]] * reads, options=options)

    def plain() -> Sample:
        return silently(bench, ["cat", large_file(bench, "large")])

    title = "cat a stored file of 1 GB"
    yield Case(
        f"{title}, first read",
        partial(ours, 1),
        [Contender("squashfuse", partial(squashfuse, bench), 1)],
    )
    yield Case(f"{title}, cached", partial(ours, 3), [Contender("plain file", plain, 0.9)])
    yield Case(
        f"{title}, direct_io", partial(ours, 1, "direct_io"), [Contender("plain file", plain, 0.6)]
    )


def small_files(bench: Bench, count: int = 1000) -> list[Path]:
    folder = bench.folder / f"small{count}"
    if not folder.exists():
        folder.mkdir()
        for number in range(bench.scaled(count)):
            (folder / f"{number}.txt").write_text(f"file {number}\n" * 100)
    (bench.folder / "small.hdf5").unlink(missing_ok=True)
    return sorted(folder.iterdir())


def copy_small_files(bench: Bench, options: str) -> Sample:
    files = small_files(bench)
    silently(bench, [bench.build / "bsbfs", "create", "small.hdf5"])
    sample = mounted(
        bench, bench.folder / "small.hdf5", ["cp", *files, "mnt/files"], options=options
    )
    return replace(sample, digest=peer(bench, "digest_files", "small.hdf5").digest)


def job_beside(bench: Bench, beside: str) -> Sample:
    path = bench.folder / "shared.hdf5"
    shutil.copyfile(network(bench, positions(bench, 10)), path)
    with ExitStack() as stack:
        if beside:
            stack.enter_context(serving(bench, [bench.build / "bsbfs", path]))
        if beside == "tar":
            tar = "tar c -C mnt --exclude .bsbfs . 2>/dev/null | cat > /dev/null"
            loop = f"while [ ! -e stop ]; do {tar}; done; rm stop"
            stack.enter_context(bench.start(["sh", "-c", loop]))
            stack.callback((bench.folder / "stop").touch)
        return run_job(bench, BSB7, "place_unscoped", path, bench.scaled(1000))


def cases(bench: Bench) -> Iterator[Case]:
    def links() -> Path:
        return network(bench, connections(bench))

    yield Case(
        "Mount and first ls",
        lambda: mount_and_list(bench, links()),
        [Contender("h5ls", lambda: silently(bench, ["h5ls", links()]), 1 / 3)],
    )
    find = ["find", "mnt", "-name", ".bsbfs", "-prune", "-o", "-print"]
    h5ls = Contender("h5ls -r", lambda: silently(bench, ["h5ls", "-r", links()]), 1)
    yield Case("find, without .bsbfs", lambda: mounted(bench, links(), find), [h5ls])
    yield Case("find, with .bsbfs", lambda: mounted(bench, links(), ["find", "mnt"]), [h5ls])
    yield Case(
        "find, with 20 ms added to each open",
        lambda: mounted(bench, links(), find, slow=True),
        [Contender("without", lambda: mounted(bench, links(), find))],
    )
    yield Case(
        "First ls -l of the connectivity set",
        lambda: mounted(bench, links(), ["ls", "-l", "mnt/connectivity/links"]),
        [Contender("the engine's load", partial(load, bench, OURS, connections(bench)), 1 / 2)],
    )
    yield Case(
        "First ls -l of the connectivity set, with lazy_sizes",
        lambda: mounted(
            bench, links(), ["ls", "-l", "mnt/connectivity/links"], options="lazy_sizes"
        ),
        [
            Contender(
                "without", lambda: mounted(bench, links(), ["ls", "-l", "mnt/connectivity/links"])
            )
        ],
    )
    yield csv_case(bench, LINKS, 6)
    yield csv_case(bench, CELLS, 2)
    yield Case(
        "cat every connections.csv of a small model",
        lambda: our_csv(bench, small_model(bench), EVERY_SET),
        [
            Contender(
                "BSB and pandas", lambda: peer_csv(bench, "sets_by_bsb", small_model(bench)), 30
            ),
            Contender(STORED, lambda: stored_csv(bench, small_model(bench), EVERY_SET)),
        ],
    )
    yield from large_file_cases(bench)
    yield Case(
        "cp 1,000 small files into files/",
        partial(copy_small_files, bench, "rw,nosync"),
        [
            Contender(
                "BSB's files.store",
                lambda: peer(bench, "store_by_bsb", "small.hdf5", *small_files(bench)),
                1,
            ),
            Contender("ours, syncing", partial(copy_small_files, bench, "rw")),
        ],
    )
    for beside, title, slowdown in [("idle", "an idle mount", 1.02), ("tar", "tar in a loop", 1.3)]:
        alone = Contender("alone", partial(job_beside, bench, ""), 1 / slowdown)
        yield Case(
            f"BSB job of 1,000 unscoped writes, beside {title}",
            partial(job_beside, bench, beside),
            [alone],
        )
