"""Hands an mpi4py communicator to the library."""

import ctypes
from typing import TYPE_CHECKING

from ._library import HAS_MPI, NO_MPI, PATH
from .errors import InvalidError

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

# No less than any MPI's MPI_MAX_LIBRARY_VERSION_STRING.
_VERSION_BYTES = 1 << 16


def _one_line(version: str) -> str:
    return " ".join(version.strip("\0").split())


def fortran_handle(comm: "Comm") -> int:
    """Refuses a communicator of another MPI, on which the library would crash."""
    if not HAS_MPI:
        raise InvalidError(NO_MPI)
    from mpi4py import MPI

    buffer = ctypes.create_string_buffer(_VERSION_BYTES)
    ctypes.CDLL(PATH).MPI_Get_library_version(buffer, ctypes.byref(ctypes.c_int()))
    ours, theirs = _one_line(buffer.value.decode()), _one_line(MPI.Get_library_version())
    if ours != theirs:
        raise InvalidError(
            f"mpi4py uses '{theirs[:60]}', but bsbstore was built with '{ours[:60]}'; "
            "rebuild one of them with the other's MPI"
        )
    return comm.py2f()
