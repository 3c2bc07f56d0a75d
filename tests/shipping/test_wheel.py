"""The self-contained wheel. `make test-wheel` builds it and runs these."""

import os
import re
import sys
import zipfile
from pathlib import Path

import pytest

from support import manual, mounts
from support.process import BUILD, bsbfs, mpirun, run

pytestmark = pytest.mark.skipif("WHEEL" not in os.environ, reason="make test-wheel runs these")

GLIBC = r"lib(c|m|dl|rt|pthread)\.so\.\d|linux-vdso\.so\.1|ld-linux-x86-64\.so\.2"
SYSROOT = BUILD / "conda/wheel/x86_64-conda-linux-gnu/sysroot/lib64"
PLACE = """
import h5py
from bsb import Configuration, Scaffold
model = Scaffold(Configuration.default(
    storage={"engine": "bsbstore", "root": "model.hdf5"},
    cell_types={"granule": {"spatial": {"radius": 2, "count": 2}}},
))
model.place_cells(model.cell_types.granule, [[10, 10, 10], [20, 20, 20]])
print(model.storage.format)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A prefix with the wheel in it. Its dependencies are those of the Python that runs this."""
    prefix = tmp_path_factory.mktemp("wheel")
    pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", prefix
    run(*pip, os.environ["WHEEL"])
    return prefix


def installed(site, *arguments, **options):
    return run(site / "bin/bsbfs", *arguments, env={"PYTHONPATH": str(site)}, **options)


def test_it_loads_only_glibc_from_the_system(site):
    listed = run("ldd", site / "bsbstore/bsbfs").stdout.decode().splitlines()
    outside = [Path(line.split()[0]).name for line in listed if str(site) not in line]
    assert len(listed) > len(outside)
    assert [name for name in outside if not re.fullmatch(GLIBC, name)] == []


def test_it_runs_on_the_glibc_of_rhel_8(site, sample):
    loader = SYSROOT / "ld-linux-x86-64.so.2", "--library-path", SYSROOT
    assert b"version 2.28" in run(*loader, SYSROOT / "libc.so.6").stdout
    command = "cat", sample, "placement/pyramidal/cells.csv"
    done = run(*loader, site / "bsbstore/bsbfs", *command, env={"LD_BIND_NOW": "1"})
    assert done.stdout == bsbfs(*command).stdout


def test_each_bundled_library_has_its_licence_and_no_path_of_this_build():
    with zipfile.ZipFile(os.environ["WHEEL"]) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    [readme] = [name for name in files if name.endswith("/licenses/README")]
    origins = dict(re.findall(r"(?m)^(lib\S+?)\.so\S*: \S+ (\S+)", files[readme].decode()))
    bundled = {Path(name).name.split("-bsbstore")[0] for name in files if "-bsbstore.so" in name}
    assert set(origins) == bundled >= {"libhdf5", "libfuse3", "libglib-2.0", "libmicrohttpd"}
    assert b"Apache License" in files["bsbstore/neuroglancer/LICENSE"]
    for package in origins.values():
        assert any(f"/licenses/{package}/" in name and files[name] for name in files)
    assert [name for name, content in files.items() if bytes(BUILD) in content] == []


def test_it_mounts_and_writes(site, network, tmp_path):
    mounts.require_fuse()
    folder = tmp_path / "mnt"
    folder.mkdir()
    try:
        installed(site, network, folder, "-o", "rw")
        shown = (folder / "placement/pyramidal/cells.csv").read_bytes()
        (folder / "files/new").write_text("written")
    finally:
        mounts.unmount(folder)
    assert shown == bsbfs("cat", network, "placement/pyramidal/cells.csv").stdout
    assert bsbfs("cat", network, "files/new").stdout == b"written"


def test_it_runs_the_examples_for_analysts(site, tmp_path):
    manual.follow(manual.for_analysts(), tmp_path, {"PYTHONPATH": str(site)})


def test_it_serves_bsb_beside_the_hdf5_of_h5py(site, tmp_path):
    done = run(sys.executable, "-c", PLACE, cwd=tmp_path, env={"PYTHONPATH": str(site)})
    assert done.stdout.split() == [b"bsbstore"]
    cells = installed(site, "cat", tmp_path / "model.hdf5", "placement/granule/cells.csv")
    assert len(cells.stdout.splitlines()) == 3


@pytest.mark.parametrize("program, fails", [(PLACE, True), ("import bsbstore", False)])
def test_under_mpirun_it_names_the_parallel_build(site, tmp_path, program, fails):
    env = {"PYTHONPATH": str(site)}
    done = mpirun(2, sys.executable, "-c", program, cwd=tmp_path, env=env, status=None)
    kind = "InvalidError" if fails else "RuntimeWarning"
    assert re.search(rf"{kind}: .*without MPI.*use the parallel build", done.stderr)
    assert bool(done.returncode) == fails and not list(tmp_path.iterdir())
