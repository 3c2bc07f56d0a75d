"""A copy is no more open than its network, and a new network than the one that it replaces."""

import os
import stat

import pytest
from driver import OVERWRITE


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_copy_and_a_fresh_start_keep_the_mode(filled, tmp_path, mode):
    filled.path.chmod(mode)
    filled.network_copy(path=tmp_path / "copy")
    filled.network_create(flags=OVERWRITE)
    assert mode_of(tmp_path / "copy") == mode_of(filled.path) == mode


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file any group")
def test_a_copy_in_another_group_gives_that_nothing(filled, tmp_path):
    os.chown(filled.path, -1, 5678)
    filled.path.chmod(0o660)
    filled.network_copy(path=tmp_path / "copy")
    assert mode_of(tmp_path / "copy") == 0o600


def test_a_copy_that_leaves_a_private_folder_is_private(engines, network, tmp_path):
    (tmp_path / "home").mkdir(0o700)
    network.chmod(0o644)
    engines(network.rename(tmp_path / "home/n")).network_copy(path=tmp_path / "copy")
    assert mode_of(tmp_path / "copy") == 0o600
