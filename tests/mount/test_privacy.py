"""What is made from a network is no more open than the network, or a folder that hides it."""

import os
import stat
import struct

import pytest
from shown import put, shell

from support.process import BUILD, bsbfs, run, wait_until

CELLS = "placement/pyramidal/cells.csv"
ACCESS, DEFAULT = "system.posix_acl_access", "system.posix_acl_default"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file any group")


@pytest.fixture(autouse=True)
def umask():
    before = os.umask(0o002)
    yield
    os.umask(before)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def let_in(path, name, user, rights):
    """Gives it an access control list that has the owner and one more user, and nobody else."""
    entries = [(1, 7, -1), (2, rights, user), (4, 0, -1), (16, rights, -1), (32, 0, -1)]
    try:
        os.setxattr(path, name, b"\2\0\0\0" + b"".join(struct.pack("<HHi", *e) for e in entries))
    except OSError:
        pytest.skip("this file system has no access control lists")


def made_from(network, mount, out):
    """The modes of a file and of a folder, which must be the same in every way of making them."""
    bsbfs("extract", network, out / "part", "-o", "nosync")
    bsbfs("get", network, "placement/pyramidal", out / "got")
    shell(f"cp -r {mount(network, 'rw').path}/placement/pyramidal {out}/copied", out)
    file, folder = mode_of(out / "part"), mode_of(out / "got")
    assert mode_of(out / "got/cells.csv") == mode_of(out / "got/additional/depth.npy") == file
    assert mode_of(out / "copied/cells.csv") & 0o444 == file & 0o444
    assert mode_of(out / "copied/cells.csv") & ~file == mode_of(out / "copied") & ~folder == 0
    return file, folder


@pytest.mark.parametrize(
    ("mode", "made"),
    [
        (0o600, (0o600, 0o700)),
        (0o400, (0o600, 0o700)),
        (0o640, (0o640, 0o750)),
        (0o644, (0o644, 0o755)),
        (0o666, (0o664, 0o775)),
    ],
)
def test_the_mode_carries_over(mount, network, tmp_path, mode, made):
    if mode == 0o400 and os.geteuid():
        pytest.skip("only root can mount it for writing")
    network.chmod(mode)
    assert made_from(network, mount, tmp_path) == made


@as_root
@pytest.mark.parametrize(
    ("mode", "made"), [(0o660, (0o600, 0o700)), (0o604, (0o600, 0o700)), (0o664, (0o644, 0o755))]
)
def test_the_rights_of_one_group_do_not_pass_to_another(mount, network, tmp_path, mode, made):
    os.chown(network, -1, 5678)
    network.chmod(mode)
    assert made_from(network, mount, tmp_path) == made


@as_root
def test_they_stay_in_the_folder_of_that_group(network, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    for path, mode in [(network, 0o660), (shared, 0o2770)]:
        os.chown(path, -1, 5678)
        path.chmod(mode)
    bsbfs("extract", network, shared / "part")
    assert (mode_of(shared / "part"), (shared / "part").stat().st_gid) == (0o660, 5678)


def test_nor_do_those_of_an_access_control_list(mount, network, tmp_path):
    let_in(network, ACCESS, 1234, 6)
    assert made_from(network, mount, tmp_path) == (0o600, 0o700)


def test_a_private_folder_counts_for_what_leaves_it(mount, network, tmp_path):
    (home := tmp_path / "home/models").mkdir(parents=True)
    home.parent.chmod(0o700)
    network.chmod(0o644)
    hidden = network.rename(home / "network.hdf5")
    network.symlink_to(hidden)
    assert made_from(network, mount, tmp_path) == (0o600, 0o700)
    if os.geteuid() == 0:
        assert mode_of(mount(hidden, "allow_other") / CELLS) == 0o600
    bsbfs("extract", hidden, home.parent / "part")
    assert mode_of(home.parent / "part") == 0o644


def test_so_does_a_private_folder_in_the_network(mount, network, tmp_path):
    network.chmod(0o644)
    shell("mkdir -m 700 own; mkdir own/in; echo a | tee own/in/a b", mount(network, "rw") / "files")
    bsbfs("get", network, "files", tmp_path / "all")
    bsbfs("get", network, "files/own/in/a", tmp_path / "a")
    modes = [mode_of(tmp_path / path) for path in ("all/own", "all/own/in/a", "a", "all/b")]
    assert modes == [0o700, 0o600, 0o600, 0o644]


def test_get_closes_a_file_that_it_overwrites(network, tmp_path):
    network.chmod(0o600)
    (tmp_path / "old").write_text("public")
    bsbfs("get", network, CELLS, tmp_path / "old")
    assert mode_of(tmp_path / "old") == 0o600


def test_the_mount_follows_a_chmod_and_the_stored_mode_stays(mount, network):
    network.chmod(0o644)
    notes = mount(network, "rw") / "files/notes.txt"
    notes.chmod(0o755)
    for mode, shown in [(0o600, 0o700), (0o644, 0o755)]:
        network.chmod(mode)
        wait_until(lambda shown=shown: mode_of(notes) == shown)


@pytest.mark.parametrize("verb", ["compact", "extract", "put"])
def test_what_a_killed_command_leaves_is_private(network, tmp_path, verb):
    """In a folder that would let another user read each new file."""
    network.chmod(0o640)
    let_in(tmp_path, DEFAULT, 1234, 4)
    fault = {"FAULT_FOLDER": str(tmp_path), "FAULT_KIND": "kill", "FAULT_STEP": "3"}
    fault |= {"LD_PRELOAD": str(BUILD / "tests/engine/preload_faults.so")}
    if verb == "put":
        fault["FAULT_FOLDER"] = f"{network}-journal"
    words = {"compact": [], "extract": [tmp_path / "part"], "put": ["files/new", __file__]}[verb]
    bsbfs(verb, network, *words, env=fault | {"BSB_TRACE": str(tmp_path / "trace")}, status=-9)
    left = {path for path in tmp_path.iterdir() if path.is_file()} - {network}
    assert len(left) > 1
    for path in left:
        assert mode_of(path) == 0o600 or (
            mode_of(path) == 0o640 and ACCESS not in os.listxattr(path)
        )


def test_compact_keeps_an_access_control_list(network):
    let_in(network, ACCESS, 1234, 6)
    before = os.getxattr(network, ACCESS)
    bsbfs("compact", network)
    assert os.getxattr(network, ACCESS) == before


@pytest.mark.parametrize(
    "command", ["rm secret", "echo short > secret", "mv notes.txt secret", "sed -i s/v/w/g secret"]
)
def test_what_the_mount_removes_is_gone(mount, network, command):
    put(network, "files/secret", b"private!" * 2000)
    put(network, "files/behind", b"x" * 9000)
    run("sh", "-c", command, cwd=mount(network, "rw", "nosync") / "files")
    assert b"private!" not in network.read_bytes()
