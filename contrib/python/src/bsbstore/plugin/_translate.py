"""Between BSB's chunks and exceptions, and ours."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from bsb import Chunk
from numpy.typing import ArrayLike

from .. import Error, chunk_coordinates, chunk_id


@contextmanager
def raising(theirs: type[Exception], *ours: type[Error]) -> Iterator[None]:
    """Raises the exception that BSB expects in place of these."""
    try:
        yield
    except ours as error:
        raise theirs(str(error)) from error


def id_of(chunk: Any) -> int:
    return chunk_id(chunk.tolist() if isinstance(chunk, Chunk) else chunk)


def ids_of(chunks: Iterable[Any]) -> list[int]:
    """Ascending and unique, which is BSB's order."""
    return sorted({id_of(chunk) for chunk in chunks})


def size_of(chunk: Any) -> ArrayLike | None:
    """Plain coordinates have no size, and a Chunk that was given none has NaN."""
    size = getattr(chunk, "dimensions", None)
    return None if size is None or np.isnan(size).all() else size


def chunk_of(id: int, size: ArrayLike | None = None) -> Chunk:
    return Chunk(chunk_coordinates(id), size)
