"""The bundled libbsbstore. setup.py puts it here, with `_header`, which it makes of bsbstore.h."""

import ctypes
import os
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

CData: TypeAlias = Any

PATH = str(Path(__file__).with_name("libbsbstore.so.0"))

ffi: Any = import_module("bsbstore._header").ffi
# Local, so that h5py keeps to its own HDF5 if it is loaded later. Never unloaded, as results and
# engines are still being released while the interpreter shuts down.
lib: Any = ffi.dlopen(PATH, ffi.RTLD_NOW | ffi.RTLD_LOCAL | ffi.RTLD_NODELETE)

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
