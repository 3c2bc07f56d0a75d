"""A whole compile by BSB: the plugin with its defaults against the stock engine."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from harness import HERE, Bench, Case, Contender, Sample


def digest_of(bench: Bench, path: Path) -> str:
    """Of every cell and connection."""
    digest = hashlib.sha256()
    for folder, table in [("placement", "cells.csv"), ("connectivity", "connections.csv")]:
        for name in bench.output([bench.bsbfs, "ls", path, folder]).decode().split():
            text = bench.output([bench.bsbfs, "cat", path, f"{folder}/{name}/{table}"])
            digest.update(b"\n".join(sorted(text.splitlines())))
    return digest.hexdigest()


def compile_here(bench: Bench, side: int, ranks: int, engine: str) -> Sample:
    launcher = [bench.mpirun, "-n", ranks] if ranks > 1 else []
    model = [bench.python(7), HERE / "compile_model.py", engine, side, "."]
    sample = bench.self_timed([*launcher, *model], bench.plugin)
    return replace(sample, digest=digest_of(bench, bench.folder / f"compiled {side}.hdf5"))


def describe_requests(log: Path, commits: int) -> str:
    kinds = Counter(log.read_text().split())
    writes = kinds.pop("write")
    others = ", ".join(f"{kind} {count / commits:.1f}" for kind, count in kinds.most_common())
    return (
        f"On sshfs, the compile makes {writes / commits:.0f} writes and "
        f"{kinds.total() / commits:.0f} other requests for each of its {commits} commits: {others}."
    )


def compile_on_sshfs(bench: Bench, side: int, engine: str) -> Sample:
    server, log = bench.folder / "server", bench.folder / "requests"
    server.mkdir(exist_ok=True)
    env = {"SSHFS_LOG": str(log)}
    link = f"ssh_command={sys.executable} {HERE / 'sshfs_link.py'}"
    model = [bench.python(7), HERE / "compile_model.py", engine, side, "mnt"]
    with bench.serving(["sshfs", "-o", link, f"server:{server}"], env):
        sample = bench.self_timed(model, env | bench.plugin)
    commits = int(sample.digest or 0)
    return Sample(
        sample.seconds,
        digest=digest_of(bench, server / f"compiled {side}.hdf5"),
        note=describe_requests(log, commits) if commits else "",
    )


def cases(bench: Bench) -> Iterator[Case]:
    large, small = (max(round(side * bench.scale**0.5), 1) for side in (5, 3))
    for title, run in [
        (f"Compile a model of {3 * large**2} chunks", partial(compile_here, bench, large, 1)),
        ("The same compile on 2 ranks", partial(compile_here, bench, large, 2)),
        (f"Compile {3 * small**2} chunks on sshfs", partial(compile_on_sshfs, bench, small)),
    ]:
        yield Case(title, partial(run, "bsbstore"), [Contender("BSB 7.6.0", partial(run, "hdf5"))])
