"""make install, make deb, and what comes with them."""

import os
import re

import pytest

from support import mounts
from support.process import BSBFS, BUILD, ROOT, SANITIZED, bsbfs, run

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitized build is not shipped")

USE = """
    cc "$EXAMPLE" $(pkg-config --cflags --libs bsbstore) -o cortex
    ./cortex cortex.hdf5
    bsbfs check cortex.hdf5 > /dev/null
    bsbfs view cortex.hdf5 --no-browser --until-eof < /dev/null > /dev/null
    mkdir mnt
"""


def make(*arguments):
    return run("make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments)


def use(script, folder, *wrapper, **env):
    env["EXAMPLE"] = str(ROOT / "contrib/examples/cortex.c")
    return run(*wrapper, "bash", "-ec", script, cwd=folder, env=env).stdout.decode()


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


def test_install_serves_outside_the_checkout_and_uninstalls(tmp_path):
    prefix = tmp_path / "prefix"
    make("install", f"PREFIX={prefix}")
    version = bsbfs("--version").stdout.split()[1].decode()
    client = [f"share/bsbfs/neuroglancer/{name}" for name in files_in(BUILD / "neuroglancer")]
    assert files_in(prefix) == [
        "bin/bsbfs",
        "include/bsbstore.h",
        "lib/libbsbstore.so",
        "lib/libbsbstore.so.0",
        f"lib/libbsbstore.so.{version}",
        "lib/pkgconfig/bsbstore.pc",
        "share/bash-completion/completions/bsbfs",
        *client,
        "share/man/man1/bsbfs.1",
    ]
    paths = {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
    }
    output = use(
        USE + "bsbfs ls cortex.hdf5 placement; ldd $(which bsbfs) cortex", tmp_path, **paths
    )
    assert "L5_pyramidal" in output
    assert output.count(f"{prefix}/lib/libbsbstore.so.0") == 2
    make("uninstall", f"PREFIX={prefix}")
    assert files_in(prefix) == []


def test_install_warns_and_goes_on_where_the_client_cannot_be_fetched(tmp_path):
    offline = f"DOWNLOADS={tmp_path}/downloads", "PYTHON=false"
    assert "'bsbfs view' will not work" in make("install", f"PREFIX={tmp_path}", *offline).stderr
    assert (tmp_path / "bin/bsbfs").exists()


@pytest.mark.skipif(os.getuid() != 0, reason="only root can use mount")
@pytest.mark.skipif("HDF5_LIBS" in os.environ, reason="a package needs Debian's own HDF5")
def test_package_mounts_through_fstab(tmp_path):
    mounts.require_fuse()
    make("deb", f"DEB_FOLDER={tmp_path}")
    [package] = tmp_path.glob("bsbfs_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout.decode()
    assert "libmicrohttpd" in depends
    assert "libhdf5-openmpi" in depends and depends.split()[-1] == "fuse3"
    # Its files lie over /usr in a namespace, so the machine stays as it is.
    script = f"""
        mkdir root; mount -t tmpfs none root; dpkg-deb --extract {package} root
        mount -t overlay overlay -o lowerdir=root/usr:/usr /usr
        {USE}
        echo "$PWD/cortex.hdf5 $PWD/mnt fuse.bsbfs ro,noauto,nofail,allow_other 0 0" > fstab
        mount --fstab fstab "$PWD/mnt"
        trap 'umount mnt' EXIT
        ls mnt/placement; touch mnt/files/new 2>&1 || true; umount mnt
        mount -t fuse.bsbfs cortex.hdf5 mnt -o rw
        echo written > mnt/files/new; bsbfs cat cortex.hdf5 files/new
    """
    output = use(script, tmp_path, "unshare", "--mount")
    assert "L5_pyramidal" in output and "Read-only" in output and output.endswith("written\n")


def test_man_page_has_every_command_and_option():
    done = run(
        "man", "--warnings", "-l", ROOT / "docs/bsbfs.1", env={"MANWIDTH": "200", "LC_ALL": "C"}
    )
    assert done.stderr == ""
    words = re.findall(
        r"bsbfs [a-z-]+ [N\[]|--[a-z-]+|(?<=\n  )[a-z_]+(?=[ =] *[A-Z ])",
        bsbfs("--help").stdout.decode(),
    )
    assert len(words) > 15
    assert [word for word in words if word not in done.stdout.decode()] == []


@pytest.mark.parametrize(
    "line, offers",
    [
        ("c", ["cat", "create", "check", "compact"]),
        ("help m", ["mount", "mv"]),
        ("put --u", ["--update"]),
        ("put --skip note network.hdf5 placement/p", ["placement/pyramidal"]),
        ("extract --b", ["--box"]),
        ("extract network.hdf5 new --drop p", ["pyramidal="]),
        ("check --r", ["--repair"]),
        ("network.hdf5 mnt -o rw,n", ["rw,nosync"]),
        ("cat network.hdf5 placement/p", ["placement/pyramidal"]),
        ("cat network.hdf5 info.json files/$", ["files/$(touch x)"]),
        ("rm network.hdf5 files/runs/first/", ["files/runs/first/log"]),
    ],
)
def test_completion(network, line, offers):
    bsbfs("put", network, "files/$(touch x)", "/dev/null")
    bsbfs("put", network, "files/runs/first/log", "/dev/null")
    script = """
        . "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _bsbfs "$1"; printf '%s\\n' "${COMPREPLY[@]}"
    """
    source = ROOT / "contrib/completion/bsbfs.bash"
    done = run("bash", "-c", script, "-", source, BSBFS, *line.split(), cwd=network.parent)
    assert done.stdout.decode().splitlines() == offers
