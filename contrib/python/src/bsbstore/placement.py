"""Placement sets: the cells of one type."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._convert import (
    Arena,
    ChunkLike,
    Floats,
    Integers,
    Labelsets,
    c_flags,
    c_text,
    chunk_id,
    chunks_of,
    floats,
    integers,
    labelsets_of,
    names_of,
    pointer,
    shaped,
    size_of_chunks,
)
from ._library import ffi, lib
from .engine import Engine, patient
from .errors import InvalidError, LimitError

Column: TypeAlias = Literal["position", "rotation", "morphology", "labels"]


def _additional(arena: Arena, columns: Mapping[str, ArrayLike]) -> dict[str, object]:
    items = []
    for key, given in columns.items():
        values = floats(given)
        dims = values.shape[1:]
        if len(dims) > lib.BSB_MAX_RANK:
            raise LimitError(f"a value of '{key}' has more than {lib.BSB_MAX_RANK} axes")
        items.append((arena.text(key), (len(dims), dims), arena.rows("double", values)))
    count, array = arena.array("bsb_additional", items)
    return {"additional_count": count, "additional": array}


class Cells:
    """A selection of a placement set, in the order of network-wide ids. Rows count within it.

    A cell without a value in a column gets NaN, the morphology -1, or the label key 0.
    """

    def __init__(
        self,
        engine: Engine,
        type: str,
        chunks: Iterable[ChunkLike] | None = None,
        labels: Iterable[str] | None = None,
    ) -> None:
        self.type = type
        self._engine = engine
        self._type = c_text(type)
        self._arena = arena = Arena()
        self._cells = ffi.new(
            "bsb_cells *", (arena.text(type), arena.chunks(chunks), arena.names(labels))
        )

    # The whole set, whatever is selected.

    def exists(self) -> bool:
        return bool(self._engine._value(lib.bsb_placement_has, "bool", self._type))

    def create(self) -> None:
        self._engine._call(lib.bsb_placement_create, self._type, 0)

    def require(self, *, alone: bool = False) -> None:
        self._engine._call(lib.bsb_placement_require, self._type, c_flags(alone=alone))

    def remove(self, *, force: bool = False) -> None:
        self._engine._call(lib.bsb_placement_remove, self._type, c_flags(force=force))

    def chunks(self) -> list[int]:
        return chunks_of(self._engine._result(lib.bsb_placement_chunks, "bsb_chunks", self._type))

    def additional_keys(self) -> list[str]:
        return names_of(self._engine._result(lib.bsb_placement_keys, "bsb_names", self._type))

    def labelsets(self) -> Labelsets:
        sets = self._engine._result(lib.bsb_placement_labelsets, "bsb_labelsets", self._type)
        return labelsets_of(sets)

    def append(
        self,
        chunk: ChunkLike,
        positions: ArrayLike | None = None,
        *,
        chunk_size: ArrayLike | None = None,
        entities: int = 0,
        rotations: ArrayLike | None = None,
        morphologies: ArrayLike | None = None,
        morphology_names: Sequence[str] = (),
        additional: Mapping[str, ArrayLike] | None = None,
        force: bool = False,
    ) -> None:
        """Adds cells, or entities, to a chunk. `morphologies` index `morphology_names`."""
        if entities < 0:
            raise InvalidError(f"cannot place {entities} entities")
        arena = Arena()
        fields = _additional(arena, additional or {})
        fields.update(chunk=chunk_id(chunk), entities=entities)
        if chunk_size is not None:
            fields["chunk_size"] = size_of_chunks(chunk_size)
        for name, vectors in ("positions", positions), ("rotations", rotations):
            if vectors is not None:
                fields[name] = arena.rows("double", shaped(floats(vectors), name, 3))
        if morphologies is not None:
            indices = shaped(integers(morphologies, "morphologies"), "morphologies")
            fields["morphologies"] = arena.rows("int64_t", indices)
            fields["morphology_names"] = arena.names(morphology_names)
        self._store(lib.bsb_placement_append, fields, c_flags(force=force))

    def set_additional(self, chunk: ChunkLike, columns: Mapping[str, ArrayLike]) -> None:
        """Gives values to the last cells of a chunk, one for each row."""
        arena = Arena()
        fields = {"chunk": chunk_id(chunk), **_additional(arena, columns)}
        self._store(lib.bsb_placement_update, fields, 0)

    def _store(self, function: Callable[..., int], fields: dict[str, object], flags: int) -> None:
        self._engine._call(function, self._type, ffi.new("bsb_batch *", fields), flags)

    # The selected chunks, whatever the labels.

    def cells_per_chunk(self) -> dict[int, int]:
        layout = self._engine._result(lib.bsb_placement_locate, "bsb_placement_layout", self._cells)
        return {layout.chunks[i].chunk: layout.chunks[i].cells for i in range(layout.count)}

    def has_column(self, column: Column) -> bool:
        """Whether any cell has a stored value."""
        kind = getattr(lib, "BSB_" + column.upper())
        return bool(self._describe(kind, ffi.NULL)[0])

    def morphology_names(self) -> list[str]:
        names = self._engine._result(lib.bsb_placement_morphologies, "bsb_names", self._cells)
        return names_of(names)

    def clear(self, *, force: bool = False) -> None:
        if self._cells.labels.names:
            raise InvalidError("whole chunks are cleared, so the selection can have no labels")
        flags = c_flags(force=force)
        self._engine._call(lib.bsb_placement_clear, self._type, self._cells.chunks, flags)

    # The selection.

    def count(self) -> int:
        return int(self._engine._value(lib.bsb_placement_count, "uint64_t", self._cells))

    def ids(self) -> Integers:
        return self._read(lib.bsb_placement_read_ids, "int64_t")

    def positions(self) -> Floats:
        return self._read(lib.bsb_placement_read_positions, "double", (3,))

    def rotations(self) -> Floats:
        """Extrinsic xyz Euler angles in degrees."""
        return self._read(lib.bsb_placement_read_rotations, "double", (3,))

    def morphologies(self) -> Integers:
        """Indices into `morphology_names()`."""
        return self._read(lib.bsb_placement_read_morphologies, "int64_t")

    def labels(self) -> Integers:
        """Keys of `labelsets()`."""
        return self._read(lib.bsb_placement_read_labels, "int64_t")

    @patient
    def additional(self, key: str) -> Floats:
        with self._engine.snapshot():
            _, shape = self._describe(lib.BSB_ADDITIONAL, c_text(key))
            return self._read(lib.bsb_placement_read_additional, "double", shape, c_text(key))

    def find_rows(self, ids: ArrayLike) -> Integers:
        """For each network-wide id, its row in the selection, or -1."""
        wanted = shaped(integers(ids, "ids"), "ids")
        rows = np.empty_like(wanted)
        arguments = pointer("int64_t", wanted), len(wanted), pointer("int64_t", rows)
        self._engine._call(lib.bsb_placement_find_rows, self._cells, *arguments)
        return rows

    def label(self, labels: Iterable[str], rows: ArrayLike) -> None:
        """`rows` are numbers of rows, or a mask of booleans."""
        self._relabel(lib.bsb_placement_label, lib.bsb_placement_label_mask, labels, rows)

    def unlabel(self, labels: Iterable[str], rows: ArrayLike) -> None:
        self._relabel(lib.bsb_placement_unlabel, lib.bsb_placement_unlabel_mask, labels, rows)

    def _relabel(
        self,
        by_rows: Callable[..., int],
        by_mask: Callable[..., int],
        labels: Iterable[str],
        rows: ArrayLike,
    ) -> None:
        arena = Arena()
        given = np.ascontiguousarray(rows)
        if given.dtype == bool:
            function, (count, values) = by_mask, arena.rows("bool", shaped(given, "mask"))
        else:
            numbers = shaped(integers(given, "rows"), "rows")
            function, (count, values) = by_rows, arena.rows("int64_t", numbers)
        self._engine._call(function, self._cells, arena.names(labels), values, count, 0)

    def _describe(self, column: int, key: object) -> tuple[int, tuple[int, ...]]:
        info = self._engine._result(
            lib.bsb_placement_describe, "bsb_column_info", self._cells, column, key
        )
        return info.stored_rows, tuple(info.shape.dims[0 : info.shape.rank])

    @patient
    def _read(
        self, function: Callable[..., int], ctype: str, shape: tuple[int, ...] = (), *key: bytes
    ) -> NDArray[Any]:
        with self._engine.snapshot():
            count = self.count()
            values = np.empty((count, *shape), np.float64 if ctype == "double" else np.int64)
            self._engine._call(function, self._cells, *key, 0, count, pointer(ctype, values))
        return values
