import shutil

import pytest
import rarities

from support import networks


@pytest.fixture(scope="session")
def rare(bsb7, sample, tmp_path_factory):
    """Tests share it, so change `other` instead."""
    path = shutil.copyfile(sample, tmp_path_factory.mktemp("rare") / "rare.hdf5")
    bsb7(rarities.extend, path)
    return path


@pytest.fixture(scope="session")
def before(bsb7, rare):
    return bsb7(networks.load, rare)


@pytest.fixture
def other(rare, tmp_path):
    return shutil.copyfile(rare, tmp_path / "other.hdf5")
