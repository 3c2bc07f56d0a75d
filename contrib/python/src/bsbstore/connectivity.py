"""Connectivity sets. A location is a row of cell, branch and point."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._convert import (
    Arena,
    ChunkLike,
    Floats,
    Integers,
    c_flags,
    c_text,
    chunk_id,
    chunks_of,
    integers,
    pointer,
    shaped,
    view,
)
from ._library import CData, ffi, lib, text_of
from .engine import Engine, patient
from .errors import InvalidError
from .placement import Cells

Direction: TypeAlias = Literal["out", "inc"]
Numbering: TypeAlias = Literal["network", "chunk", "filtered"]

_DIRECTIONS = {"out": lib.BSB_OUT, "inc": lib.BSB_INC}
_NUMBERINGS = {
    "network": lib.BSB_NETWORK_IDS,
    "chunk": lib.BSB_CHUNK_IDS,
    "filtered": lib.BSB_FILTERED_IDS,
}


class Block(NamedTuple):
    """The connections between one pair of chunks, as rows of a selection."""

    pre: int
    post: int
    rows: slice


class Synapses(NamedTuple):
    """One cell's connections in one set. `xyz` is where the cell's own end of each lies."""

    partner_type: str
    pre: Integers
    post: Integers
    xyz: Floats


def _choose(options: dict[str, int], word: str) -> int:
    if word not in options:
        raise InvalidError(f"expected one of {', '.join(options)}, not {word!r}")
    return options[word]


def _locations(arena: Arena, locations: ArrayLike) -> tuple[int, CData]:
    return arena.rows("bsb_location", shaped(integers(locations, "locations"), "locations", 3))


def synapses_of(engine: Engine, type: str, id: int, direction: Direction) -> dict[str, Synapses]:
    arguments = c_text(type), id, _DIRECTIONS[direction]
    result = engine._result(lib.bsb_cell_synapses, "bsb_synapse_sets", *arguments)
    return {
        text_of(each.tag): Synapses(
            text_of(each.partner_type),
            view(result, each.pre, np.int64, each.count, 3),
            view(result, each.post, np.int64, each.count, 3),
            view(result, each.xyz, np.float64, each.count, 3),
        )
        for each in (result.sets[i] for i in range(result.count))
    }


def points_of(engine: Engine, type: str, locations: ArrayLike) -> Floats:
    count, rows = _locations(Arena(), locations)
    xyz = np.empty((count, 3))
    engine._call(lib.bsb_placement_read_points, c_text(type), rows, count, pointer("double", xyz))
    return xyz


class Connections:
    """A selection of a connectivity set, by local chunk, then partner chunk, then as stored."""

    def __init__(self, engine: Engine, tag: str) -> None:
        self.tag = tag
        self._engine = engine
        self._tag = c_text(tag)
        self._arena = Arena()
        self._selection = ffi.new("bsb_connections *", {"tag": self._arena.text(tag)})

    def select(
        self,
        *,
        pre_chunks: Iterable[ChunkLike] | None = None,
        post_chunks: Iterable[ChunkLike] | None = None,
        direction: Direction = "out",
        numbering: Numbering = "network",
    ) -> "Connections":
        """Another selection of the whole set.

        The local chunk is the presynaptic one for "out". Cells are numbered within the "network",
        within their own "chunk", or within the "filtered" chunks.
        """
        chosen = Connections(self._engine, self.tag)
        selection = chosen._selection
        selection.direction = _choose(_DIRECTIONS, direction)
        selection.numbering = _choose(_NUMBERINGS, numbering)
        setattr(selection, "from", chosen._arena.chunks(pre_chunks))
        selection.to = chosen._arena.chunks(post_chunks)
        return chosen

    # The whole set, whatever is selected.

    def exists(self) -> bool:
        return bool(self._engine._value(lib.bsb_connectivity_has, "bool", self._tag))

    def create(self, pre: str, post: str, *, force: bool = False) -> None:
        flags = c_flags(force=force)
        self._engine._call(lib.bsb_connectivity_create, self._tag, c_text(pre), c_text(post), flags)

    def require(self, pre: str, post: str, *, force: bool = False, alone: bool = False) -> None:
        types, flags = (c_text(pre), c_text(post)), c_flags(force=force, alone=alone)
        self._engine._call(lib.bsb_connectivity_require, self._tag, *types, flags)

    def types(self) -> tuple[str, str]:
        """The presynaptic and the postsynaptic cell type."""
        info = self._engine._result(
            lib.bsb_connectivity_describe, "bsb_connectivity_info", self._tag
        )
        return text_of(info.pre), text_of(info.post)

    def local_chunks(self, direction: Direction) -> list[int]:
        function, way = lib.bsb_connectivity_local_chunks, _choose(_DIRECTIONS, direction)
        return chunks_of(self._engine._result(function, "bsb_chunks", self._tag, way))

    def partner_chunks(self, direction: Direction, local: ChunkLike) -> list[int]:
        arguments = self._tag, _choose(_DIRECTIONS, direction), chunk_id(local)
        function = lib.bsb_connectivity_partner_chunks
        return chunks_of(self._engine._result(function, "bsb_chunks", *arguments))

    def connect(
        self,
        pre: ArrayLike,
        post: ArrayLike,
        *,
        pre_cells: Cells | None = None,
        post_cells: Cells | None = None,
    ) -> None:
        """Cells are rows of these selections, or else network-wide ids."""
        arena = Arena()
        cells = [ffi.NULL if end is None else end._cells for end in (pre_cells, post_cells)]
        ends = _locations(arena, pre), _locations(arena, post)
        self._engine._call(lib.bsb_connect, self._tag, *cells, *ends, 0)

    def connect_chunks(
        self,
        pre_chunk: ChunkLike,
        post_chunk: ChunkLike,
        pre: ArrayLike,
        post: ArrayLike,
        *,
        force: bool = False,
    ) -> None:
        """Cells are rows of their own chunk."""
        arena = Arena()
        chunks = chunk_id(pre_chunk), chunk_id(post_chunk)
        ends = _locations(arena, pre), _locations(arena, post)
        self._engine._call(lib.bsb_connect_chunks, self._tag, *chunks, *ends, c_flags(force=force))

    def clear_all(self) -> None:
        self._engine._call(lib.bsb_connectivity_clear, self._tag, 0)

    def remove(self) -> None:
        self._engine._call(lib.bsb_connectivity_remove, self._tag, 0)

    # The selection.

    def count(self) -> int:
        return int(self._engine._value(lib.bsb_connectivity_count, "uint64_t", self._selection))

    def blocks(self) -> list[Block]:
        result = self._engine._result(lib.bsb_connectivity_blocks, "bsb_blocks", self._selection)
        blocks = (result.blocks[i] for i in range(result.count))
        return [Block(b.pre, b.post, slice(b.first, b.first + b.rows)) for b in blocks]

    @patient
    def read(self) -> tuple[Integers, Integers]:
        """The presynaptic and the postsynaptic locations."""
        with self._engine.snapshot():
            count = self.count()
            pre, post = np.empty((count, 3), np.int64), np.empty((count, 3), np.int64)
            ends = pointer("bsb_location", pre), pointer("bsb_location", post)
            self._engine._call(lib.bsb_connectivity_read, self._selection, 0, count, *ends)
        return pre, post
