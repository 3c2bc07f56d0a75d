"""Those who read a network while compact replaces it get right bytes."""

import os
import shutil
import subprocess
import tempfile

import h5py
import pytest
from compare import assert_same, raw, refused

from support.process import BSBFS, BUILD, wait_until


def test_readers_that_hold_the_old_file_go_on(filled, engines, network, tmp_path):
    before, blob = filled.dump(), filled.content("blob.bin")
    unlocked = engines(network, env={"HDF5_USE_FILE_LOCKING": "FALSE"})
    slow = {"LD_PRELOAD": str(BUILD / "tests/check/preload_brake.so"), "BRAKE": str(network)}
    old = network.stat().st_ino
    with subprocess.Popen([BSBFS, "compact", network], env=os.environ | slow) as compact:
        wait_until(lambda: list(tmp_path.glob("*-new-*")))
        with filled.reading(), unlocked.reading(), h5py.File(network) as file:
            assert os.fstat(file.id.get_vfd_handle()).st_ino == old
            assert compact.wait(100) == 0 and network.stat().st_ino != old
            assert_same(filled.dump(), before)
            assert_same(unlocked.dump(), before)
            assert file["files/blob.bin"][()] == blob


def test_the_mark_of_a_replaced_file_is_damage_in_one_that_has_a_name(filled):
    with open(filled.path, "r+b") as file:
        file.seek(8)
        file.write(b"\x80")
    with refused("ECORRUPT", "superblock"):
        filled.file_list()


@pytest.mark.parametrize("has_link", [False, True])
def test_a_move_to_another_disk_retires_the_old_file_unless_it_has_a_link(
    filled, network, tmp_path, has_link
):
    before = raw(shutil.copy(network, tmp_path / "before"))
    if has_link:
        os.link(network, tmp_path / "link")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other, open(network, "rb") as opened:
        if os.stat(other).st_dev == network.stat().st_dev:
            pytest.skip("there is no second file system")
        filled.network_move(path=f"{other}/moved")
        assert_same(raw(f"{other}/moved"), before)
        assert (opened.read() == (tmp_path / "before").read_bytes()) == has_link
