"""BSB's Engine: the file as a whole, its scopes, and what ranks do together."""

import json
import os
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

from bsb import config
from bsb.services.mpi import MPIService
from bsb.storage import interfaces

from .. import AccessError, Network, NotANetworkError, ReadOnlyError, __version__
from . import precedence, settings

T = TypeVar("T")

BSB_VERSION = version("bsb-core")
# BSB 8 identifies a network and each state of it, so that results can be matched to them.
KEEPS_PROVENANCE = hasattr(interfaces.Engine, "metadata")
PROVENANCE = "bsb_provenance"


def on_main(comm: MPIService, task: Callable[[], T]) -> T:
    """Collective. Rank 0 runs the task once all have come, and all get its result or exception."""
    comm.barrier()
    with comm.try_main():
        result = task() if comm.get_rank() == 0 else None
    shared: T = comm.bcast(result)
    return shared


def _new_root() -> str:
    return os.path.abspath(f"network_{uuid.uuid4().hex}.hdf5")


@config.node
class StorageNode(interfaces.StorageNode):
    root = config.attr(type=str, default=_new_root, call_default=True)
    """The path of the network file."""


class Engine(interfaces.Engine):
    _root: Any

    def __init__(self, root: Any, comm: MPIService) -> None:
        super().__init__(root, comm)
        self.network = self._open(self._root)

    def _open(self, path: Any) -> Network:
        comm = self.comm.get_communicator() if self.comm.get_size() > 1 else None
        return Network(path, sync=settings.sync(), timeout=settings.timeout(), comm=comm)

    @property
    def writable(self) -> Network:
        """The network, for a write."""
        if self._readonly:
            raise ReadOnlyError(f"{self.network.path}: the storage is in read-only mode")
        return self.network

    def set_comm(self, comm: Any) -> None:
        path = self.network.path
        self.network.close()
        super().set_comm(comm if isinstance(comm, MPIService) else MPIService(comm))
        self.network = self._open(path)

    @property
    def root_slug(self) -> str:
        return str(os.path.relpath(self._root))

    @property
    def versions(self) -> dict[str, str | None]:
        """Of the programs that made the file. The stock engine stores its version bare."""
        stored = self.network.attribute("bsb_hdf5_version")
        engine, _, release = (stored or "").rpartition(" ")
        return {
            "bsb": self.network.attribute("bsb_version"),
            "engine": engine or "bsb-hdf5",
            "version": release or None,
        }

    @staticmethod
    def recognizes(root: Any, comm: Any) -> bool:
        def is_network() -> bool:
            if not os.path.isfile(root):
                return False
            try:
                Network(root, read_only=True, timeout=settings.timeout()).recognize()
            except NotANetworkError:
                return False
            return True

        return not precedence.stock_engine_takes(root, comm) and on_main(
            MPIService(comm), is_network
        )

    def read_scope(self) -> AbstractContextManager[None]:
        return self.network.read_scope()

    def write_scope(self, *, promote_from_read: bool = False) -> AbstractContextManager[None]:
        return self.writable.write_scope(promote_from_read=promote_from_read)

    def exists(self) -> bool:
        return self.network.exists()

    def create(self) -> None:
        def stamp() -> None:
            with self.write_scope():
                self.network.set_attribute("bsb_version", BSB_VERSION)
                self.require_provenance()

        self.writable.create(overwrite=True)
        on_main(self.comm, stamp)

    def move(self, new_root: Any) -> None:
        self.writable.move(new_root, overwrite=True)
        self._root = self.comm.bcast(new_root)

    def copy(self, new_root: Any) -> None:
        self.network.copy(new_root, overwrite=True)

    def remove(self) -> None:
        self.writable.remove()

    def clear_placement(self) -> None:
        self.writable.clear_placement(force=True)

    def clear_connectivity(self) -> None:
        self.writable.clear_connectivity()

    def get_chunk_stats(self) -> dict[str, dict[str, Any]]:
        return {
            str(chunk): {"placed": stat.placed, "connections": {"inc": stat.inc, "out": stat.out}}
            for chunk, stat in self.network.chunk_stats().items()
        }

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads(self.network.attribute(PROVENANCE) or "{}"))

    def require_provenance(self) -> None:
        """Under BSB 8, gives a file its identity, unless it has one or cannot be written."""
        if not KEEPS_PROVENANCE or self.network.attribute(PROVENANCE):
            return
        from bsb.storage.provenance import build_root_metadata

        bundle = build_root_metadata(
            engine_name=settings.NAME, engine_version=__version__, mpi_size=self.comm.get_size()
        )
        with suppress(AccessError, ReadOnlyError):
            self.writable.set_attribute(PROVENANCE, json.dumps(bundle))

    def _bump_state(self) -> None:
        """The library raises the state at every commit, so any write will do."""

        def rewrite() -> None:
            with self.write_scope():
                stored = self.network.attribute("bsb_version")
                self.network.set_attribute("bsb_version", stored or BSB_VERSION)

        on_main(self.comm, rewrite)
