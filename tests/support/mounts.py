"""Real mounts, whose daemons run in the foreground so that tests see how they end."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.process import BSBFS, run, wait_until


def require_fuse():
    if not (os.access("/dev/fuse", os.R_OK | os.W_OK) and shutil.which("fusermount3")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no /dev/fuse or no fusermount3")


def is_mounted(path):
    """Without touching the mount, which may be dead."""
    escaped = str(path).replace(" ", "\\040")
    return f" {escaped} " in Path("/proc/self/mounts").read_text()


def unmount(path):
    if is_mounted(path):
        run("fusermount3", "-uz", path, status=None)


class Mount:
    """`mount / "info.json"` is a path in it."""

    def __init__(self, network, path, options, env=None, **popen):
        self.network, self.path = network, path
        self.complaints = path.with_suffix(".stderr")
        with self.complaints.open("wb") as stderr:
            self.process = subprocess.Popen(
                [BSBFS, network, path, "-f", "-o", ",".join(options)],
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stderr=stderr,
                **popen,
            )
        self.ended = False

    def wait(self):
        wait_until(lambda: is_mounted(self.path) or self.process.poll() is not None)
        assert self.process.poll() is None, self.complaints.read_text()

    def __truediv__(self, name):
        return self.path / name

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def stats(self):
        return json.loads((self / ".bsbfs/stats.json").read_text())

    def errors(self):
        return (self / ".bsbfs/errors.log").read_text()

    def losses(self):
        """What the daemon has said on its standard error that it did not store."""
        lines = self.complaints.read_text().splitlines()
        return [line.split(f"{self.network}: ")[1] for line in lines if ": not stored: " in line]

    def peak_bytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    def kill(self):
        self.ended = True
        self.process.kill()
        self.process.wait()
        unmount(self.path)

    def close(self):
        """Ends the daemon with SIGTERM, upon which it must unmount."""
        if self.ended:
            return
        try:
            self.process.send_signal(signal.SIGTERM)
            status = self.process.wait(30)
            said = self.complaints.read_text()
            unexpected = len(said.splitlines()) - len(self.losses()) - said.count(": kept as ")
            assert (status, unexpected) == (0, 0), f"the daemon gave {status}: {said}"
            assert not is_mounted(self.path)
        finally:
            self.kill()


class Mounts(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        require_fuse()
        self.folder = folder

    def add(self, network, *options, **popen):
        path = Path(tempfile.mkdtemp(prefix="mount-", dir=self.folder))
        mount = Mount(network, path, options, **popen)
        self.callback(mount.close)
        mount.wait()
        return mount
