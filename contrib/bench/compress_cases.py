"""compact --compress against h5repack, and what the compression costs a reader."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from engine_cases import BSB7, OURS, connections, network, run_job
from harness import Bench, Case, Contender, Sample
from mount_cases import silently

TITLE = "Compression"


def plain(bench: Bench) -> Path:
    return network(bench, connections(bench))


def compress(bench: Bench) -> Sample:
    path = shutil.copyfile(plain(bench), bench.folder / "compressed.hdf5")
    return silently(bench, [bench.build / "bsbfs", "compact", "--compress", "-o", "nosync", path])


def repack(bench: Bench) -> Sample:
    target = bench.folder / "repacked.hdf5"
    sample = silently(bench, ["h5repack", "-f", "SHUF", "-f", "GZIP=1", plain(bench), target])
    target.unlink()
    return sample


def load_case(bench: Bench, who: str, title: str) -> Case:
    def load(path: Path) -> Sample:
        content = connections(bench)
        return run_job(bench, who, content.load, path, content.count, size=content.loaded_bytes)

    def load_compressed() -> Sample:
        if not (bench.folder / "compressed.hdf5").exists():
            compress(bench)
        return load(bench.folder / "compressed.hdf5")

    return Case(
        title, load_compressed, [Contender("plain file", lambda: load(plain(bench)), 1 / 3)]
    )


def cases(bench: Bench) -> Iterator[Case]:
    h5repack = Contender("h5repack", lambda: repack(bench), 3)
    yield Case("compact --compress", lambda: compress(bench), [h5repack])
    yield load_case(bench, OURS, "Load the compressed connections")
    yield load_case(bench, BSB7, "The same with BSB")
