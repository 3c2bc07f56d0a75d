"""The morphology repository."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from . import _json
from ._convert import (
    Arena,
    Floats,
    Integers,
    c_flags,
    c_text,
    floats,
    integers,
    labelsets_of,
    names_of,
    shaped,
    view,
)
from ._library import ffi, lib, text_of
from .engine import Engine


@dataclass(eq=False)
class Morphology:
    points: Floats
    """Rows of x, y, z, radius, label key, and one more column for each property."""
    branches: Integers
    """Rows of the branch's end in `points` and its parent or -1, in depth-first order."""
    labelsets: Mapping[int, Iterable[str]] = field(default_factory=lambda: {0: ()})
    properties: Sequence[str] = ()


class Morphologies:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def names(self) -> list[str]:
        """In the order in which they were first saved."""
        return names_of(self._engine._result(lib.bsb_morphology_list_as_saved, "bsb_names"))

    def __contains__(self, name: str) -> bool:
        return bool(self._engine._value(lib.bsb_morphology_has, "bool", c_text(name)))

    def meta(self, name: str) -> dict[str, Any]:
        text = self._engine._result(lib.bsb_morphology_meta, "char", c_text(name))
        return _json.loads(text_of(text))

    def load(self, name: str) -> Morphology:
        found = self._engine._result(lib.bsb_morphology_load, "bsb_morphology", c_text(name))
        width = lib.BSB_POINT_PROPERTIES + found.properties.count
        return Morphology(
            view(found, found.points, np.float64, found.point_count, width),
            view(found, found.branches, np.int64, found.branch_count, 2),
            labelsets_of(found.labelsets),
            names_of(found.properties),
        )

    def save(
        self,
        name: str,
        morphology: Morphology,
        meta: Mapping[str, Any] | None = None,
        *,
        overwrite: bool = False,
        meta_later: bool = False,
    ) -> None:
        """The `name`, `ldc` and `mdc` of the metadata are set for you.

        With `meta_later`, a new morphology stays out of BSB's index until `set_meta`. That saves
        rewriting the index at every commit.
        """
        arena = Arena()
        width = lib.BSB_POINT_PROPERTIES + len(morphology.properties)
        branches = shaped(integers(morphology.branches, "branches"), "branches", 2)
        fields = (
            *arena.rows("double", shaped(floats(morphology.points), "points", width)),
            *arena.rows("bsb_branch", branches),
            arena.labelsets(morphology.labelsets),
            arena.names(morphology.properties),
        )
        self._engine._call(
            lib.bsb_morphology_save,
            c_text(name),
            ffi.new("bsb_morphology *", fields),
            c_text(_json.dumps(dict(meta or {}))),
            c_flags(overwrite=overwrite) | (lib.BSB_META_LATER if meta_later else 0),
        )

    def set_meta(self, name: str, meta: Mapping[str, Any]) -> None:
        """Replaces the metadata, but keeps `name`, `ldc` and `mdc` where it lacks them."""
        text = c_text(_json.dumps(dict(meta)))
        self._engine._call(lib.bsb_morphology_set_meta, c_text(name), text, 0)

    def rename(
        self, name: str, new_name: str, *, overwrite: bool = False, force: bool = False
    ) -> None:
        flags = c_flags(overwrite=overwrite, force=force)
        self._engine._call(lib.bsb_morphology_rename, c_text(name), c_text(new_name), flags)

    def remove(self, name: str, *, force: bool = False) -> None:
        self._engine._call(lib.bsb_morphology_remove, c_text(name), c_flags(force=force))
