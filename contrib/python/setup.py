"""Builds libbsbstore and bsbfs with the Makefile, and bundles them with cffi's view of the header.

cffi calls the library through its ABI, so one wheel serves every Python, and building it needs no
Python headers. Nothing is written into the checkout.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cffi import FFI
from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

HERE = Path(__file__).resolve().parent
# What `make` and `make install` need. A source distribution has it in the folder `native`.
NATIVE = "Makefile", "README.md", "engine", "fs", "docs", "contrib/packaging", "contrib/completion"
ROOT = HERE / "native" if (HERE / "native").exists() else HERE.parents[1]
PREBUILT = os.environ.get("BSBSTORE_LIBRARY")
WITH_COMMAND = (
    Path(PREBUILT).with_name("bsbfs").exists()
    if PREBUILT
    else os.environ.get("BSBSTORE_COMMAND") != "0"
)
HEADER = (ROOT / "engine/include/bsbstore.h").read_text()
SCRATCH = tempfile.TemporaryDirectory(prefix="bsbstore-")


def declarations() -> str:
    """The header less its conditional blocks, and less the directives that cffi cannot read."""
    unconditional = re.sub(r"(?ms)^#ifdef .*?^#endif$", "", HEADER)
    return re.sub(r"(?m)^#(?!define \w+ \d+$).*$", "", unconditional)


def make(*arguments: str) -> bool:
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    folders = f"BUILD={SCRATCH.name}", f"DOWNLOADS={SCRATCH.name}/downloads"
    return not subprocess.run(["make", "-s", "-C", ROOT, jobs, *folders, *arguments]).returncode


def library() -> Path:
    """The program lies beside it, and the viewer's client if that could be fetched."""
    if PREBUILT:
        return Path(PREBUILT)
    if not make("all" if WITH_COMMAND else "library"):
        raise SystemExit(
            "make failed. BSBSTORE_COMMAND=0 leaves out bsbfs, and what only it needs."
        )
    if WITH_COMMAND:
        make("try-neuroglancer", f"PYTHON={sys.executable}")
    return Path(SCRATCH.name, "libbsbstore.so")


class BuildWithLibrary(build_py):
    def run(self) -> None:
        if self.editable_mode:
            raise SystemExit("bsbstore bundles a C library, so it cannot be installed editable")
        super().run()
        package = Path(self.build_lib, "bsbstore")
        built = library()
        shutil.copy(built, package / "libbsbstore.so.0")
        if WITH_COMMAND:
            shutil.copy(built.with_name("bsbfs"), package)
        if (client := built.with_name("neuroglancer")).exists():
            shutil.copytree(client, package / client.name)
        ffi = FFI()
        ffi.cdef(declarations())
        ffi.set_source("bsbstore._header", None)
        ffi.emit_python_code(str(package / "_header.py"))


class SourceWithNative(sdist):
    def make_distribution(self) -> None:
        """setuptools would gather only this folder's files, and do so inside the checkout."""
        name = self.distribution.get_fullname()
        tree = Path(SCRATCH.name, name)
        parts = {tree / part: HERE / part for part in ("pyproject.toml", "setup.py", "src")}
        parts |= {tree / "native" / part: ROOT / part for part in NATIVE}
        for copy, source in parts.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(source, copy)
        self.distribution.metadata.write_pkg_info(tree)
        base = os.path.abspath(f"{self.dist_dir}/{name}")
        self.archive_files = [self.make_archive(base, "gztar", SCRATCH.name, name, "root", "root")]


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
        cmdclass={
            "build_py": BuildWithLibrary,
            "bdist_wheel": WheelForAnyPython,
            "sdist": SourceWithNative,
        },
        entry_points={
            "console_scripts": ["bsbfs = _bsbfs:main"] if WITH_COMMAND else [],
            "bsb.storage.engines": ["bsbstore = bsbstore.plugin"],
            "fsspec.specs": ["bsb = bsbstore.filesystem:BsbFileSystem"],
        },
        options={"build": {"build_base": SCRATCH.name}, "egg_info": {"egg_base": SCRATCH.name}},
    )
