"""What the benchmark is made of.

A module NAME_cases.py has a function `cases(bench) -> Iterator[Case]`. A case may be skipped, so
all its work belongs in the contenders' `run` functions.
"""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
    digest: str | None = None  # of the result; all that a case's contenders give must be equal
    note: str = ""  # a sentence for below the table


@dataclass(frozen=True)
class Contender:
    name: str
    run: Callable[[], Sample]


@dataclass(frozen=True)
class Case:
    title: str
    ours: Callable[[], Sample]
    others: Sequence[Contender]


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
    def bsbfs(self) -> Path:
        return self.build / "bsbfs"

    @property
    def plugin(self) -> dict[str, str]:
        """The environment in which BSB has the plugin."""
        return {"PYTHONPATH": str(self.build / "bench" / "python")}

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

    def output(self, command: Command, env: Mapping[str, str] | None = None) -> bytes:
        with self.start(command, env) as process:
            output = process.communicate()[0]
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        return output

    def self_timed(self, command: Command, env: Mapping[str, str] | None = None) -> Sample:
        """Runs a program that ends by printing its seconds and a digest."""
        seconds, digest = self.output(command, env).decode().splitlines()[-1].split(" ", 1)
        return Sample(float(seconds), digest)

    def timed(self, command: Command) -> Sample:
        """Times a whole program."""
        started = time.perf_counter()
        self.output(command)
        return Sample(time.perf_counter() - started)

    @contextmanager
    def serving(self, command: Command, env: Mapping[str, str] | None = None) -> Iterator[None]:
        """Runs a daemon that mounts on mnt."""
        (self.folder / "mnt").mkdir(exist_ok=True)
        with self.start([*command, "mnt", "-f"], env) as daemon:
            try:
                while not (self.folder / "mnt").is_mount():
                    if daemon.poll() is not None:
                        raise subprocess.CalledProcessError(daemon.returncode, daemon.args)
                    time.sleep(0.001)
                yield
            finally:
                daemon.terminate()
