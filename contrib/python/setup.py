"""Builds libbsbstore with the project's Makefile, and bundles it with cffi's view of its header.

cffi calls the library through its ABI, so one wheel serves every Python, and building it needs no
Python headers. Nothing is written into the checkout.
"""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from cffi import FFI
from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parents[2]
HEADER = (ROOT / "engine/include/bsbstore.h").read_text()
SCRATCH = tempfile.TemporaryDirectory(prefix="bsbstore-")


def declarations() -> str:
    """The header less its conditional blocks, and less the directives that cffi cannot read."""
    unconditional = re.sub(r"(?ms)^#ifdef .*?^#endif$", "", HEADER)
    return re.sub(r"(?m)^#(?!define \w+ \d+$).*$", "", unconditional)


def library() -> Path:
    if built := os.environ.get("BSBSTORE_LIBRARY"):
        return Path(built)
    path = Path(SCRATCH.name, "libbsbstore.so")
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    subprocess.run(["make", "-C", ROOT, jobs, f"BUILD={path.parent}", path], check=True)
    return path


class BuildWithLibrary(build_py):
    def run(self) -> None:
        if self.editable_mode:
            raise SystemExit("bsbstore bundles a C library, so it cannot be installed editable")
        super().run()
        package = Path(self.build_lib, "bsbstore")
        shutil.copy(library(), package / "libbsbstore.so")
        ffi = FFI()
        ffi.cdef(declarations())
        ffi.set_source("bsbstore._header", None)
        ffi.emit_python_code(str(package / "_header.py"))


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


with SCRATCH:
    setup(
        version=re.findall(r'#define BSB_VERSION "(.*)"', HEADER)[0],
        distclass=PlatformDistribution,
        cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython},
        options={"build": {"build_base": SCRATCH.name}, "egg_info": {"egg_base": SCRATCH.name}},
    )
