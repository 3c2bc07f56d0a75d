"""A network file as a whole."""

from collections.abc import Iterable
from typing import NamedTuple

from numpy.typing import ArrayLike

from ._convert import ChunkLike, Floats, PathLike, c_flags, c_path, c_text, names_of, size_of_chunks
from ._library import ffi, lib, text_of
from .connectivity import Connections, Synapses, points_of, synapses_of
from .engine import Engine
from .errors import NotFoundError
from .files import Files
from .morphologies import Morphologies
from .placement import Cells


class ChunkStat(NamedTuple):
    placed: int
    inc: int
    out: int


class Network(Engine):
    """With a communicator, a method that takes `alone` is collective unless that is true."""

    def exists(self) -> bool:
        """Whether there is a file at the path, of any kind."""
        return bool(lib.bsb_network_exists(self._pointer()))

    def recognize(self) -> None:
        """Raises the reason why the file is not a network, if there is one."""
        self._call(lib.bsb_recognize)

    def create(
        self, chunk_size: ArrayLike | None = None, *, overwrite: bool = False, alone: bool = False
    ) -> None:
        size = ffi.NULL if chunk_size is None else size_of_chunks(chunk_size)
        self._run(lib.bsb_network_create, size, c_flags(overwrite=overwrite, alone=alone))

    def copy(self, path: PathLike, *, overwrite: bool = False, alone: bool = False) -> None:
        self._run(lib.bsb_network_copy, c_path(path), c_flags(overwrite=overwrite, alone=alone))

    def move(self, path: PathLike, *, overwrite: bool = False, alone: bool = False) -> None:
        self._run(lib.bsb_network_move, c_path(path), c_flags(overwrite=overwrite, alone=alone))

    def remove(self, *, alone: bool = False) -> None:
        self._run(lib.bsb_network_remove, c_flags(alone=alone))

    def recover(self) -> None:
        """Rolls back a commit that was cut short on another host, once that writer is dead."""
        self._run(lib.bsb_network_recover)

    def clear_placement(self, *, force: bool = False, alone: bool = False) -> None:
        self._call(lib.bsb_clear_placement, c_flags(force=force, alone=alone))

    def clear_connectivity(self, *, alone: bool = False) -> None:
        self._call(lib.bsb_clear_connectivity, c_flags(alone=alone))

    def chunk_size(self) -> tuple[float, float, float]:
        """In micrometres, and NaN until the first placement."""
        info = self._result(lib.bsb_network_describe, "bsb_network_info")
        x, y, z = info.chunk_size
        return x, y, z

    def chunk_stats(self) -> dict[int, ChunkStat]:
        """The file's own counters, over all sets."""
        stats = self._result(lib.bsb_network_chunk_stats, "bsb_chunk_stats")
        chunks = (stats.chunks[i] for i in range(stats.count))
        return {each.chunk: ChunkStat(each.placed, each.inc, each.out) for each in chunks}

    def attribute(self, name: str) -> str | None:
        """A text attribute of the file's root."""
        try:
            return text_of(self._result(lib.bsb_network_attribute, "char", c_text(name)))
        except NotFoundError:
            return None

    def set_attribute(self, name: str, text: str) -> None:
        self._call(lib.bsb_network_set_attribute, c_text(name), c_text(text), 0)

    def cell_types(self) -> list[str]:
        return names_of(self._result(lib.bsb_placement_list, "bsb_names"))

    def cells(
        self,
        type: str,
        chunks: Iterable[ChunkLike] | None = None,
        labels: Iterable[str] | None = None,
    ) -> Cells:
        """The cells in these chunks with any of these labels. `labels=[]` takes the unlabelled."""
        return Cells(self, type, chunks, labels)

    def connection_tags(self) -> list[str]:
        return names_of(self._result(lib.bsb_connectivity_list, "bsb_names"))

    def connections(self, tag: str) -> Connections:
        return Connections(self, tag)

    def inputs(self, type: str, id: int) -> dict[str, Synapses]:
        """What one cell receives, by the tag of each set that ends on its type."""
        return synapses_of(self, type, id, "inc")

    def outputs(self, type: str, id: int) -> dict[str, Synapses]:
        """What one cell sends, by the tag of each set that starts from its type."""
        return synapses_of(self, type, id, "out")

    def points(self, type: str, locations: ArrayLike) -> Floats:
        """Where rows of cell, branch and point lie in the network, or NaN."""
        return points_of(self, type, locations)

    @property
    def morphologies(self) -> Morphologies:
        return Morphologies(self)

    @property
    def files(self) -> Files:
        return Files(self)
