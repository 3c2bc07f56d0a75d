"""The bundled bsbfs, as a child process that serves a network.

1. A child ends when its standard input does. So it never outlives this process, however that ends.
2. A process that is forked lets go of its parent's children, and starts its own.
"""

import os
import re
import subprocess
import tempfile
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias

PathName: TypeAlias = str | os.PathLike[str]

PROGRAM = Path(__file__).with_name("bsbfs")
BUSY = re.compile(r": busy: still locked by .* after \d+ ms")


def absolute(path: PathName) -> str:
    """Links are followed only before a "..", which leads to the parent of a link's target."""
    start, dots, rest = f"{os.path.expanduser(path)}/".rpartition("/../")
    return os.path.abspath(
        f"{os.path.realpath(start + dots)}/{rest}" if dots else os.path.expanduser(path)
    )


def settings_of(
    results: PathName | Iterable[PathName], trust_results: bool, timeout_ms: int | None
) -> tuple[str, ...]:
    """The arguments for bsbfs. They mean the same in any working folder."""
    paths = [results] if isinstance(results, str | os.PathLike) else results
    settings = [f"results={absolute(path)}" for path in paths]
    settings += ["trust_results"] if trust_results else []
    settings += [] if timeout_ms is None else [f"timeout_ms={timeout_ms}"]
    return tuple(word for setting in settings for word in ("-o", setting.replace(",", r"\,")))


class Child:
    """It runs until it is closed, or nothing refers to it."""

    def __init__(self, *arguments: str, cwd: str | None = None) -> None:
        if not PROGRAM.exists():
            raise OSError(
                "bsbstore was installed without the bsbfs command, which this needs; "
                "install it again without BSBSTORE_COMMAND=0"
            )
        self.resources = ExitStack()
        self.close = weakref.finalize(self, self.resources.close)
        _children.add(self)
        try:
            self.address = self._start([str(PROGRAM), *arguments, "--until-eof"], cwd)
        except BaseException:
            self.close()
            raise

    def _start(self, command: list[str], cwd: str | None) -> str:
        self._errors = self.resources.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        # In a session of its own, it is spared the Ctrl-C that is meant for a computation.
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            start_new_session=True,
        )
        self.resources.enter_context(self._process)
        self.resources.callback(self._process.terminate)
        assert self._process.stdout
        if address := self._process.stdout.readline().decode().strip():
            return address
        said = self.last_words()
        raise (TimeoutError if BUSY.search(said) else OSError)(said)

    def is_running(self) -> bool:
        return self._process.poll() is None

    def last_words(self) -> str:
        """Waits for its end."""
        status = self._process.wait()
        self._errors.seek(0)
        return os.fsdecode(self._errors.read()).strip() or f"bsbfs ended with status {status}"


_children: weakref.WeakSet[Child] = weakref.WeakSet()


def _let_go() -> None:
    for child in list(_children):
        # Popen then neither signals nor awaits it, and only closes the pipes.
        if process := getattr(child, "_process", None):
            process.returncode = 0
        child.close()


os.register_at_fork(after_in_child=_let_go)
