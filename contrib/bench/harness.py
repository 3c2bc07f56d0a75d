"""What a table of the benchmark is made of.

A table is a module NAME_cases.py with a `TITLE` and a function `cases(bench) -> Iterator[Case]`.
A case may be skipped, so all its work belongs in the contenders' `run` functions.
"""

import hashlib
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
Command = Sequence[object]

ENVIRONMENT = {
    "BSB_IGNORE_PARALLEL": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


@dataclass(frozen=True)
class Sample:
    seconds: float
    peak_kb: int | None = None
    digest: str | None = None  # of the result; all that a case's contenders give must be equal


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Sample]
    target: float | None = None  # the least that its time over ours should be


@dataclass(frozen=True)
class Case:
    title: str
    ours: Callable[[], Sample]
    others: Sequence[Contender] = ()
    floor: Callable[[], Sample] | None = None  # if given, targets are for the time above it


@dataclass
class Bench:
    build: Path
    venvs: Path
    folder: Path  # for scratch files; the runner removes it
    mpirun: str
    scale: float

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), 1)

    def python(self, major: int) -> Path:
        """The interpreter that has this version of BSB."""
        return self.venvs / f"bsb{major}" / "bin" / "python"

    @property
    def slow_opens(self) -> dict[str, str]:
        """The environment in which each open of a file *.hdf5 takes 20 ms longer."""
        return {"LD_PRELOAD": str(self.build / "bench" / "slow_open.so")}

    def start(
        self, command: Command, env: Mapping[str, str] | None = None
    ) -> subprocess.Popen[bytes]:
        environment = {**os.environ, **ENVIRONMENT, **(env or {})}
        return subprocess.Popen(
            [str(word) for word in command],
            env=environment,
            stdout=subprocess.PIPE,
            cwd=self.folder,
        )

    def self_timed(self, command: Command, env: Mapping[str, str] | None = None) -> Sample:
        """Runs a program that ends by printing its seconds, its peak memory in kB and a digest."""
        with self.start(command, env) as process:
            output = process.communicate()[0].decode()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        seconds, peak_kb, digest = output.split()[-3:]
        return Sample(float(seconds), int(peak_kb), digest)

    def timed(self, command: Command, env: Mapping[str, str] | None = None) -> Sample:
        """Times a whole program. The digest is of its output, which should be small."""
        started = time.perf_counter()
        with self.start(command, env) as process:
            output = process.communicate()[0]
        seconds = time.perf_counter() - started
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return Sample(seconds, digest=hashlib.sha256(output).hexdigest())
