"""What a build needs, and what `make` says when it is not there."""

import re
import shutil

import pytest

from support.process import BUILD, ROOT, SANITIZED, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not shipped")


def missing(folder, *variables):
    done = run("make", "-C", ROOT, f"BUILD={folder}", *variables, status=2, env={"MAKEFLAGS": ""})
    assert not list(folder.rglob("*.o"))
    return re.findall(r"(?m)^Missing: (.*) or later \(Debian and Ubuntu: .*; RHEL: ", done.stderr)


def test_make_names_all_that_is_missing_before_it_compiles(tmp_path):
    lacking = "HDF5_LIBS=-lnone", "FUSE_LIBS=-lnone", "CXX=false"
    assert missing(tmp_path, *lacking) == ["parallel HDF5 1.10.5", "libfuse 3.3", "g++ 11"]


def test_make_names_a_library_that_is_too_old(tmp_path):
    (tmp_path / "xxhash.h").write_text(
        "#include_next <xxhash.h>\n#undef XXH_VERSION_NUMBER\n#define XXH_VERSION_NUMBER 704\n"
    )
    assert missing(tmp_path, f"CPPFLAGS=-I{tmp_path}") == ["xxHash 0.8"]


def test_a_build_can_do_without_libmicrohttpd(tmp_path, sample):
    """It starts from this build's objects, so it also shows that a change of NO_HTTP counts."""
    lacking = "MICROHTTPD_LIBS=-lnone"
    assert missing(tmp_path, lacking) == ["libmicrohttpd 0.9.75"]
    shutil.copytree(BUILD / "objects", tmp_path / "objects")
    make = "make", "-C", ROOT, f"BUILD={tmp_path}", lacking, "NO_HTTP=1", "CFLAGS=-O0"
    run(*make, env={"MAKEFLAGS": ""})
    assert b"microhttpd" not in run("readelf", "--dynamic", tmp_path / "bsbfs").stdout
    assert b"pyramidal" in run(tmp_path / "bsbfs", "ls", sample, "placement").stdout
    for verb in "serve", "view":
        assert "without NO_HTTP" in run(tmp_path / "bsbfs", verb, sample, status=1).stderr


def test_library_needs_only_hdf5_mpi_and_xxhash():
    dynamic = run("readelf", "--dynamic", BUILD / "libbsbstore.so").stdout.decode()
    needed = set(re.findall(r"NEEDED.*\[lib([a-z]+5?)", dynamic))
    assert needed - {"c", "m", "dl", "rt", "pthread"} == {"hdf5", "mpi", "xxhash"}
