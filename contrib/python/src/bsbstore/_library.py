"""The bundled libbsbstore. setup.py puts it here, with `_header`, which it makes of bsbstore.h."""

import ctypes
import os
import re
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

CData: TypeAlias = Any

PATH = str(Path(__file__).with_name("libbsbstore.so.0"))

ffi: Any = import_module("bsbstore._header").ffi


def _address(library: ctypes.CDLL, name: str) -> int | None:
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value


def _shield_from_other_hdf5() -> int:
    """The flag that makes our library call its own HDF5, if another one is global by now.

    NEST makes every later extension global, and so h5py's HDF5. The flag is used only then, since
    it also hides a preloaded malloc from our library, and the environment from MPI.
    """
    process = ctypes.CDLL(None)
    if not hasattr(process, "H5open"):
        return 0
    # Not malloc itself, for which the interpreter may have a stub.
    allocator = "malloc_usable_size"
    if _address(process, allocator) != _address(ctypes.CDLL("libc.so.6"), allocator):
        raise ImportError(
            "another HDF5 and another malloc are loaded; import bsbstore before nest and h5py"
        )
    for name in set(re.findall(rb"\0(libmpi\w*\.so[.\d]*)\0", Path(PATH).read_bytes())):
        with suppress(OSError):
            ctypes.CDLL(name.decode())
    return os.RTLD_DEEPBIND


# Local, so that h5py keeps to its own HDF5 if it is loaded later. Never unloaded, as results and
# engines are still being released while the interpreter shuts down.
_FLAGS = ffi.RTLD_NOW | ffi.RTLD_LOCAL | ffi.RTLD_NODELETE
lib: Any = ffi.dlopen(PATH, _FLAGS | _shield_from_other_hdf5())

HAS_MPI = hasattr(ctypes.CDLL(PATH), "MPI_Init")
NO_MPI = (
    "this bsbstore was built without MPI, as its wheel is. Under mpirun, use the parallel build: "
    "load the job's MPI and parallel HDF5, and pip install bsbstore's source distribution, or "
    "./contrib/python in a checkout"
)

# How Open MPI and MPICH tell a process the size of its job.
if not HAS_MPI and os.getenv("OMPI_COMM_WORLD_SIZE", os.getenv("PMI_SIZE", "1")) != "1":
    warnings.warn(NO_MPI, RuntimeWarning, stacklevel=1)


def text_of(pointer: CData) -> str:
    return str(ffi.string(pointer), "utf-8", "surrogateescape")


def optional_text_of(pointer: CData) -> str | None:
    return text_of(pointer) if pointer else None
