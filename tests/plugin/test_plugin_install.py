"""pip builds the library and the program from their source here, so these take the longest."""

import shutil
import subprocess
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
SERVE = """
import fsspec
assert fsspec.filesystem("bsb").exists("network.hdf5/placement/a/cells.parquet")
import bsbstore
bsbstore.view("network.hdf5").close()
"""


@pytest.fixture
def checkout(tmp_path):
    folder = tmp_path / "check out"
    for part in "engine", "fs", "contrib", "docs":
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
    for part in "Makefile", "README.md":
        shutil.copy(ROOT / part, folder)
    for step in ["init"], ["add", "."], ["commit", "--message", "Copy"]:
        git(folder, *step)
    return folder


def git(checkout, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    return run("git", "-C", checkout, *identity, *arguments).stdout


def discard_untouched(checkout):
    assert git(checkout, "status", "--porcelain") == b""
    shutil.rmtree(checkout)


def install(source, folder, **env):
    venv = folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-compile"
    run(*pip, source, env={**BUILDING, **env}, timeout=280)
    return venv


def make_network(venv):
    type, library = run(venv / "bin/python", "-c", USE, cwd=venv).stdout.decode().split()
    assert type == "a" and library.startswith(str(venv))
    return venv / "network.hdf5"


def test_source_distribution_installs_the_package_and_the_command(checkout, tmp_path):
    backend = f"import setuptools.build_meta as b; b.build_sdist({str(tmp_path)!r})"
    run(sys.executable, "-c", backend, cwd=checkout / "contrib/python")
    discard_untouched(checkout)
    [archive] = tmp_path.glob("bsbstore-*.tar.gz")

    venv = install(archive, tmp_path)
    bsbfs, network = venv / "bin/bsbfs", make_network(venv)
    assert run(bsbfs, "ls", network, "placement").stdout.split()[0].rstrip(b"/") == b"a"
    run(venv / "bin/python", "-c", SERVE, cwd=venv)
    run(bsbfs, "put", network, "files/big", "-", input=b"x" * 1_000_000)
    script = '"$0" cat "$1" files/big | head -c 1'
    done = run("sh", "-c", script, bsbfs, network, stdin=subprocess.DEVNULL)
    assert (done.stdout, done.stderr) == (b"x", "")


def test_checkout_installs_without_the_command_where_libfuse_is_missing(checkout, tmp_path):
    lacking = {"FUSE_CFLAGS": "", "FUSE_LIBS": "-lno-such-fuse"}
    with pytest.raises(AssertionError, match=r"(?s)Missing: libfuse 3\.3.*BSBSTORE_COMMAND=0"):
        install(f"git+{checkout.as_uri()}#subdirectory=contrib/python", tmp_path, **lacking)

    venv = install(checkout / "contrib/python", tmp_path, BSBSTORE_COMMAND="0", **lacking)
    discard_untouched(checkout)
    make_network(venv)
    assert not (venv / "bin/bsbfs").exists()
    assert (
        "without BSBSTORE_COMMAND=0"
        in run(venv / "bin/python", "-c", SERVE, cwd=venv, status=1).stderr
    )
