"""The bundled libbsbstore. setup.py puts it here, with `_header`, which it makes of bsbstore.h."""

from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

CData: TypeAlias = Any

PATH = str(Path(__file__).with_name("libbsbstore.so"))

ffi: Any = import_module("bsbstore._header").ffi
# Local, so that h5py keeps to its own HDF5 if it is loaded later. Never unloaded, as results and
# engines are still being released while the interpreter shuts down.
lib: Any = ffi.dlopen(PATH, ffi.RTLD_NOW | ffi.RTLD_LOCAL | ffi.RTLD_NODELETE)


def text_of(pointer: CData) -> str:
    return str(ffi.string(pointer), "utf-8", "surrogateescape")


def optional_text_of(pointer: CData) -> str | None:
    return text_of(pointer) if pointer else None
