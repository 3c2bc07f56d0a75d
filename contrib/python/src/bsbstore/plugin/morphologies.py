"""BSB's MorphologyRepository."""

import builtins
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from bsb import Branch, MissingMorphologyError, Morphology, MorphologyRepositoryError
from bsb._encoding import EncodedLabels
from bsb.storage import interfaces

from .. import ExistsError, InUseError, InvalidError, NotFoundError
from .. import Morphology as Tables
from ..engine import patient
from ._translate import raising
from .engine import Engine

Meta = dict[str, Any]


def _tables_of(morphology: Morphology) -> Tables:
    branches = morphology.branches
    numbers = {id(branch): number for number, branch in enumerate(branches)}
    ends = np.cumsum([len(branch) for branch in branches], dtype=np.int64)
    parents = np.array([numbers.get(id(branch.parent), -1) for branch in branches], np.int64)
    labels, properties = morphology.labels, morphology.properties
    columns = [morphology.points, morphology.radii, np.asarray(labels), *properties.values()]
    return Tables(
        np.column_stack(columns), np.column_stack([ends, parents]), labels.labels, [*properties]
    )


def _morphology_of(tables: Tables, meta: Meta) -> Morphology:
    # BSB transforms a whole morphology at once if each column owns what its branches look into.
    points = tables.points[:, :3].copy()
    radii, keys, *values = (column.copy() for column in tables.points.T[3:])
    labels = EncodedLabels(len(keys), labels=tables.labelsets)
    labels[:] = keys
    properties = dict(zip(tables.properties, values, strict=True))
    branches: list[Branch] = []
    start = 0
    for end, parent in tables.branches.tolist():
        own = slice(start, end)
        own_properties = {name: column[own] for name, column in properties.items()}
        branches.append(Branch(points[own], radii[own], labels[own], own_properties))
        if parent >= 0:
            branches[parent].attach_child(branches[-1])
        start = end
    roots = [branch for branch in branches if branch.parent is None]
    return Morphology(roots, meta, shared_buffers=(points, radii, labels, properties))


class MorphologyRepository(interfaces.MorphologyRepository):
    _engine: Engine

    def list(self) -> builtins.list[str]:
        return self._engine.network.morphologies.names()

    def has(self, name: str) -> bool:
        return name in self._engine.network.morphologies

    def all(self) -> builtins.list[interfaces.StoredMorphology]:
        return [self.preload(name, meta) for name, meta in self.get_all_meta().items()]

    def select(self, *selectors: Any) -> builtins.list[interfaces.StoredMorphology]:
        stored = self.all() if selectors else []
        picked: builtins.list[interfaces.StoredMorphology] = []
        for selector in selectors:
            selector.validate(stored)
            picked += filter(selector.pick, stored)
        return picked

    def preload(self, name: str, meta: Meta | None = None) -> interfaces.StoredMorphology:
        meta = self.get_meta(name) if meta is None else meta
        return interfaces.StoredMorphology(name, partial(self.load, name, meta), meta)

    @patient
    def load(self, name: str, preloaded_meta: Meta | None = None) -> Morphology:
        network = self._engine.network
        with network.snapshot(), raising(MissingMorphologyError, NotFoundError):
            tables = network.morphologies.load(name)
            meta = self.get_meta(name) if preloaded_meta is None else dict(preloaded_meta)
        return _morphology_of(tables, meta)

    def save(
        self, name: str, morphology: Morphology, overwrite: bool = False, update_meta: bool = True
    ) -> interfaces.StoredMorphology:
        """Without `update_meta`, hand the metadata of the result to `update_all_meta` later."""
        tables = _tables_of(morphology)
        with raising(MorphologyRepositoryError, ExistsError, InvalidError):
            self._engine.writable.morphologies.save(
                name, tables, morphology.meta, overwrite=overwrite, meta_later=not update_meta
            )
        # To read these back would take the whole index.
        ldc, mdc = morphology.bounds if len(tables.points) else (np.nan, np.nan)
        morphology.meta.update(name=name, ldc=ldc, mdc=mdc)
        return self.preload(name, dict(morphology.meta))

    def remove(self, name: str) -> None:
        with raising(MorphologyRepositoryError, NotFoundError, InUseError):
            self._engine.writable.morphologies.remove(name)

    def get_meta(self, name: str) -> Meta:
        with raising(MissingMorphologyError, NotFoundError):
            return self._engine.network.morphologies.meta(name)

    @patient
    def get_all_meta(self) -> dict[str, Meta]:
        with self._engine.network.snapshot():
            return {name: self.get_meta(name) for name in self.list()}

    def set_all_meta(self, all_meta: Mapping[str, Meta]) -> None:
        """A morphology that is left out keeps only its name and its corners."""
        self.update_all_meta({**{name: {} for name in self.list()}, **all_meta})

    def update_all_meta(self, meta: Mapping[str, Meta]) -> None:
        if not meta:
            return
        network = self._engine.writable
        with network.write_scope(), raising(MissingMorphologyError, NotFoundError):
            for name, entry in meta.items():
                network.morphologies.set_meta(name, entry)
