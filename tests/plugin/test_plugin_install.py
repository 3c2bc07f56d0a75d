"""pip builds the library from its source here, so these take the longest."""

import shutil
import sys

import pytest

from support.process import ROOT, SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="pip makes a build of its own, with no sanitizer")

# Unoptimised for speed, and free of the make that runs the tests.
BUILDING = {"CFLAGS": "-O0", "MAKEFLAGS": ""}
USE = """
import bsbstore
network = bsbstore.Network("network.hdf5")
network.create()
network.cells("a").create()
loaded = {line.split()[-1] for line in open("/proc/self/maps") if "libbsbstore" in line}
print(*network.cell_types(), *loaded)
"""


@pytest.mark.parametrize("source", ["./contrib/python", "git+{url}#subdirectory=contrib/python"])
def test_pip_installs_into_a_new_environment(tmp_path, source):
    checkout, venv = tmp_path / "check out", tmp_path / "venv"
    for folder in "engine", "contrib/python":
        shutil.copytree(ROOT / folder, checkout / folder)
    (checkout / "tests").mkdir()
    for name in "Makefile", "tests/tests.mk":
        shutil.copy(ROOT / name, checkout / name)
    git = "git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.org"
    for step in ["init"], ["add", "."], ["commit", "--message", "Copy"]:
        run(*git, *step)

    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile"
    run(*pip, source.format(url=checkout.as_uri()), cwd=checkout, env=BUILDING, timeout=280)
    assert run(*git, "status", "--porcelain").stdout == b""

    shutil.rmtree(checkout)
    type, library = run(venv / "bin/python", "-c", USE, cwd=tmp_path).stdout.decode().split()
    assert type == "a" and library.startswith(str(venv))
