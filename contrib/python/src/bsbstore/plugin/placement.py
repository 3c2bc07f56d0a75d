"""BSB's PlacementSet."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from bsb import (
    CellType,
    Chunk,
    DatasetExistsError,
    DatasetNotFoundError,
    LabellingError,
    Morphology,
    MorphologySet,
    RotationSet,
)
from bsb.storage import interfaces
from numpy.typing import ArrayLike, NDArray

from .. import Cells, ExistsError, InvalidError, Network, NotFoundError, RangeError
from .._convert import Floats, Integers
from ..engine import patient
from ._translate import chunk_of, id_of, ids_of, raising, size_of
from .engine import Engine


class PlacementSet(interfaces.PlacementSet):
    _engine: Engine

    def __init__(self, engine: Engine, cell_type: CellType) -> None:
        super().__init__(engine, cell_type)
        self._chunks: list[int] | None = None
        if not self.exists(engine, cell_type):
            raise DatasetNotFoundError(
                f"{engine.network.path}: there is no placement set '{self.tag}'"
            )

    @staticmethod
    def exists(engine: Engine, cell_type: CellType) -> bool:
        return engine.network.cells(cell_type.name).exists()

    @classmethod
    def create(cls, engine: Engine, cell_type: CellType) -> "PlacementSet":
        with raising(DatasetExistsError, ExistsError):
            engine.writable.cells(cell_type.name).create()
        return cls(engine, cell_type)

    @classmethod
    def require(cls, engine: Engine, cell_type: CellType) -> "PlacementSet":
        try:
            return cls(engine, cell_type)
        except DatasetNotFoundError:
            engine.writable.cells(cell_type.name).require(alone=True)
        return cls(engine, cell_type)

    def remove(self) -> None:
        self._engine.writable.cells(self.tag).remove(force=True)

    def clear(self, chunks: Iterable[Any] | None = None) -> None:
        """Forced, as BSB clears the cells of a type before it clears their connections."""
        ids = self._chunks if chunks is None else ids_of(chunks)
        self._engine.writable.cells(self.tag, ids).clear(force=True)

    # Filters

    def selection(self, network: Network | None = None) -> Cells:
        """The cells that pass the filters. As with the stock engine, no labels means no filter."""
        return (network or self._engine.network).cells(self.tag, self._chunks, self._labels or None)

    def set_chunk_filter(self, chunks: Iterable[Any] | None) -> None:
        """As with the stock engine, no chunks means no filter."""
        self._chunks = ids_of(() if chunks is None else chunks) or None

    def clear_chunk_filter(self) -> None:
        self._chunks = None

    def include_chunk(self, chunk: Any) -> None:
        self.set_chunk_filter([*(self._chunks or ()), chunk])

    def exclude_chunk(self, chunk: Any) -> None:
        self.set_chunk_filter(set(self._chunks or ()) - {id_of(chunk)})

    @contextmanager
    def chunk_context(self, chunks: Iterable[Any]) -> Iterator[None]:
        outer = self._chunks
        self.set_chunk_filter(chunks)
        try:
            yield
        finally:
            self._chunks = outer

    def set_morphology_label_filter(self, morphology_labels: list[str] | None) -> None:
        self._morphology_labels = morphology_labels

    # Chunks

    def loaded_ids(self) -> list[int]:
        """The chunks of the filter, or else all."""
        return self._chunks or self.selection().chunks()

    @patient
    def _sized_chunks(self, ids: Callable[[], list[int]]) -> list[Chunk]:
        with self._engine.network.snapshot():
            size, found = self._engine.network.chunk_size(), ids()
        return [chunk_of(id, size) for id in found]

    def get_all_chunks(self) -> list[Chunk]:
        return self._sized_chunks(self.selection().chunks)

    def get_loaded_chunks(self) -> list[Chunk]:
        return self._sized_chunks(self.loaded_ids)

    def get_chunk_stats(self) -> dict[str, int]:
        counts = self._engine.network.cells(self.tag).cells_per_chunk()
        return {str(chunk): count for chunk, count in counts.items()}

    # Reading

    def __len__(self) -> int:
        return self.selection().count()

    @patient
    def __iter__(self) -> Iterator[tuple[Floats, Morphology]]:
        with self._engine.network.snapshot():
            return zip(self.load_positions(), self.load_morphologies(), strict=True)

    def load_ids(self) -> Integers:
        return self.selection().ids()

    def convert_to_local(self, ids: ArrayLike) -> Integers:
        """The rows of those network-wide ids that pass the filters."""
        rows = self.selection().find_rows(ids)
        return rows[rows >= 0]

    @patient
    def load_positions(self) -> Floats:
        cells = self.selection()
        with self._engine.network.snapshot():
            positions = cells.positions()
            are_entities = np.isnan(positions[:1]).all() and not cells.has_column("position")
        return np.empty((0, 3)) if are_entities else positions

    @patient
    def load_rotations(self) -> RotationSet:
        cells = self.selection()
        with self._engine.network.snapshot():
            if cells.count() and not cells.has_column("rotation"):
                raise DatasetNotFoundError(f"The cells of '{self.tag}' have no rotations.")
            return RotationSet(cells.rotations())

    def count_morphologies(self) -> int:
        return len(self.selection().morphology_names())

    @patient
    def load_morphologies(self, allow_empty: bool = False) -> MorphologySet:
        cells = self.selection()
        with self._engine.network.snapshot():
            if not cells.has_column("morphology"):
                if allow_empty:
                    return MorphologySet.empty()
                raise DatasetNotFoundError(f"The cells of '{self.tag}' have no morphologies.")
            indices = cells.morphologies()
            loaders = [self._engine.morphologies.preload(name) for name in cells.morphology_names()]
        # A MorphologySet would take -1 for its last morphology.
        if lacking := np.count_nonzero(indices < 0):
            raise DatasetNotFoundError(
                f"{lacking} of {len(indices)} cells of '{self.tag}' have no morphology."
            )
        return MorphologySet(loaders, indices, labels=self._morphology_labels)

    @patient
    def load_additional(self, key: str | None = None) -> Floats | dict[str, Floats]:
        cells = self.selection()
        with self._engine.network.snapshot():
            keys = cells.additional_keys()
            if key is None:
                return {each: cells.additional(each) for each in keys}
            return cells.additional(key) if key in keys else np.empty(0)

    # Writing

    def append_data(
        self,
        chunk: Any,
        positions: ArrayLike | None = None,
        morphologies: MorphologySet | None = None,
        rotations: RotationSet | ArrayLike | None = None,
        additional: Mapping[str, ArrayLike] | None = None,
        count: int | None = None,
    ) -> None:
        # BSB's conformance tests place one cell at `[0]`.
        if positions is not None and np.shape(positions) == (1,):
            positions = np.broadcast_to(positions, (1, 3))
        if isinstance(rotations, list | tuple) and rotations:
            rotations = RotationSet(rotations)
        with raising(DatasetNotFoundError, NotFoundError):
            self._engine.writable.cells(self.tag).append(
                id_of(chunk),
                positions,
                chunk_size=size_of(chunk),
                entities=int(count or 0),
                rotations=rotations,
                morphologies=None if morphologies is None else morphologies.get_indices(copy=False),
                morphology_names=() if morphologies is None else morphologies.names,
                additional=additional,
            )

    def append_entities(
        self, chunk: Any, count: int, additional: Mapping[str, ArrayLike] | None = None
    ) -> None:
        self.append_data(chunk, count=count, additional=additional)

    def append_additional(self, name: str, chunk: Any, data: ArrayLike) -> None:
        self._engine.writable.cells(self.tag).set_additional(id_of(chunk), {name: data})

    # Labels

    def label(self, labels: list[str], cells: ArrayLike) -> None:
        with raising(LabellingError, RangeError, InvalidError):
            self.selection(self._engine.writable).label(labels, cells)

    def remove_labels(self, labels: list[str], cells: ArrayLike) -> None:
        with raising(LabellingError, RangeError, InvalidError):
            self.selection(self._engine.writable).unlabel(labels, cells)

    def label_by_mask(self, labels: list[str], mask: ArrayLike) -> None:
        self.label(labels, np.asarray(mask, dtype=bool))

    def remove_labels_by_mask(self, labels: list[str], mask: ArrayLike) -> None:
        self.remove_labels(labels, np.asarray(mask, dtype=bool))

    # As with the stock engine, these three respect the chunk filter but not the label filter.

    @patient
    def get_unique_labels(self) -> NDArray[np.object_]:
        cells = self._engine.network.cells(self.tag, self._chunks)
        with self._engine.network.snapshot():
            labelsets, keys = cells.labelsets(), np.unique(cells.labels())
        return np.array([set(labelsets[key]) for key in keys.tolist()], dtype=object)

    @patient
    def get_label_mask(self, labels: list[str] | None = None) -> NDArray[np.bool_]:
        network = self._engine.network
        with network.snapshot():
            ids = network.cells(self.tag, self._chunks).ids()
            return network.cells(self.tag, self._chunks, labels).find_rows(ids) >= 0

    def get_labelled(self, labels: list[str] | None = None) -> Integers:
        return np.flatnonzero(self.get_label_mask(labels))
