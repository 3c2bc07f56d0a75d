"""Python's values as the library's, and back. Arrays of the right type and order are not copied."""

import operator
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._library import CData, ffi, lib, text_of
from .errors import InvalidError, RangeError, check

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Labelsets: TypeAlias = dict[int, frozenset[str]]
PathLike: TypeAlias = str | os.PathLike[str]
# An id, or three coordinates.
ChunkLike: TypeAlias = int | Sequence[int] | NDArray[Any]


def _terminated(data: bytes) -> bytes:
    if b"\0" in data:
        raise InvalidError(f"{data[:80]!r} holds a NUL character")
    return data


def c_text(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    return _terminated(text.encode("utf-8", "surrogateescape"))


# A label is stored as JSON, so it can hold NUL and lone surrogates. These are their bytes in C.
_NUL = b"\xc0\x80"
_BEYOND_UTF8 = re.compile("\udcc0\udc80|\udced[\udca0-\udcbf][\udc80-\udcbf]")


def _c_label(label: str) -> bytes:
    if not isinstance(label, str):
        raise TypeError(f"expected a str, not {type(label).__name__}")
    return label.encode("utf-8", "surrogatepass").replace(b"\0", _NUL)


def _label_of(text: str) -> str:
    def restore(match: re.Match[str]) -> str:
        data = match[0].encode("utf-8", "surrogateescape")
        return data.replace(_NUL, b"\0").decode("utf-8", "surrogatepass")

    return _BEYOND_UTF8.sub(restore, text)


def c_path(path: PathLike) -> bytes:
    return _terminated(os.fsencode(path))


def c_flags(*, overwrite: bool = False, force: bool = False, alone: bool = False) -> int:
    return int(
        (lib.BSB_OVERWRITE if overwrite else 0)
        | (lib.BSB_FORCE if force else 0)
        | (lib.BSB_ALONE if alone else 0)
    )


def floats(values: ArrayLike) -> Floats:
    return np.ascontiguousarray(values, dtype=np.float64)


def integers(values: ArrayLike, what: str) -> Integers:
    """Takes floats too, as long as they are whole."""
    given = np.asarray(values)
    if np.can_cast(given.dtype, np.int64):
        return np.ascontiguousarray(given, dtype=np.int64)
    with np.errstate(invalid="ignore"), suppress(OverflowError):
        cast = np.ascontiguousarray(given, dtype=np.int64)
        if np.all(cast == given):
            return cast
    raise InvalidError(f"the {what} must be whole numbers of at most 63 bits")


def shaped(array: NDArray[Any], what: str, *row: int) -> NDArray[Any]:
    """Checks the shape of the rows, which the library cannot see. An empty list has no rows."""
    if array.shape[1:] == row:
        return array
    if len(array) == 0:
        return array.reshape(0, *row)
    expected = f"(N, {row[0]})" if row else "(N,)"
    raise InvalidError(f"the {what} must have the shape {expected}, not {array.shape}")


def pointer(ctype: str, array: NDArray[Any]) -> CData:
    """A view that keeps `array` alive for as long as it lives itself."""
    return ffi.from_buffer(ctype + "[]", array)


def view(owner: CData, address: CData, dtype: type, *shape: int) -> NDArray[Any]:
    """An array over memory of the result `owner`, which lasts as long as the array does."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    if size == 0:
        return np.empty(shape, dtype)
    held = ffi.gc(ffi.cast("char *", address), lambda _, owner=owner: None)
    return np.frombuffer(ffi.buffer(held, size), dtype).reshape(shape)


def chunk_id(chunk: ChunkLike) -> int:
    """The id of the chunk with these coordinates. An id is returned as it is."""
    if isinstance(chunk, int | np.integer):
        if not 0 <= chunk < 1 << 48:
            raise RangeError(f"{chunk} is not the id of a chunk")
        return int(chunk)
    coordinates = shaped(integers(chunk, "coordinates of a chunk"), "coordinates").tolist()
    if len(coordinates) != 3:
        raise InvalidError(f"a chunk has 3 coordinates, not {len(coordinates)}")
    result = ffi.new("bsb_chunk *")
    check(lib.bsb_chunk_from_coordinates(*coordinates, result))
    return int(result[0])


def chunk_coordinates(chunk: int) -> tuple[int, int, int]:
    xyz = ffi.new("int16_t[3]")
    lib.bsb_chunk_coordinates(chunk_id(chunk), xyz)
    return xyz[0], xyz[1], xyz[2]


def size_of_chunks(size: ArrayLike) -> list[float]:
    """One number stands for a cube."""
    sides = floats(size)
    if sides.shape not in ((1,), (3,)):
        raise InvalidError(f"a chunk size is 1 or 3 numbers, not an array of shape {sides.shape}")
    return list(np.broadcast_to(sides, 3))


def chunks_of(chunks: CData) -> list[int]:
    return list(ffi.unpack(chunks.ids, chunks.count)) if chunks.count else []


def names_of(names: CData) -> list[str]:
    return [text_of(names.names[i]) for i in range(names.count)]


def labelsets_of(labelsets: CData) -> Labelsets:
    sets = (labelsets.sets[i] for i in range(labelsets.count))
    return {each.key: frozenset(map(_label_of, names_of(each.labels))) for each in sets}


class Arena:
    """Makes the fields of C structures, and keeps what they point to for as long as it lives."""

    def __init__(self) -> None:
        self._kept: list[CData] = []

    def keep(self, data: CData) -> CData:
        self._kept.append(data)
        return data

    def array(self, ctype: str, items: Sequence[object]) -> tuple[int, CData]:
        return len(items), self.keep(ffi.new(ctype + "[]", items))

    def rows(self, ctype: str, array: NDArray[Any]) -> tuple[int, CData]:
        return len(array), self.keep(pointer(ctype, array))

    def text(self, text: str | None) -> CData:
        return ffi.NULL if text is None else self.keep(ffi.new("char[]", c_text(text)))

    def names(self, names: Iterable[str] | None) -> tuple[int, CData]:
        if names is None:
            return 0, ffi.NULL
        if isinstance(names, str):
            raise TypeError(f"expected a list of names, not the one name {names!r}")
        return self.array(
            "char *", [self.keep(ffi.new("char[]", _c_label(name))) for name in names]
        )

    def chunks(self, chunks: Iterable[ChunkLike] | None) -> tuple[int, CData]:
        if chunks is None:
            return 0, ffi.NULL
        return self.array("bsb_chunk", [chunk_id(chunk) for chunk in chunks])

    def labelsets(self, labelsets: Mapping[int, Iterable[str]]) -> tuple[int, CData]:
        sets = [(operator.index(key), self.names(labelsets[key])) for key in sorted(labelsets)]
        return self.array("bsb_labelset", sets)
