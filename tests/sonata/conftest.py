import circuits
import pytest

from support import mounts, networks


@pytest.fixture(scope="session")
def shared_mounts(tmp_path_factory):
    with mounts.Mounts(tmp_path_factory.mktemp("sonata")) as made:
        yield made


@pytest.fixture(scope="session")
def circuit(shared_mounts, sample):
    """The sample's sonata/, in a mount."""
    return shared_mounts.add(sample) / "sonata"


@pytest.fixture(scope="session")
def by_bsb(bsb7, sample):
    return bsb7(networks.load, sample)


@pytest.fixture(scope="session")
def odd_network(bsb7, tmp_path_factory):
    path = tmp_path_factory.mktemp("odd") / "odd.hdf5"
    bsb7(circuits.write_odd, path)
    return path


@pytest.fixture(scope="session")
def odd(shared_mounts, odd_network):
    return shared_mounts.add(odd_network) / "sonata"
