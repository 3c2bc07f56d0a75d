"""What the mount's work costs as the network grows.

Ours is the larger network, so a target of 1/12 means that it may take 12 times as long.
"""

import random
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from engine_cases import morphologies, network, positions
from harness import Bench, Case, Contender, Sample
from mount_cases import CELLS, cat, mounted, silently, small_files

TITLE = "Growth"

CHUNK_CELLS = 10


def thin_network(bench: Bench, chunks: int) -> Path:
    """It has few cells in each chunk, so that the chunks are what counts."""
    path = bench.folder / f"thin {chunks}.hdf5"
    if not path.exists():
        choose = random.Random(1).random
        with (bench.folder / "thin.csv").open("w") as rows:
            print("x,y,z", file=rows)
            for chunk in range(bench.scaled(chunks)):
                corner = (chunk % 50, chunk // 50 % 50, chunk // 2500)
                for _ in range(CHUNK_CELLS):
                    print(*(100 * (start + choose()) for start in corner), sep=",", file=rows)
        bsbfs = bench.build / "bsbfs"
        silently(bench, [bsbfs, "create", "--chunk-size", 100, path])
        silently(bench, [bsbfs, "put", "-o", "nosync", path, CELLS, "thin.csv"])
    return path


def append_by_put(bench: Bench, chunks: int) -> Sample:
    (bench.folder / "row.csv").write_text("x,y,z\n1,2,3\n")
    put = [bench.build / "bsbfs", "put", "--append", "-o", "nosync"]
    return silently(bench, [*put, thin_network(bench, chunks), CELLS, "row.csv"])


def append_by_shell(bench: Bench, chunks: int) -> Sample:
    command = ["sh", "-c", f"echo ,,1,2,3,,,,, | cat >> mnt/{CELLS}"]
    return mounted(bench, thin_network(bench, chunks), command, options="rw,nosync,lazy_sizes")


def cat_thin(bench: Bench, chunks: int) -> Sample:
    return cat(bench, thin_network(bench, chunks), CELLS)


def copy_into(bench: Bench, source: Path, files: list[Path], folder: str) -> Sample:
    path = shutil.copyfile(source, bench.folder / "grown.hdf5")
    return mounted(bench, path, ["cp", *files, f"mnt/{folder}"], options="rw,nosync")


def copy_morphology(bench: Bench, beside: int) -> Sample:
    swc = bench.folder / "stick.swc"
    swc.write_text("1 1 0 0 0 2 -1\n2 3 0 9 0 1 1\n")
    content = replace(morphologies(bench), count=bench.scaled(beside))
    return copy_into(bench, network(bench, content), [swc], "morphologies")


def copy_files(bench: Bench, count: int) -> Sample:
    empty = bench.folder / "empty.hdf5"
    if not empty.exists():
        silently(bench, [bench.build / "bsbfs", "create", empty])
    return copy_into(bench, empty, small_files(bench, count), "files")


def cases(bench: Bench) -> Iterator[Case]:
    for how, append in [("put --append", append_by_put), (">> and lazy_sizes", append_by_shell)]:
        for chunks, growth in [(10_000, 3), (100_000, 20)]:
            yield Case(
                f"Append a cell to {chunks:,} chunks, with {how}",
                partial(append, bench, chunks),
                [Contender("to 1,000", partial(append, bench, 1000), 1 / growth)],
            )
    yield Case(
        "cat cells.csv of 100,000 chunks, within 250 MB",
        partial(cat_thin, bench, 100_000),
        [Contender("of 10,000", partial(cat_thin, bench, 10_000), 1 / 12)],
    )
    yield Case(
        "cat cells.csv of ten million cells",
        lambda: cat(bench, network(bench, positions(bench, 10_000)), CELLS),
        [Contender("of one", lambda: cat(bench, network(bench, positions(bench)), CELLS), 1 / 12)],
    )
    yield Case(
        "cp a morphology beside 10,000",
        partial(copy_morphology, bench, 10_000),
        [Contender("beside 1,000", partial(copy_morphology, bench, 1000), 1 / 3)],
    )
    yield Case(
        "cp 10,000 small files into files/",
        partial(copy_files, bench, 10_000),
        [Contender("1,000", partial(copy_files, bench, 1000), 1 / 12)],
    )
