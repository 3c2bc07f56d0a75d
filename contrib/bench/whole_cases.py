"""bsbfs diff, extract and compact against the same jobs done with other tools."""

import json
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine_cases import OURS, connections, network, run_job
from harness import HERE, Bench, Case, Contender, Sample

BOX = "0,0,0,90,100,100"


def peer(bench: Bench, job: str, *arguments: object) -> Sample:
    return bench.self_timed([bench.python(7), HERE / "whole_peers.py", job, *arguments])


def ours(bench: Bench, *arguments: object) -> tuple[float, bytes]:
    """The time and the output of the whole command."""
    started = time.perf_counter()
    with bench.start([bench.bsbfs, *arguments]) as process:
        output = process.communicate()[0]
    return time.perf_counter() - started, output


def pair(bench: Bench) -> list[Path]:
    first, second = network(bench, connections(bench)), bench.folder / "shuffled.hdf5"
    if not second.exists():
        peer(bench, "shuffle", first, second)
    return [first, second]


def our_diff(bench: Bench) -> Sample:
    seconds, output = ours(bench, "diff", "--json", *pair(bench))
    counts = [str(found["count"]) for found in json.loads(output)["differences"]]
    return Sample(seconds, digest=",".join(counts))


def extract(bench: Bench, options: str | None) -> Sample:
    """Without options it is the peer's turn. The digest is of the connections in the result."""
    content = connections(bench)
    source, part = network(bench, content), bench.folder / "part.hdf5"
    if options is None:
        sample = peer(bench, "extract", source, part, BOX)
    else:
        sample = Sample(ours(bench, "extract", source, part, "--box", BOX, "-o", options)[0])
    digest = run_job(bench, OURS, content.load, part, content.count).digest
    part.unlink()
    return replace(sample, digest=digest)


def compress(bench: Bench) -> Sample:
    path = shutil.copyfile(network(bench, connections(bench)), bench.folder / "compressed.hdf5")
    return bench.timed([bench.bsbfs, "compact", "--compress", "-o", "nosync", path])


def repack(bench: Bench) -> Sample:
    source = network(bench, connections(bench))
    return bench.timed(["h5repack", "-f", "SHUF", "-f", "GZIP=1", source, "compressed.hdf5"])


def cases(bench: Bench) -> Iterator[Case]:
    yield Case(
        "`bsbfs diff`, with the connections in another order",
        partial(our_diff, bench),
        [Contender("BSB and numpy", lambda: peer(bench, "diff", *pair(bench)))],
    )
    yield Case(
        "`bsbfs extract` 90% of the cells",
        partial(extract, bench, "nosync"),
        [Contender("BSB and numpy", partial(extract, bench, None))],
    )
    yield Case(
        "`bsbfs compact --compress`",
        partial(compress, bench),
        [Contender("`h5repack`", partial(repack, bench))],
    )
