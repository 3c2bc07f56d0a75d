"""A whole compile by BSB: the plugin with its defaults against the stock engine."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from harness import HERE, Bench, Case, Contender, Sample

TITLE = "Compile"


def compile_with(bench: Bench, engine: str, ranks: int, slow: bool, sync: bool = True) -> Sample:
    """The digest is of every cell and connection in the result."""
    side = max(round(5 * bench.scale**0.5), 1)
    env = {
        "PYTHONPATH": str(bench.build / "bench" / "python"),
        **(bench.slow_opens if slow else {}),
    }
    env |= {} if sync else {"BSBSTORE_SYNC": "0"}
    launcher = [bench.mpirun, "-n", ranks] if ranks > 1 else []
    sample = bench.self_timed(
        [*launcher, bench.python(7), HERE / "compile_model.py", engine, side], env
    )
    if engine == "free":
        return replace(sample, digest=None)
    digest = hashlib.sha256()
    path = bench.folder / f"compiled {side}.hdf5"
    for folder, table in [("placement", "cells.csv"), ("connectivity", "connections.csv")]:
        with bench.start([bench.build / "bsbfs", "ls", path, folder]) as listing:
            names = listing.communicate()[0].decode().split()
        for name in names:
            with bench.start(
                [bench.build / "bsbfs", "cat", path, f"{folder}/{name}/{table}"]
            ) as cat:
                digest.update(b"\n".join(sorted(cat.communicate()[0].splitlines())))
    return replace(sample, digest=digest.hexdigest())


def cases(bench: Bench) -> Iterator[Case]:
    for ranks, how in [(1, "Serially"), (2, "On 2 ranks")]:
        for slow, opens in [(False, ""), (True, ", opens take 20 ms")]:
            run = partial(compile_with, bench, ranks=ranks, slow=slow)
            stock = Contender("BSB 7.6.0", partial(run, "hdf5"), 30)
            unsynced = Contender("ours, not syncing", partial(run, "bsbstore", sync=False))
            yield Case(
                how + opens, partial(run, "bsbstore"), [stock, unsynced], partial(run, "free")
            )
