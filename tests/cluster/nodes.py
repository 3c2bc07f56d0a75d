"""Nodes that share a folder. Each process sees it through preload_node.c."""

import contextlib
import json
import os
import signal
import time

import h5py

from engine.driver import NO_SYNC, Engine
from support.process import BUILD, bsbfs, wait_until

PRELOAD = BUILD / "tests/cluster/preload_node.so"
OLD, NEW = b"old" * 5000, b"new" * 90_000


class Cluster:
    """A network that holds the file "first"."""

    def __init__(self, folder):
        self.scratch = folder.resolve()
        self.folder = self.scratch / "shared"
        self.folder.mkdir()
        self.path = self.folder / "n.hdf5"
        self.claim = self.folder / "n.hdf5-claim"
        self.journal = self.folder / "n.hdf5-journal"
        self.engines = []
        self.local = self.node("server", "local")
        self.local.network_create()
        self.local.file_store(name="first", content=OLD)

    def env(self, name, fs, **settings):
        """`fs` is a row of preload_node.c, "local", or "unlocked" (local, without flock)."""
        settings |= {
            "name": name,
            "fs": fs,
            "folder": self.folder,
            "gate": self.scratch / str(name),
        }
        env = {f"NODE_{key.upper()}": str(value) for key, value in settings.items() if value}
        unlocked = {"HDF5_USE_FILE_LOCKING": "FALSE"} if fs == "unlocked" else {}
        return {**env, **unlocked, "LD_PRELOAD": str(PRELOAD)}

    def node(self, name, fs, timeout_ms=60_000, flags=NO_SYNC, wrapper=(), **settings):
        engine = Engine(self.env(name, fs, **settings), wrapper)
        engine.gate = self.scratch / name
        self.engines.append(engine)
        return engine.open(self.path, flags, timeout_ms=timeout_ms)

    def storing(self, name, fs, pause):
        """A node that has stopped short of one call, on its way to storing a file of its name."""
        engine = self.node(name, fs, flags=0, pause=pause)
        engine.send("file_store", name=name, content=NEW)
        wait_until(engine.gate.exists)
        return engine

    def age_claim(self):
        """Spares the next writer the seconds for which it would watch a silent claim."""
        os.utime(self.claim, (time.time() - 3600,) * 2)

    def files(self):
        """The stored files as h5py reads them, once check has found nothing wrong."""
        assert findings(self.path) == []
        assert list(self.folder.iterdir()) == [self.path]
        with h5py.File(self.path) as file:
            return {name: data[()].tobytes() for name, data in file["files"].items()}

    def close(self):
        for engine in self.engines:
            engine.gate.unlink(missing_ok=True)
        alive = [engine for engine in self.engines if engine.process.returncode is None]
        assert [engine.close() for engine in alive] == [0] * len(alive)


def findings(path, **options):
    found = json.loads(bsbfs("check", path, "--json", **options).stdout)["findings"]
    return [finding for finding in found if finding["kind"] != "configuration"]


def resume(engine):
    engine.gate.unlink()
    return engine.receive()


def kill(engine):
    engine.process.kill()
    engine.close()
    engine.gate.unlink(missing_ok=True)


@contextlib.contextmanager
def frozen(engine):
    engine.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, engine.process.pid, os.WSTOPPED)
    try:
        yield
    finally:
        engine.process.send_signal(signal.SIGCONT)
