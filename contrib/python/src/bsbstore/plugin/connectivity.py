"""BSB's ConnectivitySet. Its "global" chunk is what the library calls the partner."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np
from bsb import CellType, Chunk, DatasetExistsError, DatasetNotFoundError
from bsb.storage import interfaces
from numpy.typing import ArrayLike

from .. import Connections, ExistsError, NotFoundError
from .._convert import Integers, integers, shaped
from ..connectivity import Direction, Numbering
from ..engine import patient
from ._translate import chunk_of, id_of, ids_of, raising
from .engine import Engine
from .placement import PlacementSet

T = TypeVar("T")
Ends = tuple[Integers, Integers]

DIRECTIONS: tuple[Direction, ...] = ("inc", "out")


def _by_direction(direction: Direction, first: T, second: T) -> tuple[T, T]:
    """Turns presynaptic and postsynaptic into local and global, or back."""
    return (first, second) if direction == "out" else (second, first)


def _filter(chunks: Any) -> list[int] | None:
    """BSB names none, one or several chunks."""
    if chunks is None:
        return None
    return ids_of([chunks] if isinstance(chunks, Chunk) else chunks)


def _in_whole_morphologies(cells: PlacementSet, locations: ArrayLike) -> Integers:
    """A rule that filters by morphology labels counts branches and points in what is left."""
    rows: Integers = shaped(integers(locations, "locations"), "locations", 3)
    if len(rows) and cells._requires_morpho_mapping():
        rows = cells._morpho_backmap(rows)
    return rows


def _tag(pre: CellType, post: CellType, tag: str | None) -> str:
    return f"{pre.name}_to_{post.name}" if tag is None else tag


class ConnectivitySet(interfaces.ConnectivitySet):
    _engine: Engine

    def __init__(self, engine: Engine, tag: str) -> None:
        super().__init__(engine)
        self.tag = tag
        with raising(DatasetNotFoundError, NotFoundError):
            self.pre_type_name, self.post_type_name = self._all().types()

    def _all(self) -> Connections:
        return self._engine.network.connections(self.tag)

    def selection(
        self, direction: Direction, local_: Any, global_: Any, numbering: Numbering = "chunk"
    ) -> Connections:
        pre, post = _by_direction(direction, _filter(local_), _filter(global_))
        return self._all().select(
            pre_chunks=pre, post_chunks=post, direction=direction, numbering=numbering
        )

    def _joining(self, pre_type: CellType, post_type: CellType) -> "ConnectivitySet":
        self.pre_type, self.post_type = pre_type, post_type
        return self

    @staticmethod
    def exists(engine: Engine, tag: str) -> bool:
        return engine.network.connections(tag).exists()

    @classmethod
    def get_tags(cls, engine: Engine) -> list[str]:
        return engine.network.connection_tags()

    @classmethod
    def create(
        cls, engine: Engine, pre_type: CellType, post_type: CellType, tag: str | None = None
    ) -> "ConnectivitySet":
        tag = _tag(pre_type, post_type, tag)
        with raising(DatasetExistsError, ExistsError), raising(DatasetNotFoundError, NotFoundError):
            engine.writable.connections(tag).create(pre_type.name, post_type.name)
        return cls(engine, tag)._joining(pre_type, post_type)

    @classmethod
    def require(
        cls, engine: Engine, pre_type: CellType, post_type: CellType, tag: str | None = None
    ) -> "ConnectivitySet":
        """Every job calls this, so it is not collective, and writes only if the set is missing."""
        tag = _tag(pre_type, post_type, tag)
        types = pre_type.name, post_type.name
        with suppress(DatasetNotFoundError):
            found = cls(engine, tag)
            if (found.pre_type_name, found.post_type_name) == types:
                return found._joining(pre_type, post_type)
        with raising(ValueError, ExistsError), raising(DatasetNotFoundError, NotFoundError):
            engine.writable.connections(tag).require(*types, alone=True)
        return cls(engine, tag)._joining(pre_type, post_type)

    # Writing

    def clear(self, chunks: Any = None) -> None:
        if chunks is not None:
            raise NotImplementedError("A connectivity set can only be cleared as a whole.")
        self._engine.writable.connections(self.tag).clear_all()

    def remove(self) -> None:
        self._engine.writable.connections(self.tag).remove()

    def connect(
        self,
        pre_set: PlacementSet,
        post_set: PlacementSet,
        src_locs: ArrayLike,
        dest_locs: ArrayLike,
    ) -> None:
        connections = self._engine.writable.connections(self.tag)
        pre = _in_whole_morphologies(pre_set, src_locs)
        post = _in_whole_morphologies(post_set, dest_locs)
        # The stock engine stores rows from a single chunk in this order, and others as they come.
        # The same model should give the same rows in the same order with either engine.
        if len(pre) == len(post) and len(pre_set.loaded_ids()) == 1:
            order = np.lexsort((pre[:, 0], post[:, 0]))
            pre, post = pre[order], post[order]
        connections.connect(
            pre, post, pre_cells=pre_set.selection(), post_cells=post_set.selection()
        )

    def chunk_connect(
        self, src_chunk: Any, dst_chunk: Any, src_locs: ArrayLike, dst_locs: ArrayLike
    ) -> None:
        connections = self._engine.writable.connections(self.tag)
        connections.connect_chunks(id_of(src_chunk), id_of(dst_chunk), src_locs, dst_locs)

    # Reading

    def __len__(self) -> int:
        return self.selection("out", None, None).count()

    def get_chunk_stats(self) -> dict[str, dict[str, int]]:
        stats: dict[str, dict[str, int]] = defaultdict(lambda: {"inc": 0, "out": 0})
        for pre, post, rows in self.selection("out", None, None).blocks():
            stats[str(pre)]["out"] += rows.stop - rows.start
            stats[str(post)]["inc"] += rows.stop - rows.start
        return dict(stats)

    def get_local_chunks(self, direction: Direction) -> list[Chunk]:
        return [chunk_of(id) for id in self._all().local_chunks(direction)]

    def get_global_chunks(self, direction: Direction, local_: Any) -> list[Chunk]:
        return [chunk_of(id) for id in self._all().partner_chunks(direction, id_of(local_))]

    def load_connections(self) -> "ConnectivityIterator":
        return ConnectivityIterator(self, "out")

    def load_block_connections(self, direction: Direction, local_: Any, global_: Any) -> Ends:
        return _by_direction(direction, *self.selection(direction, [local_], [global_]).read())

    @patient
    def _load_local(
        self, direction: Direction, local_: Any, global_: Any
    ) -> tuple[Ends, dict[int, slice]]:
        """The local and global locations of a chunk, and the rows of each global chunk."""
        selection = self.selection(direction, [local_], global_)
        with self._engine.network.snapshot():
            ends, blocks = selection.read(), selection.blocks()
        rows = {_by_direction(direction, block.pre, block.post)[1]: block.rows for block in blocks}
        return _by_direction(direction, *ends), rows

    def load_local_connections(
        self, direction: Direction, local_: Any
    ) -> tuple[Integers, Integers, Integers]:
        (near, far), blocks = self._load_local(direction, local_, None)
        partners = np.empty(len(near), np.int64)
        for partner, rows in blocks.items():
            partners[rows] = partner
        return near, partners, far

    # The iterators read one local chunk at a time, and hold no lock while the caller's loop runs.

    def _locals(self, direction: Direction, local_: Any) -> list[Chunk]:
        ids = _filter(local_)
        return self.get_local_chunks(direction) if ids is None else [chunk_of(id) for id in ids]

    def _blocks(
        self, direction: Direction, local_: Any, global_: Any
    ) -> Iterator[tuple[Chunk, Ends]]:
        """A global chunk that is asked for has a block, if only an empty one."""
        asked = _filter(global_)
        (near, far), blocks = self._load_local(direction, local_, asked)
        for partner in blocks if asked is None else asked:
            rows = blocks.get(partner, slice(0))
            yield chunk_of(partner), (near[rows], far[rows])

    def flat_iter_connections(
        self, direction: Direction | None = None, local_: Any = None, global_: Any = None
    ) -> Iterator[tuple[Direction, Chunk, Chunk, Ends]]:
        for way in DIRECTIONS if direction is None else [direction]:
            for chunk in self._locals(way, local_):
                for partner, ends in self._blocks(way, chunk, global_):
                    yield way, chunk, partner, ends

    def nested_iter_connections(
        self, direction: Direction | None = None, local_: Any = None, global_: Any = None
    ) -> Iterator[Any]:
        """A direction or a single chunk takes away its level of loops. A list limits it."""
        if direction is None:
            return ((way, self.nested_iter_connections(way, local_, global_)) for way in DIRECTIONS)
        if not isinstance(local_, Chunk):
            chunks = self._locals(direction, local_)
            return ((one, self.nested_iter_connections(direction, one, global_)) for one in chunks)
        if not isinstance(global_, Chunk):
            return self._blocks(direction, local_, global_)
        return iter(self.load_block_connections(direction, local_, global_))


class ConnectivityIterator(interfaces.ConnectivityIterator):
    """Has the library count and read a whole selection, where BSB would join it block by block."""

    _cs: ConnectivitySet

    def __copy__(self) -> "ConnectivityIterator":
        stock = super().__copy__()
        return ConnectivityIterator(
            stock._cs, stock._dir, stock._lchunks, stock._gchunks, stock._scoped
        )

    def _selection(self) -> Connections:
        numbering: Numbering = "filtered" if self._scoped else "network"
        return self._cs.selection(self._dir, self._lchunks, self._gchunks, numbering)

    def __len__(self) -> int:
        return self._selection().count()

    def all(self) -> Ends:
        return self._selection().read()
